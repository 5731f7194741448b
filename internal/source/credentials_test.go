package source

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/preflux/preflux/internal/testserver"
)

var content = files{"a": "a"}

// privateRegistry demands a token for the user, and keeps its blobs on another host.
func privateRegistry(t *testing.T, user string) *world {
	w, registry := newWorld(t), testserver.NewRegistry(t)
	registry.Push("org/app", "latest", testserver.FluxImage(content))
	w.serveTLS("blobs.registry.test", registry)
	w.serveTLS("registry.test", testserver.TokenAuth(user, password,
		redirectTo("https://blobs.registry.test", "/blobs/", registry)))
	w.Cache = nil
	return w
}

func TestRegistryTokenExchange(t *testing.T) {
	t.Parallel()
	w := privateRegistry(t, "me")
	w.secrets["right"] = files{".dockerconfigjson": dockerConfig("https://registry.test/v1/", "me")}
	w.secrets["wrong"] = files{".dockerconfigjson": dockerConfig("registry.test", "you")}
	w.secrets["elsewhere"] = files{".dockerconfigjson": dockerConfig("other.test", "me")}
	w.secrets["broken"] = files{".dockerconfigjson": password}
	r := w.run()
	equal(t, []string{
		"registry.test/v2/org/app/manifests/latest", "registry.test/token", "registry.test/v2/org/app/manifests/latest",
		"registry.test/v2/org/app/blobs", "blobs.registry.test/v2/org/app/blobs",
	}, w.requestsOf(func() { r.oci(appOCI + "secretRef: {name: right}").has(content) }))
	w.wantNoCredentialAt("blobs.registry.test")

	// One source's token does not help another.
	r.oci(appOCI+"secretRef: {name: wrong}").fails("spec.secretRef", "refuses access")
	r.oci(appOCI+"secretRef: {name: elsewhere}").fails("spec.secretRef", "refuses access")
	r.oci(appOCI+"secretRef: {name: broken}").fails("spec.secretRef", "not a Docker configuration")
	r.oci(appOCI+"secretRef: {name: unknown}").unreachable("refuses access", "--supply")
}

func TestBlobHostCannotAskForTheLogin(t *testing.T) {
	t.Parallel()
	w, registry := newWorld(t), testserver.NewRegistry(t)
	registry.Push("org/app", "latest", testserver.FluxImage(content))
	w.serveTLS("blobs.test", testserver.TokenAuth("me", password, registry))
	w.serveTLS("registry.test", testserver.BasicAuth("me", password,
		redirectTo("https://blobs.test", "/blobs/", registry)))
	w.secrets["login"] = files{".dockerconfigjson": dockerConfig("registry.test", "me")}
	_ = w.run().oci(appOCI + "secretRef: {name: login}").failure(nil)
	w.wantNoCredentialAt("blobs.test")
}

func TestDockerLogin(t *testing.T) {
	const config = `{"auths": {
		"*.corp.test": {"username": "wildcard"}, "a.corp.test/team": {"username": "team"},
		"https://index.docker.io/v1/": {"username": "hub"}, "port.test:5000": {"username": "port"}}}`
	for ask, want := range map[[2]string]string{
		{"a.corp.test", "app"}: "wildcard", {"a.corp.test", "team/app"}: "team", {"a.b.corp.test", "app"}: "",
		{dockerHub, "library/app"}: "hub", {"port.test:5000", "app"}: "port", {"port.test", "app"}: "",
	} {
		auths := must(Secret{Data: map[string][]byte{dockerConfigKey: []byte(config)}}.dockerAuths())
		equal(t, want, auths.forRepository(ask[0], ask[1]).user)
	}
}

func TestMachineRegistryLogins(t *testing.T) {
	w := privateRegistry(t, "me")
	w.useMachine(files{".docker/config.json": dockerConfig("registry.test", "me")})
	w.run().oci(appOCI).has(content)
	w.run().oci(appOCI + "secretRef: {name: unknown}").has(content)
	w.secrets["wrong"] = files{".dockerconfigjson": dockerConfig("registry.test", "you")}
	w.run().oci(appOCI + "secretRef: {name: wrong}").fails("spec.secretRef") // The cluster has no other.
	w.MachineCredentials = false
	w.run().oci(appOCI).unreachable("refuses access")

	w.useMachine(files{
		"helm/registry/config.json": dockerConfig("registry.test", "me"), ".docker/config.json": "broken",
	})
	w.run().oci(appOCI).has(content)

	public := privateRegistry(t, "")
	public.useMachine(files{".docker/config.json": dockerConfig("registry.test", "expired")})
	public.run().oci(appOCI).has(content)
}

