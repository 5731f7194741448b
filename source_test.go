package preflux_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/internal/testserver"
)

// sourceOf returns the manifest of a source in flux-system. spec is without its braces.
func sourceOf(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: %s\n"+
		"metadata: {name: %s, namespace: flux-system}\nspec: {interval: 1h, %s}\n", kind, name, spec)
}

// readerOf returns a Kustomization that builds a directory of the source named "other".
func readerOf(kind, path string) string {
	return strings.Replace(kustomization("reader", path, ""), "kind: GitRepository, name: flux-system",
		"kind: "+kind+", name: other", 1)
}

// serveSources serves a bundle of manifests, a chart and a Git repository at sources.test.
// At private.test, they need a login.
func serveSources(t *testing.T) *testserver.Network {
	network, registry, root := testserver.NewNetwork(t), testserver.NewRegistry(t), t.TempDir()
	manifests := files{"app/config.yaml": configMap("default", "fetched", "")}
	registry.Push("bundle", "latest", testserver.FluxImage(manifests))
	testserver.NewRepository(t, filepath.Join(root, "team", "fleet.git")).Commit(manifests)
	chart := must(testserver.Package(files{
		"Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n", "templates/a.yaml": configMap("default", "a", ""),
	}))
	mux := http.NewServeMux()
	mux.Handle("/v2/", registry)
	mux.Handle("/team/", testserver.Git(root))
	mux.Handle("/charts/", testserver.HelmRepository("/charts", chart))
	mux.Handle("/", testserver.Files{
		"/stale/app.tgz": {Body: chart.Archive},
		"/stale/index.yaml": {Body: fmt.Appendf(nil,
			"{apiVersion: v1, entries: {app: [{name: app, version: 1.0.0, urls: [app.tgz], digest: %s}]}}",
			strings.Repeat("ab", 32))},
	})
	network.HTTP("sources.test:81", mux)
	network.HTTP("private.test:81", testserver.BasicAuth("me", "hunter2", mux))
	return network
}

