package check_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/testserver"
	"github.com/preflux/preflux/object"
)

// otherSource returns the source flux-system/other.
func otherSource(kind, spec string) string {
	return inFlux("source.toolkit.fluxcd.io/v1", kind, "other", "spec: {interval: 1h, "+spec+"}")
}

// sourced returns a repository with a Kustomization that applies the root of another source.
func sourced(kind, spec string) fixture.Files {
	unit := strings.Replace(fixture.Kustomization("app", "./", ""), "GitRepository, name: flux-system",
		kind+", name: other", 1)
	return fixture.Files{"cluster/app.yaml": otherSource(kind, spec) + unit}
}

// loginSecret returns the Secret flux-system/login.
func loginSecret(data string) string {
	return inFlux("v1", "Secret", "login", "stringData: {"+data+"}")
}

func TestHintsAboutGitRepositories(t *testing.T) {
	root, network := t.TempDir(), testserver.NewNetwork(t)
	content := fixture.Files{"apps/web.yaml": web("a: b")}
	repository := testserver.NewRepository(t, filepath.Join(root, "other"))
	first := repository.Commit(content)
	repository.Git("tag", "v1.0.0")
	repository.Git("switch", "--quiet", "--create", "staging")
	second := repository.Commit(nil)
	network.HTTP("git.test:80", testserver.Git(root))
	network.HTTP("private.test:80", testserver.BasicAuth("me", "right", testserver.Git(root)))
	authority := network.HTTPS("git.test:443", testserver.Git(root))

	at := func(ref string) fixture.Files { return sourced("GitRepository", "url: 'http://git.test/other', "+ref) }
	const onMain, withLogin = "ref: {branch: main}", "secretRef: {name: login}, ref:"
	private := replaced(at(onMain), "git.test", "private.test")
	fromDirectory := readingFrom("GitRepository", "other", content)
	included := inFlux("source.toolkit.fluxcd.io/v1", "GitRepository", "part",
		"spec: {interval: 1h, url: 'http://git.test/other', ref: {branch: main}}")
	including := func(entry string) fixture.Files {
		return replaced(at(onMain+", include: ["+entry+"]"), "path: ./", "path: ./apps").
			With(fixture.Files{"cluster/part.yaml": included})
	}
	guides := map[string]guide{
		"a tag": guided(at("ref: {tag: v1.0.1}"), "the nearest tag is v1.0.0", replacing("v1.0.1", "v1.0.0")),
		"a misspelt branch": guided(at("ref: {branch: stagign}"), "the nearest branch is staging",
			replacing("stagign", "staging")),
		"another branch": guided(at("ref: {branch: trunk}"), "use one that it has: main, staging",
			replacing("trunk", "main")),
		"a short commit": guided(at("ref: {commit: '"+first[:7]+"'}"), "all 40", replacing(first[:7], first)),
		"a commit of another branch": guided(at("ref: {branch: main, commit: "+second+"}"), "set ref.branch",
			replacing("main", "staging"), replacing("branch: main, ", "")),
		"a commit of no branch": guided(at("ref: {commit: "+strings.Repeat("a", 40)+"}"), "the commit that was merged",
			replacing(strings.Repeat("a", 40), first)),
		"a misspelt URL": guided(replaced(at(onMain), "/other", "/ohter"), "check spec.url", replacing("ohter",
			"other")),
		"a source that is only waited for": guided(
			app(otherSource("GitRepository", "url: 'http://git.test/other', ref: {branch: stagign}"), "wait: true"),
			"the nearest branch is staging", replacing("stagign", "staging")),
		"no answer": guided(replaced(at(onMain), "git.test", "down.test"),
			"--source GitRepository/flux-system/other=DIR", fromDirectory),
		"no secretRef": guided(private, "needs a secretRef", together(replacing("ref:", withLogin),
			supplying(loginSecret("username: me, password: right")))),
		"a Secret in the cluster": guided(replaced(private, "ref:", withLogin),
			"pass the source's Secret with --supply",
			supplying(loginSecret("username: me, password: right")), fromDirectory).
			with(external(object.ID{Kind: "Secret", Namespace: "flux-system", Name: "login"})),
		"a private CA": guided(replaced(at("secretRef: {name: login}, "+onMain), "http:", "https:"), "a private CA",
			supplying(loginSecret("ca.crt: "+strconv.Quote(string(authority.Cert))))).
			with(external(object.ID{Kind: "Secret", Namespace: "flux-system", Name: "login"})),
		"a suspended source": guided(at(onMain+", suspend: true"), "remove suspend: true from GitRepository",
			replacing(", suspend: true", "")),
		"a source in the cluster": guided(
			replaced(at(onMain), "name: other}\n  path: ./", "name: outside}\n  path: ./apps"),
			"--source GitRepository/flux-system/outside=DIR",
			readingFrom("GitRepository", "outside", content),
			supplying(strings.Replace(included, "part", "outside", 1))).
			with(external(object.ID{Kind: "GitRepository", Namespace: "flux-system", Name: "outside"})),
		"a sparse checkout": guided(at(onMain+", sparseCheckout: [web]"), "write the path from the root",
			replacing("[web]", "[apps]")),
		"an include in the way": guided(including("{repository: {name: part}, toPath: apps}"), "set toPath",
			replacing("toPath: apps", "toPath: part")),
		"an include of nothing": guided(including("{repository: {name: part}, fromPath: web}"), "of that repository",
			replacing("fromPath: web", "fromPath: apps")),
		"an include of itself": guided(including("{repository: {name: other}}"), "remove this entry of include",
			replacing("{repository: {name: other}}", "")),
		"a remote base": guided(replaced(kustomized("", ""), "all.yaml",
			"'http://git.test/other.git//base?ref=v2.0.1'"),
			"the nearest tag or branch is v2.0.0", replacing("v2.0.1", "v2.0.0")),
	}
	base := testserver.NewRepository(t, filepath.Join(root, "other.git"))
	base.Commit(fixture.Files{"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": web("a: b")})
	base.Git("tag", "v2.0.0")
	for name, one := range guides {
		guides[name] = one.with(one.given, serving(network))
	}
	followEach(t, guides)
}