func TestDockerCredentialHelper(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the helper is a shell script")
	}
	w, bin := privateRegistry(t, "me"), t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\nread host\n[ $1 = get -a $host = registry.test ] && echo '{\"Username\": "+
		"\"me\", \"Secret\": %q}'\n", password)
	if err := os.WriteFile(filepath.Join(bin, "docker-credential-test"), []byte(script), 0o700); err != nil { //nolint:gosec // It is a program.
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	w.useMachine(files{".docker/config.json": `{"credHelpers": {"registry.test": "test"}}`})
	w.run().oci(appOCI).has(content)
	w.useMachine(files{".docker/config.json": `{"credsStore": "missing"}`})
	w.run().oci(appOCI).unreachable("refuses access")
}

func TestMachineHelmLogin(t *testing.T) {
	w := newWorld(t)
	w.HTTP("charts.test:80", testserver.BasicAuth("me", password,
		testserver.HelmRepository("/stable", newChart("app", "1.0.0"))))
	w.useMachine(files{
		"helm/repositories.yaml": "repositories: [{url: 'http://charts.test/stable/', username: me, password: " +
			password + "}]",
	})
	w.run().chart(charts, "app", "").at("1.0.0")
	w.MachineCredentials = false
	w.run().chart(charts, "app", "").unreachable("401")
}

func TestGitOverHTTPWithCredentials(t *testing.T) {
	w, root, app := newGit(t)
	app.Commit(content)
	w.HTTP("private.test:80", testserver.BasicAuth("me", password, testserver.Git(root)))
	w.HTTP("moved.test:80", testserver.BasicAuth("me", password,
		redirectTo("http://git.test", "/info/refs", http.NotFoundHandler())))
	w.HTTP("bearer.test:80", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+password {
			testserver.Git(root).ServeHTTP(w, r)
		}
	}))
	w.Cache, w.secrets = nil, map[string]files{
		"right": {"username": "me", "password": password}, "wrong": {"username": "you", "password": password},
		"token": {"bearerToken": password},
	}
	fetch := func(server, more string) outcome {
		return w.run().git(`url: "http://` + server + `/app.git", ref: {branch: main}, ` + more)
	}
	fetch("private.test", "secretRef: {name: right}").has(content)
	fetch("me:"+password+"@private.test", "").has(content)
	fetch("bearer.test", "secretRef: {name: token}").has(content)
	fetch("moved.test", "secretRef: {name: right}").has(content)
	w.wantNoCredentialAt("git.test")
	fetch("private.test", "secretRef: {name: wrong}").fails("spec.secretRef", "401")
	fetch("private.test", "").unreachable("401", "needs a secretRef")
	fetch("private.test", "secretRef: {name: unknown}").unreachable("401", "--supply")

	w.useMachine(files{
		".gitconfig": "[credential \"http://private.test\"]\n\thelper = \"!f() { echo username=me; echo password=" +
			password + "; }; f\"\n",
	})
	fetch("private.test", "secretRef: {name: unknown}").has(content)
	fetch("moved.test", "").unreachable("401")
}

func TestGitOverSSH(t *testing.T) {
	w, root, app := newGit(t)
	app.Commit(content)
	login, other := w.SSH("git.test:22", root), w.SSH("git.test:2222", root)
	locked := pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(login.Key, "", []byte(password))))
	w.Cache, w.secrets = nil, map[string]files{
		"right":     {"identity": login.Identity, "known_hosts": login.KnownHosts},
		"port":      {"identity": other.Identity, "known_hosts": login.KnownHosts + other.KnownHosts},
		"locked":    {"identity": string(locked), "password": password, "known_hosts": login.KnownHosts},
		"wrong-key": {"identity": other.Identity, "known_hosts": login.KnownHosts},
		"wrong-host": {
			"identity": login.Identity, "known_hosts": "git.test" + other.KnownHosts[len("[git.test]:2222"):],
		},
		"no-hosts": {"identity": login.Identity},
	}
	fetch := func(secret string) outcome {
		return w.run().git(`url: "ssh://git@git.test/app.git", ref: {branch: main}, secretRef: {name: ` + secret + `}`)
	}
	fetch("right").has(content)
	fetch("locked").has(content)
	w.run().git(`url: "ssh://git@git.test:2222/app.git", ref: {branch: main}, secretRef: {name: port}`).has(content)
	_ = w.run().git(`url: "ssh://git@git.test/it's.git", secretRef: {name: right}`).
		failure([]string{"no such repository"})
	fetch("wrong-key").fails("spec.secretRef", "refuses access")
	fetch("wrong-host").fails("spec.secretRef", "known_hosts does not list")
	fetch("no-hosts").fails("spec.secretRef", "known_hosts")
	fetch("unknown").unreachable("--supply")

	// The user is the URL's, whatever the Secret says.
	w.secrets["right"]["username"] = "other"
	fetch("right").has(content)
	w.run().git(`url: "ssh://git@git.test/app.git"`).fails("spec.url", "no key", "secretRef")
	w.Limits.ArchiveSize = 1000
	fetch("right").pastLimit("--max-archive-size")
}

