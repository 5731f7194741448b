package check_test

import (
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

func TestHintsAboutFiles(t *testing.T) {
	one := web("a: b")
	logo := kustomized(one, "configMapGenerator: [{name: logo, namespace: default, files: [logo.png]}]").
		With(fixture.Files{"app/logo.png": "png"})
	ownSource := inFlux("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system",
		"spec: {interval: 1h, url: 'https://git.test/own', ignore: \"*.png\\n\"}")
	const component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
	const labels = "commonAnnotations: {a: b}\n"
	followEach(t, map[string]guide{
		"a path that is a file": guided(replaced(app(one, ""), "./app", "./app/all.yaml"),
			"write the path of a directory", replacing("./app/all.yaml", "./app")),
		"an absolute component": guided(app(one, "components: [/extra]").
			With(fixture.Files{"extra/kustomization.yaml": component + labels}),
			"relative to spec.path", replacing("/extra", "../extra")),
		"a misspelt path": guided(replaced(kustomized(one, ""), "all.yaml", "al.yaml"),
			"did you mean app/all.yaml?", replacing("al.yaml", "all.yaml")),
		"a path that is like no other": guided(replaced(kustomized(one, ""), "all.yaml", "web.yaml"),
			"or use a name that exists in app/: all.yaml, kustomization.yaml",
			replacing("web.yaml", "all.yaml"), writing("app/web.yaml", one)),
		"an ignored file": guided(logo, "add the line !logo.png", writing(".sourceignore", "!logo.png\n")),
		"a file in spec.ignore": guided(logo.With(fixture.Files{"cluster/source.yaml": ownSource}),
			"to the source's spec.ignore", replacing(`*.png\n`, `*.png\n!logo.png\n`)),
		"a path outside the source": guided(replaced(kustomized(one, ""), "all.yaml", "../../all.yaml"),
			"move it into the repository", replacing("../../", "")),
		"a directory for a file": guided(kustomized(one, "patches: [{path: patches}]").
			With(fixture.Files{"app/patches/web.yaml": web("a: c")}),
			"write the path of a file in it", replacing("path: patches", "path: patches/web.yaml")),
		"a base without a kustomization": guided(replaced(kustomized("", ""), "all.yaml", "base").
			With(fixture.Files{"app/base/web.yaml": one}), "add a kustomization.yaml there",
			writing("app/base/kustomization.yaml", "resources: [web.yaml]"), replacing("[base]", "[base/web.yaml]")),
		"a kustomization that lists itself": guided(replaced(kustomized(one, ""), "all.yaml", "all.yaml, ."),
			"remove this entry", replacing(", .]", "]")),
		"a base as a component": guided(kustomized(one, "components: [../extra]").
			With(fixture.Files{"extra/kustomization.yaml": labels}), "or give it kind: Component",
			writing("extra/kustomization.yaml", component+labels),
			replacing("all.yaml]\ncomponents: [", "all.yaml, ")),
		"a component as a base": guided(replaced(kustomized(one, ""), "all.yaml", "all.yaml, ../extra").
			With(fixture.Files{"extra/kustomization.yaml": component + labels}),
			"list it under components", replacing(", ../extra", "]\ncomponents: [../extra")),
		"a colon": guided(app(manifest("v1", "ConfigMap", "web", "data:\n  a: b: c"), ""),
			"needs quotes", replacing("b: c", "'b: c'")),
		"an alias": guided(app(web("a: b, c: *all"), ""), "define the anchor above its first use",
			replacing("*all", "'*all'"), replacing("a: b", "a: &all b")),
		"a tab": guided(app(manifest("v1", "ConfigMap", "web", "data:\n  a: b\n\tc: d"), ""),
			"indent with spaces", replacing("\t", "  ")),
		"Latin-1": guided(app(web("a: caf\xe9"), ""), "save the file as UTF-8", replacing("\xe9", "é")),
		"carriage returns": guided(
			app(strings.ReplaceAll(one+settings("a: b"), "\n", "\r"), ""), "with LF or CRLF", replacing("\r", "\n")),
		"a key twice": guided(kustomized(web("a: b, a: c"), ""), "remove one of them", replacing(", a: c", "")),
		"no kind": guided(replaced(kustomized(one, ""), "kind: ConfigMap", "# kind"),
			"add kind, or remove the file from resources", replacing("# kind", "kind: ConfigMap")),
		"a file that is not a manifest": guided(app(one, "").With(fixture.Files{"app/values.yaml": "size: 1\n"}),
			"add a kustomization.yaml that lists the manifests",
			writing("app/kustomization.yaml", "resources: [all.yaml]")),
		"an object twice": guided(replaced(kustomized(one, ""), "all.yaml", "all.yaml, again.yaml").
			With(fixture.Files{"app/again.yaml": web("a: c")}), "list one under patches",
			replacing(", again.yaml]", "]\npatches: [{path: again.yaml}]"), replacing(", again.yaml", "")),
	})
}

func TestHintsAboutKustomizations(t *testing.T) {
	one := web("a: b")
	base := func(fields string) fixture.Files {
		return app("", "").With(fixture.Files{
			"app/kustomization.yaml":  "resources: [../base]\n",
			"base/kustomization.yaml": "resources: [web.yaml]\n" + fields + "\n",
			"base/web.yaml":           one,
		})
	}
	patched := func(patch string) fixture.Files {
		return kustomized(one, "patches: [{target: {name: web}, patch: '"+patch+"'}]")
	}
	const variable = "vars: [{name: NAME, objref: {apiVersion: v1, kind: ConfigMap, name: web}}]\n"
	const charts = "helmCharts: [{name: web}]"
	const generator = "configMapGenerator: [{name: settings, literals: [a=b], namespace: "
	user := server("envFrom: [{configMapRef: {name: settings}}]", "")
	followEach(t, map[string]guide{
		"a misspelt field": guided(base("namePerfix: a-"), "did you mean namePrefix?", replacing("Perfix", "Prefix")),
		"a field out of place": guided(base("images:\n- name: web\nnewTag: v1"),
			"indent it under the field", replacing("newTag", "  newTag")),
		"a text for a list": guided(base("images: {name: web}"), "write images as a list",
			replacing("images: {name: web}", "images:\n- name: web")),
		"a number for a text": guided(base("images: [{name: web, newTag: 1.2}]"), "write newTag as a string",
			replacing("1.2", "'1.2'")),
		"a text for a map": guided(base("patches: [web.yaml]"), "write patches with named fields",
			replacing("patches: [web.yaml]", "patches: [{path: web.yaml}]")),
		"a patch below a missing field": guided(patched("- {op: add, path: /metadata/labels/a, value: b}"),
			"add what is missing first", replacing("labels/a, value: b", "labels, value: {a: b}")),
		"a patch that does not parse": guided(patched("[{op: remove, path: /data}]"), `each begin with "- op:"`,
			replacing("[{op: remove, path: /data}]", "- {op: remove, path: /data}")),
		"a JSON patch without a target": guided(kustomized(one, "patches: [{patch: '- {op: remove, path: /data}'}]"),
			"add a target", replacing("[{patch", "[{target: {kind: ConfigMap, name: web}, patch")),
		"a patch of nothing": guided(kustomized(one, "patches: [{path: patch.yaml}]").
			With(fixture.Files{"app/patch.yaml": fixture.ConfigMap("default", "site", "a: c")}),
			"give the patch the apiVersion, kind, name and namespace", replacing("site", "web"),
			replacing("patch.yaml", "patch.yaml, target: {name: web}")),
		"a replacement of a missing field": guided(kustomized(one,
			"replacements: [{source: {name: web}, targets: [{select: {name: web}, fieldPaths: [data.c]}]}]"),
			"set options.create: true", replacing("[data.c]", "[data.c], options: {create: true}")),
		"a var of nothing": guided(kustomized(one, strings.Replace(variable, "web", "site", 1)),
			"make objref name an object", replacing("site", "web")),
		"a var in an unknown field": guided(kustomized(web("a: $(NAME)"), variable),
			"add a varReference for kind ConfigMap and path data/a", together(
				adding("app/kustomization.yaml", "configurations: [refs.yaml]"),
				writing("app/refs.yaml", "varReference: [{kind: ConfigMap, path: data/a}]"))),
		"helmCharts": guided(kustomized(one, charts), "replace helmCharts with a HelmRelease", replacing(charts, "")),
		"nothing to merge into": guided(kustomized(one, generator+"default, behavior: merge}]"),
			"remove behavior", replacing(", behavior: merge", "")),
		"a generator twice": guided(base(generator+"default}]"), "set behavior: merge",
			replacing("[c=d]", "[c=d], behavior: merge")).
			with(adding("app/kustomization.yaml", strings.Replace(generator, "a=b", "c=d", 1)+"default}]")),
		"a literal without a value": guided(
			kustomized(one, "secretGenerator: [{name: login, namespace: default, literals: [user]}]"),
			"as KEY=VALUE", replacing("[user]", "[user=me]")),
		"a generator in another namespace": guided(kustomized(user, generator+"kube-public}]"),
			"generate it in the namespace of the object that uses it", replacing("kube-public", "default")),
		"a renamed Namespace": guided(app(unscoped("v1", "Namespace", "team", ""), "targetNamespace: shop"),
			"without targetNamespace, or name it shop", replacing("team", "shop"),
			replacing("targetNamespace: shop", "")),
		"two owners": guided(app(one, "").
			With(fixture.Files{"cluster/second.yaml": fixture.Kustomization("second", "./app", "")}),
			"remove it from all but one", deleting("cluster/second.yaml")),
	})
}

func TestHintsAboutGeneratedNames(t *testing.T) {
	const generator = "configMapGenerator: [{name: settings, namespace: default, literals: [a=b]}]\n"
	ambiguous := kustomized(server("envFrom: [{configMapRef: {name: settings}}]", ""), "").With(fixture.Files{
		"app/kustomization.yaml": "resources: [all.yaml, ../a, ../b]\n",
		"a/kustomization.yaml":   "namePrefix: a-\n" + generator,
		"b/kustomization.yaml":   "namePrefix: b-\n" + generator,
	})
	followEach(t, map[string]guide{
		"two generators": guided(ambiguous, "such as a-settings", replacing("{name: settings}", "{name: a-settings}")),
	})
}
