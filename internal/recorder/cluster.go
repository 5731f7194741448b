package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/preflux/preflux/internal/testserver"
)

const (
	apiServer = "https://127.0.0.1:6443"
	etcd      = "127.0.0.1:2379"

	// recorder is our user. Each user's token is its name.
	recorder = "recorder"

	auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, resources: [{group: "", resources: [events]}, {group: events.k8s.io, resources: [events]}]}
  - {level: Request, users: [kustomize-controller, helm-controller], verbs: [create, patch]}
  - {level: None}
`

	kubeconfig = `apiVersion: v1
kind: Config
current-context: c
clusters: [{name: c, cluster: {server: "` + apiServer + `", certificate-authority: tls.crt}}]
users: [{name: u, user: {token: %s}}]
contexts: [{name: c, context: {cluster: c, user: u}}]
`
)

// A cluster is etcd, kube-apiserver and the controllers, with all their state
// below one directory.
type cluster struct {
	ctx            context.Context // ends if any of them does
	cancel         context.CancelCauseFunc
	programs, work string
	children       sync.WaitGroup
	client         *http.Client
	// auditStart is where in the audit log the requests of the recording begin.
	auditStart int
}

func newCluster(ctx context.Context, programs, work string) *cluster {
	ctx, cancel := context.WithCancelCause(ctx)
	return &cluster{ctx: ctx, cancel: cancel, programs: programs, work: work}
}

func (c *cluster) stop() {
	c.cancel(nil)
	c.children.Wait()
}

// command returns an installed program, to be run as a user of the cluster.
func (c *cluster) command(program, user string, args ...string) *exec.Cmd {
	command := exec.CommandContext(c.ctx, filepath.Join(c.programs, program), args...)
	command.Dir = c.work
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + c.work, "TMPDIR=" + filepath.Join(c.work, "tmp"),
		"KUBECONFIG=" + filepath.Join(c.work, user+".kubeconfig"), "RUNTIME_NAMESPACE=flux-system", "GOGC=400",
	}
	return command
}

func (c *cluster) start(program string, args ...string) error {
	name := filepath.Base(program)
	log, err := os.Create(filepath.Join(c.work, name+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	command := c.command(program, name, args...)
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		return err
	}
	c.children.Go(func() {
		_ = command.Wait()
		said, _ := os.ReadFile(log.Name())
		c.cancel(fmt.Errorf("%s exited:\n%s", name, said[max(len(said)-2000, 0):]))
	})
	return nil
}

// wait polls until done returns nil.
func (c *cluster) wait(done func() error) error {
	var last error
	for {
		err := done()
		if err == nil {
			return nil
		}
		if c.ctx.Err() == nil {
			last = err
		}
		select {
		case <-c.ctx.Done():
			return errors.Join(context.Cause(c.ctx), last)
		case <-time.After(150 * time.Millisecond):
		}
	}
}

var errNotFound = errors.New("not found")

func (c *cluster) request(method, path string, patch []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(c.ctx, method, apiServer+path, bytes.NewReader(patch))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+recorder)
	if patch != nil {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return io.ReadAll(response.Body)
	case http.StatusNotFound:
		return nil, fmt.Errorf("%s: %w", path, errNotFound)
	}
	return nil, fmt.Errorf("%s: %s", path, response.Status)
}

// get waits for the API server to have something at a path. Into may be nil.
func (c *cluster) get(path string, into any) error {
	var body []byte
	err := c.wait(func() (err error) {
		body, err = c.request(http.MethodGet, path, nil)
		return err
	})
	if err != nil || into == nil {
		return err
	}
	return decode(body, into)
}

// apply applies a file or directory, or text if the name is "-".
func (c *cluster) apply(name, text string) error {
	command := c.command("conda/bin/kubectl", recorder, "apply", "--server-side", "--field-manager=flux",
		"--validate=false", "--recursive", "-f", name)
	command.Stdin = strings.NewReader(text)
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("applying %s: %w\n%s", name, err, out)
	}
	return nil
}

func (c *cluster) writeConfiguration() error {
	certificate, err := testserver.NewCertificate("127.0.0.1")
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate.Cert)
	c.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	files := map[string][]byte{
		"tls.crt": certificate.Cert, "tls.key": certificate.Key, "audit.yaml": []byte(auditPolicy),
	}
	users := []string{recorder}
	for _, controller := range controllers {
		users = append(users, controller.name)
	}
	for _, user := range users {
		files["tokens.csv"] = fmt.Appendf(files["tokens.csv"], "%[1]s,%[1]s,%[1]s,system:masters\n", user)
		files[user+".kubeconfig"] = fmt.Appendf(nil, kubeconfig, user)
	}
	for name, data := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(c.work, name), data, 0o600))
	}
	return errors.Join(err, os.Mkdir(filepath.Join(c.work, "tmp"), 0o700),
		os.Mkdir(filepath.Join(c.work, "artifacts"), 0o700))
}

func (c *cluster) startEtcd() error {
	const client, peer = "http://" + etcd, "http://127.0.0.1:2380"
	err := c.start("conda/bin/etcd", "--data-dir=etcd", "--listen-client-urls="+client,
		"--advertise-client-urls="+client,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
		"--heartbeat-interval=10", "--election-timeout=100")
	if err != nil {
		return err
	}
	return c.wait(func() error {
		conn, err := new(net.Dialer).DialContext(c.ctx, "tcp", etcd)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// startAPI starts an API server that has Flux's namespace and CRDs.
func (c *cluster) startAPI() error {
	if err := c.writeConfiguration(); err != nil {
		return err
	}
	if err := c.startEtcd(); err != nil {
		return err
	}
	err := c.start("conda/bin/kube-apiserver", "--etcd-servers=http://"+etcd, "--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--secure-port=6443", "--endpoint-reconciler-type=none", "--cert-dir=certs",
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens.csv",
		"--authorization-mode=RBAC", "--allow-privileged", "--service-cluster-ip-range=10.96.0.0/16",
		"--service-account-issuer="+apiServer, "--service-account-key-file=tls.crt",
		"--service-account-signing-key-file=tls.key", "--enable-priority-and-fairness=false",
		// Nothing creates the default ServiceAccounts that this plugin would demand of every Pod.
		"--disable-admission-plugins=ServiceAccount",
		"--audit-policy-file=audit.yaml", "--audit-log-path=audit.log", "--audit-log-mode=blocking")
	if err == nil {
		err = c.get("/readyz", nil)
	}
	if err == nil {
		err = c.apply(filepath.Join(c.programs, "crds"), "")
	}
	if err == nil {
		_, err = c.fluxObjects() // This waits for the CRDs to be served.
	}
	if err != nil {
		return err
	}
	return c.apply("-", "apiVersion: v1\nkind: Namespace\nmetadata: {name: flux-system}\n")
}

func (c *cluster) startFlux(extra map[string][]string) error {
	for i, controller := range controllers {
		args := []string{
			"--metrics-addr=0", fmt.Sprintf("--health-addr=127.0.0.1:%d", 9440+i), "--requeue-dependency=500ms",
		}
		if err := c.start("bin/"+controller.name,
			slices.Concat(args, controller.flags, extra[controller.name])...); err != nil {
			return err
		}
	}
	return nil
}