func TestCertificates(t *testing.T) {
	t.Parallel()
	w, root, app := newGit(t)
	app.Commit(content)
	client := must(testserver.NewCertificate("client"))
	repository := testserver.HelmRepository("", newChart("app", "1.0.0"))
	gitCA := w.HTTPS("git.test:443", testserver.Git(root)).Cert
	chartsCA := w.HTTPS("charts.test:443", repository, client).Cert
	movedCA := w.HTTPS("moved.test:443", redirectTo("https://charts.test", "/", nil)).Cert
	w.Cache, w.secrets = nil, map[string]files{
		"git": {"caFile": string(gitCA)}, "ca": {"ca.crt": string(chartsCA)}, "broken": {"ca.crt": password},
		"half": {"tls.key": string(client.Key)},
		"mutual": {
			"ca.crt": string(chartsCA) + string(movedCA), "tls.crt": string(client.Cert), "tls.key": string(client.Key),
		},
	}
	w.run().git(`url: "https://git.test/app.git", ref: {branch: main}, secretRef: {name: git}`).has(content)
	w.run().git(`url: "https://git.test/app.git"`).unreachable("certificate", "--supply")
	fetch := func(host, secret string) outcome {
		return w.run().chart(`url: "https://`+host+`", certSecretRef: {name: `+secret+`}`, "app", "")
	}
	w.Limits.Stall = patience
	fetch("charts.test", "mutual").at("1.0.0")
	fetch("charts.test", "ca").unreachable("charts.test")
	fetch("moved.test", "mutual").unreachable("moved.test") // The certificate is for that host alone.
	fetch("charts.test", "broken").fails("spec.certSecretRef", "ca.crt")
	fetch("charts.test", "half").fails("spec.certSecretRef", "tls.crt")
}

func TestProxy(t *testing.T) {
	t.Parallel()
	inside, _, app := newGit(t)
	app.Commit(content)
	registry := testserver.NewRegistry(t)
	registry.Push("org/app", "latest", testserver.FluxImage(content))
	inside.serveTLS("registry.test", registry)

	w := newWorld(t)
	w.HTTP("proxy.test:3128", testserver.Proxy(inside.Network, "me", password))
	w.Cache, w.secrets = nil, inside.secrets
	w.secrets["proxy"] = files{"address": "http://proxy.test:3128", "username": "me", "password": password}
	w.secrets["wrong"] = files{"address": "http://you:" + password + "@proxy.test:3128"}
	w.run().git(appGit + "ref: {branch: main}, proxySecretRef: {name: proxy}").has(content)
	w.run().oci(appOCI + "proxySecretRef: {name: proxy}").has(content)
	w.run().oci(appOCI + "proxySecretRef: {name: wrong}").unreachable("Proxy Authentication Required")
	w.run().oci(appOCI).unreachable("nothing is served")
}

func TestRedirectsCarryNoCredential(t *testing.T) {
	t.Parallel()
	for _, other := range []string{"other.test:80", "sub.files.test:80", "files.test:8080"} {
		w := newWorld(t)
		w.HTTP("files.test:80", testserver.BasicAuth("me", password,
			http.RedirectHandler("http://"+other+"/a", http.StatusFound)))
		w.HTTP(other, testserver.Files{"/a": {Body: []byte("a")}})
		w.run().file("http://me:" + password + "@files.test/a?token=" + password).has(files{"file": "a"})
		w.wantNoCredentialAt(other)
	}
}

func TestErrorsHoldNoCredential(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.HTTP("missing.test:80", http.NotFoundHandler())
	w.HTTP("loop.test:80", http.RedirectHandler("/?token="+password, http.StatusFound))
	w.HTTP("malformed.test:80", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "http://%zz/?token="+password)
		w.WriteHeader(http.StatusFound)
	}))
	for _, w.Offline = range []bool{false, true} {
		for _, host := range []string{
			"missing.test", "loop.test", "malformed.test", "absent.test", "bad host", "host:port",
		} {
			address, r := "me:"+password+"@"+host+"/org/app?token="+password, w.run()
			for _, o := range []outcome{
				r.file("http://" + address), r.base("http://" + address), r.git(`url: "http://` + address + `"`),
				r.git(`url: "ssh://` + address + `"`),
				r.oci(`insecure: true, url: "oci://` + address + `"`), r.chart(`url: "http://`+address+`"`, "app", ""),
			} {
				_ = o.failure(nil)
			}
		}
	}
}
