package testserver

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// The servers in this file are other people's programs, which do not share the
// assumptions of the rest. A test is skipped if its program is not installed.

func program(t testing.TB, names ...string) string {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skipf("%s is not installed", names[0])
	return ""
}

// reserve returns a free loopback address, at which a program is to serve an address.
func (n *Network) reserve(address string) string {
	check(n.t, n.Listen(address).Close())
	return n.Loopback(address)
}

// start runs a server until the test ends, and waits for it to answer at a URL.
func start(t testing.TB, ready string, environment []string, name string, args ...string) {
	t.Helper()
	var output bytes.Buffer
	command := exec.CommandContext(t.Context(), name, args...)
	command.Env, command.Stdout, command.Stderr = append(environment, "HOME="+t.TempDir()), &output, &output
	check(t, command.Start())
	ended := make(chan struct{})
	go func() {
		_ = command.Wait() // It is killed.
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		response, err := http.Get(ready) //nolint:gosec,noctx // It is on loopback.
		if err == nil && response.Body.Close() == nil && response.StatusCode < http.StatusInternalServerError {
			return
		}
		select {
		case <-ended:
			t.Fatalf("%s has stopped:\n%s", name, &output)
		case <-time.After(20 * time.Millisecond):
		}
	}
	t.Fatalf("%s does not answer", name)
}

// A Distribution is the CNCF's registry, which many others are built on.
type Distribution struct {
	t                    testing.TB
	base, user, password string
}

// Distribution serves a registry for one user at an address, over plain HTTP.
func (n *Network) Distribution(address, user, password string) *Distribution {
	name := program(n.t, "docker-registry", "registry")
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	check(n.t, err)
	dir, actual := n.t.TempDir(), n.reserve(address)
	OpenRepository(n.t, dir).Write(map[string]string{
		"htpasswd": user + ":" + string(hash),
		"config.yml": fmt.Sprintf("{version: 0.1, storage: {inmemory: {}}, http: {addr: %q}, "+
			"auth: {htpasswd: {realm: test, path: %q}}}", actual, filepath.Join(dir, "htpasswd")),
	})
	base := "http://" + actual + "/v2/"
	start(n.t, base, []string{"OTEL_TRACES_EXPORTER=none"}, name, "serve", filepath.Join(dir, "config.yml"))
	return &Distribution{t: n.t, base: base, user: user, password: password}
}

// Push uploads an image, and returns the digest of its manifest.
func (d *Distribution) Push(repository, tag string, image Image) string {
	for _, blob := range image {
		upload := d.send(http.MethodPost, d.base+repository+"/blobs/uploads/", File{}).Get("Location")
		d.send(http.MethodPut, upload+"&digest="+digest.FromBytes(blob.Body).String(), File{Body: blob.Body})
	}
	return d.send(http.MethodPut, d.base+repository+"/manifests/"+tag, image.manifest()).Get("Docker-Content-Digest")
}

func (d *Distribution) send(method, target string, body File) http.Header {
	request, err := http.NewRequestWithContext(d.t.Context(), method, target, bytes.NewReader(body.Body))
	check(d.t, err)
	request.SetBasicAuth(d.user, d.password)
	request.Header.Set("Content-Type", body.ContentType)
	response, err := http.DefaultClient.Do(request)
	check(d.t, err)
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		d.t.Fatalf("%s %s: %s", method, target, response.Status)
	}
	return response.Header
}

// MinIO serves S3 in a region at an address, over plain HTTP. It checks signatures.
func (n *Network) MinIO(address, region, accessKey, secretKey string) {
	name := program(n.t, "minio")
	actual := n.reserve(address)
	start(n.t, "http://"+actual+"/minio/health/cluster", []string{
		"MINIO_ROOT_USER=" + accessKey, "MINIO_ROOT_PASSWORD=" + secretKey, "MINIO_SITE_REGION=" + region,
		"MINIO_BROWSER=off", "MINIO_UPDATE=off", "MINIO_CI_CD=on", "PATH=" + os.Getenv("PATH"),
	}, name, "server", "--quiet", "--address", actual, n.t.TempDir())
}

// OpenSSH serves the current user's account at an address, to one new key.
func (n *Network) OpenSSH(address string) SSHLogin {
	name := program(n.t, "sshd", "/usr/sbin/sshd")
	hostKey, host := newKey(n.t)
	key, client := newKey(n.t)
	dir := n.t.TempDir()
	OpenRepository(n.t, dir).Write(map[string]string{
		"host": encodeKey(n.t, hostKey), "clients": "restrict " + string(ssh.MarshalAuthorizedKey(client.PublicKey())),
		"config": fmt.Sprintf("HostKey %s/host\nAuthorizedKeysFile %[1]s/clients\nStrictModes no\nUsePAM no\n"+
			"AuthenticationMethods publickey\n", dir),
	})
	config := filepath.Join(dir, "config")
	if output, err := exec.CommandContext(n.t.Context(), name, "-t", "-f", config).CombinedOutput(); err != nil {
		n.t.Skipf("sshd cannot run here: %s", output)
	}
	listener := n.Listen(address)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			socket, _ := conn.(*net.TCPConn).File() // Without it, the client sees the connection close.
			command := exec.CommandContext(n.t.Context(), name, "-i", "-q", "-f", config)
			command.Stdin, command.Stdout = socket, socket
			go func() {
				_ = command.Run()
				_, _ = socket.Close(), conn.Close()
			}()
		}
	}()
	return SSHLogin{key, encodeKey(n.t, key), knownhosts.Line([]string{address}, host.PublicKey()) + "\n"}
}
