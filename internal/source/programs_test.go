package source

import (
	"fmt"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/preflux/preflux/internal/testserver"
)

func TestAgainstDistribution(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	registry := w.Distribution("registry.test:5000", "me", password)
	manifest := registry.Push("org/app", "1.2.0", testserver.FluxImage(content))
	registry.Push("org/app", "1.0.0", testserver.FluxImage(files{"a": "old"}))
	chart := newChart("app", "1.0.0+build.1")
	registry.Push("charts/app", chart.Tag(), chart.Image())
	w.secrets = map[string]files{
		"pull":  {dockerConfigKey: dockerConfig("registry.test:5000", "me")},
		"wrong": {dockerConfigKey: dockerConfig("registry.test:5000", "you")},
		"login": {"username": "me", "password": password},
	}
	const app = `url: "oci://registry.test:5000/org/app", insecure: true, interval: 1ns, `
	const inRegistry = `url: "oci://registry.test:5000/charts", type: oci, insecure: true, interval: 1ns, `
	for range 2 { // The second time, the cache has the manifests.
		r := w.run()
		r.oci(app + "secretRef: {name: pull}, ref: {semver: 1.x}").has(content).at("1.2.0@" + manifest)
		r.oci(app + "secretRef: {name: pull}, ref: {digest: '" + manifest + "'}").has(content)
		r.oci(app+"secretRef: {name: pull}, ref: {tag: 1.2.1}").fails("spec.ref.tag", "nearest tag is 1.2.0")
		r.oci(app + "secretRef: {name: wrong}, ref: {tag: 1.2.0}").fails("spec.secretRef")
		r.oci(app + "ref: {tag: 1.2.0}").unreachable("refuses access")
		r.chart(inRegistry+"secretRef: {name: login}", "app", "1.x").at("1.0.0+build.1")
		r.chart(inRegistry+"secretRef: {name: pull}", "app", "1.0.0+build.1").has(chartFiles("app", chart.Version))
		r.chart(inRegistry+"secretRef: {name: login}", "other", "").fails("spec.chart", "no chart other")
	}
}

func TestAgainstMinIO(t *testing.T) {
	t.Parallel()
	const region, accessKey, secretKey = "eu-north-1", "somebody", password + password
	w := newWorld(t)
	w.MinIO("s3.test:80", region, accessKey, secretKey)
	client := must(minio.New(w.Loopback("s3.test:80"),
		&minio.Options{Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Region: region}))
	if err := client.MakeBucket(t.Context(), "config", minio.MakeBucketOptions{}); err != nil {
		t.Fatal(err)
	}
	want := files{
		"apps/a b+c%.yaml": "odd", "apps/é.yaml": "é", "empty": "", "zipped": string(testserver.Archive("", nil)),
	}
	for key, text := range want {
		must(client.PutObject(t.Context(), "config", key, strings.NewReader(text), int64(len(text)),
			minio.PutObjectOptions{ContentEncoding: map[string]string{"zipped": "gzip"}[key]}))
	}
	w.Cache, w.secrets = nil, map[string]files{
		"right": {"accesskey": accessKey, "secretkey": secretKey},
		"wrong": {"accesskey": accessKey, "secretkey": "other"},
	}
	r := w.run()
	r.bucket(bucket + "secretRef: {name: right}").has(want)
	r.bucket(bucket + "secretRef: {name: right}, prefix: em, region: " + region).has(files{"empty": ""})
	r.bucket(bucket+"secretRef: {name: right}, region: us-west-1").fails("spec.region", region)
	r.bucket(bucket+"secretRef: {name: wrong}").fails("spec.secretRef", "SignatureDoesNotMatch")
	r.bucket(bucket).unreachable("403", "secretRef")
	r.bucket("endpoint: s3.test, insecure: true, bucketName: other, secretRef: {name: right}").fails("spec.bucketName")
}

func TestAgainstOpenSSH(t *testing.T) {
	t.Parallel()
	w, root, app := newGit(t)
	old := app.Commit(files{"a": "old"})
	app.Commit(content)
	login, other := w.OpenSSH("git.test:22"), w.SSH("git.test:2222", root)
	w.Cache, w.secrets = nil, map[string]files{
		"right": {"identity": login.Identity, "known_hosts": login.KnownHosts},
		"wrong": {"identity": other.Identity, "known_hosts": login.KnownHosts},
	}
	at := func(name string) string {
		return fmt.Sprintf(`url: "ssh://%s@git.test%s", `, must(user.Current()).Username, filepath.Join(root, name))
	}
	r := w.run()
	var group sync.WaitGroup
	group.Go(func() { r.git(at("app.git") + "secretRef: {name: right}, ref: {branch: main}").has(content) })
	r.git(at("app.git") + "secretRef: {name: right}, ref: {commit: " + old + "}").has(files{"a": "old"})
	r.git(at("app.git")+"secretRef: {name: wrong}").fails("spec.secretRef", "refuses access")
	r.git(at("none.git")+"secretRef: {name: right}").fails("spec.secretRef", "no such repository")
	group.Wait()
}

func TestUsersOwnSSH(t *testing.T) {
	w, root, app := newGit(t)
	app.Commit(content)
	login := w.OpenSSH("git.test:22")
	_, port, _ := strings.Cut(w.Loopback("git.test:22"), ":")
	dir := t.TempDir()
	config := func(knownHosts string) string {
		return fmt.Sprintf("HostName 127.0.0.1\nPort %s\nHostKeyAlias git.test\nUser %s\nIdentityFile %s/key\n"+
			"IdentityAgent none\nUserKnownHostsFile %[3]s/%s\n", port, must(user.Current()).Username, dir, knownHosts)
	}
	testserver.OpenRepository(t, dir).Write(files{
		"key": login.Identity, "known": login.KnownHosts, "config": config("known"), "strange": config("none"),
	})
	// ssh finds ~/.ssh by the account and not by HOME, so it is told where to look.
	use := func(name string) {
		w.useMachine(files{".gitconfig": "[core]\n\tsshCommand = ssh -F " + filepath.Join(dir, name)})
	}
	w.Options.Dial = nil
	address := `url: "ssh://alias` + filepath.Join(root, "app.git") + `", ref: {branch: main}, `

	use("config")
	w.run().git(address + "secretRef: {name: unknown}").has(content).warns(Untested)
	w.run().git(address).has(content).warns(NeedsLogin)
	w.run().base(must(user.Current()).Username + "@alias:" + filepath.Join(root, "app.git")).has(content)
	w.MachineCredentials = false
	w.run().git(address + "secretRef: {name: unknown}").unreachable("without an SSH key")
	use("strange")
	w.run().git(address + "secretRef: {name: unknown}").unreachable("known_hosts does not list")
}