func TestSourcesFareAsInFlux(t *testing.T) {
	logins := fmt.Sprintf(`{"auths": {"private.test:81": {"auth": %q}}}`,
		base64.StdEncoding.EncodeToString([]byte("me:hunter2")))
	t.Setenv("DOCKER_CONFIG", files{"config.json": logins}.write(t, t.TempDir()))
	network := serveSources(t)

	const public = `url: "oci://sources.test:81/bundle", insecure: true, `
	const private = `url: "oci://private.test:81/bundle", insecure: true, `
	bundle := func(spec string, more ...string) files {
		return files{"cluster/all.yaml": sourceOf("OCIRepository", "other", spec) + readerOf("OCIRepository", "./app") +
			strings.Join(more, "")}
	}
	chart := func(path string, more ...string) files {
		return files{"cluster/all.yaml": sourceOf("HelmRepository", "other", "url: 'http://sources.test:81/"+path+"'") +
			release("web", "{chart: app, sourceRef: {kind: HelmRepository, name: other, namespace: flux-system}}", "") +
			strings.Join(more, "")}
	}
	unread := func(manifest, more string) files {
		return files{"cluster/all.yaml": kustomization("sources", "./sources", more), "sources/all.yaml": manifest}
	}
	generator := func(from string) string {
		return `{apiVersion: source.extensions.fluxcd.io/v1beta1, kind: ArtifactGenerator,
  metadata: {name: parts, namespace: flux-system},
  spec: {sources: [{alias: repo, kind: GitRepository, name: flux-system}],
    artifacts: [{name: part, copy: [{from: "@repo/` + from + `", to: "@artifact/"}]}]}}`
	}
	account := "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: puller, namespace: flux-system}, " +
		"imagePullSecrets: [{name: pull}]}\n"
	pullSecret := fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: flux-system}, "+
		"type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: %q}}\n", logins)
	missingTag := sourceOf("OCIRepository", "other", public+"ref: {tag: absent}")

	for name, test := range map[string]struct {
		has               files
		byDefault, closed string
		says              string
	}{
		"a public source":       {bundle(public), "passes", "passes", ""},
		"a forgotten secretRef": {bundle(private), "error source", "error source", "this machine's login"},
		"a Secret that only the cluster has": {
			bundle(private + "secretRef: {name: pull}"), "assumes object, assumes other", "error dependency", "",
		},
		"a service account's Secret": {
			bundle(private+"serviceAccountName: puller", account, pullSecret), "passes", "passes", "",
		},
		"a missing service account": {
			bundle(public + "serviceAccountName: puller"), "assumes object, assumes other", "error dependency", "",
		},
		"a missing certificate": {
			bundle(public + "certSecretRef: {name: ca}"), "assumes object, assumes other", "error dependency", "",
		},
		"a signature":    {bundle(public + "verify: {provider: cosign}"), "assumes other", "assumes other", ""},
		"a stale digest": {chart("stale"), "passes", "passes", "Flux uses it all the same"},
		"a chart past the controller's limit": {
			chart("charts", controller("source-controller", "--helm-chart-max-size=100")), "error source",
			"error source", "--helm-chart-max-size",
		},
		"a broken source that nothing awaits": {unread(missingTag, ""), "passes", "passes", ""},
		"a broken source that is awaited": {
			unread(missingTag, "wait: true"), "error source", "error source", "no tag absent",
		},
		"a broken source with a health check": {
			unread(missingTag, "healthChecks: [{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, "+
				"name: other, namespace: flux-system}]"), "error source", "error source", "no tag absent",
		},
		"an awaited index": {
			unread(sourceOf("HelmRepository", "other", "url: 'http://sources.test:81/none'"), "wait: true"),
			"error source", "error source", "404",
		},
		"an awaited source that does not answer": {
			unread(sourceOf("HelmRepository", "other", "url: 'http://down.test'"), "wait: true"),
			"assumes other", "assumes other", "",
		},
		"an awaited generator": {unread(generator("cluster/**"), "wait: true"), "passes", "passes", ""},
		"an awaited generator that fails": {
			unread(generator("absent.yaml"), "wait: true"), "error source", "error source", "absent.yaml",
		},
	} {
		t.Run(name, func(t *testing.T) {
			repository := files{".preflux.yaml": "path: cluster\n"}
			maps.Copy(repository, test.has)
			options := preflux.Options{Path: repository.write(t, t.TempDir()), NoCache: true, Dial: network.Dial}
			for closed, want := range map[bool]string{false: test.byDefault, true: test.closed} {
				options.ClosedWorld = closed
				report := must(preflux.Test(t.Context(), options))
				if outcomeOf(report) != want || !strings.Contains(printed(report), test.says) {
					t.Errorf("with ClosedWorld %t, got %q, want %q and %q:\n%s", closed, outcomeOf(report), want,
						test.says, printed(report))
				}
			}
		})
	}
}

func TestOwnSourceHoweverItIsSpelt(t *testing.T) {
	t.Parallel()
	network := serveSources(t)
	const url = `url: "http://sources.test:81/team/fleet.git", `
	for other, want := range map[string]string{
		url + "ref: {branch: main}":                                      "error build",
		url + "ref: {name: refs/heads/main, branch: old}":                "error build",
		`url: "http://Sources.test:81/team/fleet/", ref: {branch: main}`: "error build",
		url + "ref: {name: HEAD, branch: main}":                          "passes", // The server says what that is.
	} {
		repository := files{
			".preflux.yaml": "path: cluster\n", "app/config.yaml": "not: [closed",
			"cluster/all.yaml": sourceOf("GitRepository", "flux-system", url+"ref: {branch: main}") +
				kustomization("flux-system", "./cluster", "") +
				sourceOf("GitRepository", "other", other) + readerOf("GitRepository", "./app"),
		}
		options := preflux.Options{Path: repository.write(t, t.TempDir()), NoCache: true, Dial: network.Dial}
		if report := must(preflux.Test(t.Context(), options)); outcomeOf(report) != want {
			t.Errorf("%s: got %q, want %q:\n%s", other, outcomeOf(report), want, printed(report))
		}
	}
}
