package source

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/preflux/preflux/internal/testserver"
)

func TestSecretsAsEachKindReadsThem(t *testing.T) {
	t.Parallel()
	w := privateRegistry(t, "me")
	config := dockerConfig("registry.test", "me")
	for name, secret := range map[string]files{
		"pull":   {"(type)": dockerConfigType, dockerConfigKey: config},
		"old":    {"(type)": oldDockerConfigType, oldDockerConfigKey: config[len(`{"auths": `) : len(config)-1]},
		"opaque": {"(type)": "Opaque", dockerConfigKey: config},
		"login":  {"username": "me", "password": password},
		"half":   {"username": "me", "pasword": password},
		"blank":  {"username": "me", "password": ""},
		"wild":   {dockerConfigKey: dockerConfig("*.test", "me")},
		"app":    {"githubAppID": "1"},
	} {
		w.secrets[name] = secret
	}
	w.accounts = map[string][]string{"puller": {"login", "pull"}, "bare": {}, "partly": {"unknown"}}
	r := w.run()
	for _, reference := range []string{
		"secretRef: {name: pull}", "secretRef: {name: old}", "secretRef: {name: wild}", "serviceAccountName: puller",
	} {
		r.oci(appOCI + reference).has(content).warns()
	}
	r.oci(appOCI+"secretRef: {name: opaque}").fails("spec.secretRef", dockerConfigType)
	r.oci(appOCI+"secretRef: {name: login}").fails("spec.secretRef", dockerConfigType)
	r.oci(appOCI + "serviceAccountName: bare").unreachable("secretRef")
	r.oci(appOCI + "serviceAccountName: partly").unreachable("--supply")
	r.oci(`url: "oci://registry.test/a", certSecretRef: {name: login}`).fails("spec.certSecretRef", "neither")

	// These fail before any server is asked.
	const inRegistry = `url: "oci://registry.test/org", type: oci, `
	r.chart(inRegistry+"secretRef: {name: wild}", "app", "").fails("spec.secretRef", "no entry for registry.test")
	r.chart(inRegistry+"secretRef: {name: blank}", "app", "").fails("spec.secretRef", "both")
	r.chart(inRegistry+"secretRef: {name: half}", "app", "").fails("spec.secretRef", "both")
	r.chart(charts+"secretRef: {name: half}", "app", "").fails("spec.secretRef", "both")
	r.git(appGit+"secretRef: {name: app}").fails("spec.secretRef", "provider: github")
	w.secrets["nameless"] = files{"password": password}
	r.git(appGit+"secretRef: {name: nameless}").fails("spec.secretRef", "no username")
}

func TestRegistryBehindARedirect(t *testing.T) {
	t.Parallel()
	w, registry := newWorld(t), testserver.NewRegistry(t)
	registry.Push("org/app", "1.0.0", testserver.FluxImage(content))
	w.serveTLS("real.test", testserver.TokenAuth("", "", registry))
	w.serveTLS("registry.test", redirectTo("https://real.test", "/", nil))
	w.secrets["pull"] = files{dockerConfigKey: dockerConfig("registry.test", "me")}
	w.run().oci(appOCI + "ref: {semver: 1.x}, secretRef: {name: pull}").has(content)
	for _, request := range w.Requests() {
		if strings.HasPrefix(request.Header.Get("Authorization"), "Basic") {
			t.Errorf("%s%s got the login", request.Host, request.Path)
		}
	}
}

func TestRegistryThatHidesFromStrangers(t *testing.T) {
	t.Parallel()
	registry := testserver.NewRegistry(t)
	registry.Push("org/app", "latest", testserver.FluxImage(content))
	withTokens := testserver.TokenAuth("me", password, registry)
	for name, atRoot := range map[string]struct{ root, rest http.Handler }{
		"a challenge at /v2/": {withTokens, registry},
		"no challenge":        {registry, testserver.BasicAuth("me", password, registry)},
	} {
		t.Log(name)
		w := newWorld(t)
		w.serveTLS("registry.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/v2/" || r.URL.Path == "/token":
				atRoot.root.ServeHTTP(w, r)
			case r.Header.Get("Authorization") == "":
				http.NotFound(w, r)
			default:
				atRoot.rest.ServeHTTP(w, r)
			}
		}))
		w.secrets["pull"] = files{dockerConfigKey: dockerConfig("registry.test", "me")}
		w.run().oci(appOCI + "secretRef: {name: pull}").has(content)
		w.run().oci(appOCI+"secretRef: {name: unknown}, interval: 1ns").unreachable("404", "--supply")
	}
}

func TestATagThatHasNotMovedIsNotPulled(t *testing.T) {
	t.Parallel()
	w, registry := newWorld(t), testserver.NewRegistry(t)
	chart := newChart("app", "1.0.0")
	registry.Push("org/app", chart.Tag(), chart.Image())
	var refused atomic.Value
	w.serveTLS("registry.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == refused.Load() {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		registry.ServeHTTP(w, r)
	}))
	for _, method := range []string{"", http.MethodGet, http.MethodHead} {
		refused.Store(method)
		w.run().oci(appOCI + "interval: 1ns, ref: {tag: 1.0.0}").has(chartFiles("app", "1.0.0"))
		w.run().chart(`url: "oci://registry.test/org", type: oci, certSecretRef: {name: ca}, interval: 1ns`,
			"app", "1.0.0").at("1.0.0")
	}
}

func TestRateLimitsAreWaitedOut(t *testing.T) {
	t.Parallel()
	// Each request is refused more often than a fault is tried again.
	const count, refusals = 4, 6
	w := newWorld(t)
	w.Limits.Stall = patience
	var asked atomic.Int32
	w.HTTP("files.test:80", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch n := asked.Add(1); {
		case r.URL.Path == "/spent":
			w.Header().Set("X-Ratelimit-Remaining", "0")
			w.WriteHeader(http.StatusForbidden)
		case n%(refusals+1) != 0:
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	r := w.run()
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() {
			if err := r.file(fmt.Sprint("http://files.test/", i)).err; err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()

	w.Limits.Stall = 500 * time.Millisecond
	failure := w.run().file("http://files.test/spent").failure([]string{"429", "--max-stall"})
	equal(t, "files.test", failure.Host)
}