func TestHintsAboutRegistriesAndHelmRepositories(t *testing.T) {
	network, registry := testserver.NewNetwork(t), testserver.NewRegistry(t)
	chart, err := testserver.Package(fixture.Files{
		"Chart.yaml": "apiVersion: v2\nname: podinfo\nversion: 1.0.0\n", "values.yaml": "{}\n",
		"templates/web.yaml": strings.Replace(web("a: b"), "{name", "{labels: {v: '{{ .Chart.Version }}'}, name", 1),
	})
	if err != nil {
		t.Fatal(err)
	}
	digest := registry.Push("apps", "v1", testserver.FluxImage(fixture.Files{"web.yaml": web("a: b")}))
	registry.Push("charts/podinfo", "1.0.0", chart.Image())
	registry.Push("mistagged/podinfo", "2.0.0", chart.Image())
	registry.Push("mistagged/podinfo", "1.0.0", chart.Image())
	network.HTTP("registry.test:80", registry)
	network.HTTP("locked.test:80", testserver.TokenAuth("me", "right", registry))
	index := testserver.HelmRepository("", chart)
	network.HTTP("charts.test:80", index)
	network.HTTP("private.test:80", testserver.BasicAuth("me", "right", index))

	artifact := func(more string) fixture.Files {
		return sourced("OCIRepository", "insecure: true, url: 'oci://registry.test/apps', "+more)
	}
	release := func(spec string) fixture.Files {
		return replaced(fixture.Files{
			"cluster/web.yaml": otherSource("HelmRepository", spec) + fixture.Release("web",
				"podinfo, version: 1.0.0", ""),
		}, "GitRepository, name: flux-system", "HelmRepository, name: other")
	}
	const relabelling = "postRenderers: [{kustomize: {patches: [{target: {name: web}, " +
		"patch: '- {op: replace, path: /metadata/labels/v, value: a}'}]}}], "
	relabelled := replacing("  chart:", "  "+strings.TrimSuffix(relabelling, ", ")+"\n  chart:")
	referring := func(repository, tag, more string) fixture.Files {
		return fixture.Files{"cluster/web.yaml": otherSource("OCIRepository",
			"insecure: true, url: 'oci://registry.test/"+repository+"/podinfo', ref: {tag: "+tag+"}") +
			manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", "spec: {interval: 1h, "+more+
				"chartRef: {kind: OCIRepository, name: other, namespace: flux-system}}")}
	}
	const public, withLogin = "url: 'http://charts.test'", ", secretRef: {name: login}"
	const logins = `.dockerconfigjson: '{"auths": {"locked.test": {"username": "me", "password": "right"}}}'`
	const dockerType = "type: kubernetes.io/dockerconfigjson\n"
	otherDigest := "sha256:" + strings.Repeat("a", 64)
	// A Secret is supplied, since one in the repository would be a finding of its own.
	resupplying := func(secret string) action { return together(func(s *scene) { s.flags = nil }, supplying(secret)) }
	guides := map[string]guide{
		"a tag in the URL": guided(replaced(artifact(""), "apps', ", "apps:v1'"), "set spec.ref.tag",
			replacing(":v1'", "', ref: {tag: v1}")),
		"the only tag": guided(artifact("ref: {tag: latest}"), "the only tag is v1", replacing("latest", "v1")),
		"a digest": guided(artifact("ref: {tag: v1, digest: '"+otherDigest+"'}"), "or remove the digest",
			replacing(otherDigest, digest), replacing(", digest: '"+otherDigest+"'", "")),
		"a layer": guided(artifact("ref: {tag: v1}, layerSelector: {mediaType: text/plain}"),
			"that it has: "+testserver.FluxLayer, replacing("text/plain", testserver.FluxLayer)),
		"a Secret of another type": guided(replaced(artifact("ref: {tag: v1}"+withLogin), "registry.", "locked."),
			"with an entry for locked.test", resupplying(loginSecret(logins)+dockerType)).
			with(supplying(loginSecret("username: me, password: right"))),
		"a login for another host": guided(release("type: oci, insecure: true, url: "+
			"'oci://locked.test/charts'"+withLogin),
			"for exactly that host", resupplying(loginSecret(logins)+dockerType)).
			with(supplying(loginSecret(strings.Replace(logins, "locked", "other", 1)) + dockerType)),
		"a wrong password": guided(release("url: 'http://private.test'"+withLogin), "replace the credentials",
			resupplying(loginSecret("username: me, password: right"))).
			with(supplying(loginSecret("username: me, password: wrong"))),
		"no type": guided(release("insecure: true, url: 'oci://registry.test/charts'"), "add type: oci",
			replacing("insecure", "type: oci, insecure")),
		"a chart": guided(replaced(release(public), "podinfo", "podnifo"), "chart is podinfo",
			replacing("podnifo", "podinfo")),
		"a version": guided(replaced(release(public), "1.0.0", "1.0.1"), "the nearest version is 1.0.0",
			replacing("1.0.1", "1.0.0")),
		"a values file": guided(replaced(release(public), "1.0.0", "1.0.0, valuesFiles: [large.yaml]"),
			"ignoreMissingValuesFiles: true", replacing("valuesFiles", "ignoreMissingValuesFiles: true, valuesFiles")).
			with(relabelled),
		"a number in a label": guided(replaced(release(public), "1.0.0",
			"1.0.0, valuesFiles: [values.yaml, values.yaml]"),
			"Flux adds + and a number", relabelled),
		"a digest in a label": guided(referring("charts", "1.0.0", ""), "Flux adds + and the artifact's digest",
			replacing("chartRef", relabelling+"chartRef")),
		"another version's tag": guided(referring("mistagged", "2.0.0", relabelling), "a tag that equals the version",
			replacing("2.0.0", "1.0.0")),
	}
	for name, one := range guides {
		guides[name] = one.with(one.given, serving(network))
	}
	followEach(t, guides)
}
