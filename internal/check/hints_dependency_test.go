package check_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// withDatabase returns two Kustomizations, app and database, each with a line of its spec.
func withDatabase(ofApp, ofDatabase string) fixture.Files {
	return app(web("a: b"), ofApp).With(fixture.Files{
		"cluster/database.yaml": fixture.Kustomization("database", "./database", ofDatabase),
		"database/all.yaml":     fixture.ConfigMap("default", "database", ""),
	})
}

// fluxInstance returns one that has some fields of its spec.
func fluxInstance(spec string) fixture.Files {
	return fixture.Files{"cluster/flux.yaml": inFlux("fluxcd.controlplane.io/v1", "FluxInstance", "flux",
		"spec: {distribution: {version: 2.9.x, registry: example.com/flux}, "+spec+"}")}
}

// withArgument returns a FluxInstance that gives kustomize-controller an argument.
func withArgument(argument string) fixture.Files {
	return fluxInstance("kustomize: {patches: [{target: {kind: Deployment, name: kustomize-controller}, patch: " +
		"'- {op: add, path: /spec/template/spec/containers/0/args/-, value: \"" + argument + "\"}'}]}")
}

func TestHintsAboutDependencies(t *testing.T) {
	const onDatabase, onApp = "dependsOn: [{name: database}]", "dependsOn: [{name: app}]"
	const health = "healthChecks: [{apiVersion: v1, kind: ConfigMap, namespace: default, name: gone}]"
	const expression = "{apiVersion: v1, kind: ConfigMap, current: 'true'}"
	ready := func(expression string) fixture.Files {
		return withDatabase(`dependsOn: [{name: database, readyExpr: "`+expression+`"}]`, "")
	}
	followEach(t, map[string]guide{
		"a missing dependency": guided(withDatabase("dependsOn: [{name: cache}]", ""), "add it to the repository",
			replacing("name: database, namespace: flux", "name: cache, namespace: flux"),
			replacing("dependsOn: [{name: cache}]", "")),
		"a misspelt dependency": guided(withDatabase("dependsOn: [{name: databse}]", ""), "did you mean database?",
			replacing("databse", "database")),
		"another namespace": guided(withDatabase("dependsOn: [{name: database, namespace: db}]", ""),
			"set namespace: flux-system in the reference", replacing("namespace: db", "namespace: flux-system")),
		"another kind": guided(released(web("a: b"), "dependsOn: [{name: database, namespace: flux-system}]").
			With(fixture.Files{"cluster/db.yaml": fixture.Kustomization("database", "./db", ""), "db/a.yaml": ""}),
			"can depend only on another HelmRelease",
			replacing("dependsOn: [{name: database, namespace: flux-system}]", "")),
		"a cycle": guided(withDatabase(onDatabase, onApp), "or another one in the cycle",
			replacing(onApp, ""), replacing(onDatabase, "")),
		"a suspended dependency": guided(withDatabase(onDatabase, "suspend: true"),
			"remove suspend: true from Kustomization/flux-system/database",
			replacing("suspend: true", ""), replacing(onDatabase, "")),
		"readyExpr does not compile": guided(ready("dep.spec.prune = true"), "returns a boolean",
			replacing(" = ", " == ")),
		"readyExpr fails": guided(ready("!dep.spec.suspend"), "test for it with has()",
			replacing("!dep.spec.suspend", "!has(dep.spec.suspend)")),
		"readyExpr is false": guided(ready("dep.spec.path == self.spec.path"), "change the expression",
			replacing(" == ", " != ")),
		"a health check of nothing": guided(withDatabase(health, ""), "or remove this entry of healthChecks",
			replacing(health, ""), adding("app/all.yaml", fixture.ConfigMap("default", "gone", ""))).with(closedWorld),
		"a health check in another namespace": guided(
			replaced(withDatabase(health, ""), "default, name: gone", "kube-system, name: web"),
			"set namespace: default in the reference", replacing("kube-system", "default")).with(closedWorld),
		"a health check of another kind": guided(replaced(withDatabase(health, ""),
			"v1, kind: ConfigMap, namespace: default, name: gone",
			"helm.toolkit.fluxcd.io/v2, kind: HelmRelease, namespace: flux-system, name: database"),
			"did you mean kind: Kustomization?",
			replacing("helm.toolkit.fluxcd.io/v2, kind: HelmRelease",
				"kustomize.toolkit.fluxcd.io/v1, kind: Kustomization")).with(closedWorld),
		"two expressions for a kind": guided(
			withDatabase("wait: true\n  healthCheckExprs: ["+expression+", "+expression+"]", ""),
			"keep one entry", replacing(", "+expression, "")),
		"an expression that does not compile": guided(
			replaced(withDatabase("wait: true\n  healthCheckExprs: ["+expression+"]", ""), "'true'", `"a ="`),
			"such as status.phase == 'Ready'", replacing("a =", "status.phase == 'Ready'")),
	})
}

func TestHintsAboutMissingObjects(t *testing.T) {
	from := func(kind string) fixture.Files {
		return app(web("a: b"), "postBuild: {substituteFrom: [{kind: "+kind+", name: settings}]}")
	}
	variables := inFlux("v1", "ConfigMap", "settings", "data: {A: b}")
	id := object.ID{Kind: "ConfigMap", Namespace: "flux-system", Name: "settings"}
	listing := fixture.Files{"cluster/kustomization.yaml": "resources: [app.yaml]\n"}
	const generator = "configMapGenerator: [{name: settings, namespace: flux-system, literals: [A=b]}]\n"
	followEach(t, map[string]guide{
		"not in Git": guided(from("ConfigMap"), "list it under external",
			writing("cluster/settings.yaml", variables), external(id), supplying(variables)),
		"another kind": guided(from("Secret").With(fixture.Files{"cluster/settings.yaml": variables}),
			"did you mean kind: ConfigMap?", replacing("kind: Secret", "kind: ConfigMap")),
		"another namespace": guided(from("ConfigMap").With(fixture.Files{"cluster/a.yaml": settings("A: b")}),
			"create a copy there", writing("cluster/settings.yaml", variables)),
		"not listed": guided(from("ConfigMap").With(listing).With(fixture.Files{
			"cluster/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n" +
				"  namespace: flux-system\n",
		}), "add settings.yaml to the resources of cluster/kustomization.yaml",
			replacing("[app.yaml]", "[app.yaml, settings.yaml]")),
		"a hash": guided(from("ConfigMap").With(replaced(listing, "\n", "\n"+generator)),
			"set disableNameSuffixHash: true", replacing("[A=b]", "[A=b], options: {disableNameSuffixHash: true}"),
			together(adding("cluster/kustomization.yaml", "configurations: [refs.yaml]"), writing("cluster/refs.yaml",
				"nameReference: [{kind: ConfigMap, fieldSpecs: "+
					"[{kind: Kustomization, path: spec/postBuild/substituteFrom/name}]}]"))),
		"applied by the unit that needs it": guided(from("ConfigMap").With(fixture.Files{"app/vars.yaml": variables}),
			"move it to a Kustomization that is reconciled earlier", external(id),
			together(deleting("app/vars.yaml"), writing("cluster/vars.yaml", variables))),
		"removed by the change": guided(from("ConfigMap"), "keep it, or remove the reference too",
			writing("cluster/settings.yaml", variables), replacing("postBuild", "# postBuild")).
			with(basedOn(from("ConfigMap").With(fixture.Files{"cluster/settings.yaml": variables}))),
	})
}

func TestHintsAboutControllers(t *testing.T) {
	operator := apiVersions("fluxcd.controlplane.io/v1")
	elsewhere := replaced(app(web("a: b"), ""), "app, namespace: flux-system", "app, namespace: default")
	elsewhere = replaced(elsewhere, "name: flux-system}", "name: flux-system, namespace: flux-system}")
	followEach(t, map[string]guide{
		"not installed": guided(released(web("a: b"), "").
			With(fluxInstance("components: [source-controller, kustomize-controller]")),
			"add helm-controller to spec.components", replacing("components: [", "components: [helm-controller, ")).
			with(operator),
		"one namespace": guided(elsewhere.With(withArgument("--watch-all-namespaces=false")),
			"move it to the namespace flux-system", replacing("app, namespace: default",
				"app, namespace: flux-system")).
			with(operator),
		"a shard": guided(app(web("a: b"), "").With(withArgument("--watch-label-selector=shard=a")),
			"give it labels that match shard=a", replacing("{name: app,", "{labels: {shard: a}, name: app,")).
			with(operator),
		"a patch that does not fit": guided(fluxInstance(
			"sync: {kind: GitRepository, url: 'https://git.test/own', ref: refs/heads/main, path: cluster}, "+
				"kustomize: {patches: [{target: {kind: GitRepository}, patch: '- {op: add, path: /spek/timeout, "+
				"value: 1m}'}]}"),
			"fits Flux's own manifests", replacing("spek", "spec")).with(operator),
		"a path that no Deployment has": guided(replaced(withArgument("--concurrent=8"), "containers", "container"),
			"fits Flux's own manifests", replacing("container/", "containers/")).with(operator),
	})
}

func TestAPatchThatMayFitTheControllersIsAnAssumption(t *testing.T) {
	s := &scene{t: t, files: replaced(withArgument("a"), "0/args", "0/command")}
	apiVersions("fluxcd.controlplane.io/v1")(s)
	verdict := s.verdicts()[0]
	isStated := slices.ContainsFunc(verdict.Assumptions, func(a check.Assumption) bool {
		return strings.HasPrefix(a.Message, "spec.kustomize.patches[0] of FluxInstance/flux-system/flux fits")
	})
	if !isStated || len(verdict.Findings) > 0 {
		t.Errorf("the assumption is stated: %t, and the findings are %q", isStated, linesOf(verdict))
	}
}

func TestHintsAboutResourceSets(t *testing.T) {
	operator := apiVersions("fluxcd.controlplane.io/v1")
	set := func(spec string) fixture.Files {
		return fixture.Files{
			"cluster/set.yaml": manifest("fluxcd.controlplane.io/v1", "ResourceSet", "set", "spec: {"+spec+"}"),
		}
	}
	const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: default}"
	const dependency = "resources: [" + configMap +
		"}], dependsOn: [{apiVersion: v1, kind: ConfigMap, name: settings, namespace: default"
	const copied = "{apiVersion: v1, kind: ConfigMap, metadata: {name: copy, namespace: default, " +
		"annotations: {fluxcd.controlplane.io/copyFrom: default/web}}}"
	provider := manifest("fluxcd.controlplane.io/v1", "ResourceSetInputProvider", "pulls",
		"spec: {type: GitHubPullRequest, url: 'https://git.test/a/b'}")
	followEach(t, map[string]guide{
		"a number": guided(set("inputs: [{a: '1'}], resources: ["+configMap+", data: {a: << inputs.a >>}}]"),
			"pipe it through quote", replacing("inputs.a", "inputs.a | quote")).with(operator),
		"a dependency outside Git": guided(set(dependency+"}]"), "pass its manifest with --supply",
			supplying(settings("a: b"))).with(operator),
		"readyExpr does not compile": guided(set(dependency+`, ready: true, readyExpr: "data.a = 'b'"}]`),
			"over the dependency's fields", replacing(" = ", " == ")).with(operator, supplying(settings("a: b"))),
		"a copy of its own object": guided(set("resources: ["+configMap+"}, "+copied+"]"),
			"that is reconciled earlier",
			together(replacing(configMap+"}, ", ""), writing("cluster/web.yaml", web("a: b")))).
			with(operator, closedWorld),
		"inputs from the cluster": guided(
			set("inputsFrom: [{kind: ResourceSetInputProvider, name: pulls}], resources: ["+configMap+"}]").
				With(fixture.Files{"cluster/provider.yaml": provider}),
			"including status.exportedInputs", supplying(provider+"status: {exportedInputs: [{id: '1'}]}")).
			with(operator),
	})
}

func TestHintsAboutWhatAControllerMayRead(t *testing.T) {
	operator := apiVersions("fluxcd.controlplane.io/v1")
	content := fixture.Files{"app/all.yaml": web("a: b")}
	source := otherSource("GitRepository", "url: 'https://git.test/other'")
	tenant := strings.NewReplacer("app, namespace: flux-system", "app, namespace: default",
		"name: flux-system}", "name: other, namespace: flux-system}").Replace(fixture.Kustomization("app", "./app", ""))
	inBoth := passing(func(job *engine.Job) {
		job.Sources = map[object.ID]tree.Tree{
			{Kind: "GitRepository", Namespace: "flux-system", Name: "other"}: content.Tree(),
			{Kind: "GitRepository", Namespace: "default", Name: "other"}:     content.Tree(),
		}
	})
	const own = "{alias: own, kind: GitRepository, name: flux-system}"
	generated := func(sources string) fixture.Files {
		return replaced(app(web("a: b"), ""), "GitRepository, name: flux-system", "ExternalArtifact, name: made").
			With(fixture.Files{"cluster/generator.yaml": inFlux("source.extensions.fluxcd.io/v1beta1",
				"ArtifactGenerator", "made", "spec: {sources: ["+sources+"], "+
					"artifacts: [{name: made, copy: [{from: '@own/app/**', to: '@artifact/app/'}]}]}")})
	}
	gated := replaced(withArgument("--feature-gates=ExternalArtifact=false"), "kustomize: {",
		"components: [source-controller, kustomize-controller, source-watcher], kustomize: {")
	followEach(t, map[string]guide{
		"another namespace": guided(
			withArgument("--no-cross-namespace-refs=true").With(fixture.Files{"cluster/app.yaml": source + tenant}),
			"create a copy of the source in the namespace default",
			together(replacing("GitRepository, name: other, namespace: flux-system", "GitRepository, name: other"),
				writing("cluster/copy.yaml", strings.Replace(source, "flux-system", "default", 1)))).
			with(operator, inBoth),
		"a feature gate": guided(generated(own).With(gated),
			"--feature-gates=ExternalArtifact=true",
			replacing("ExternalArtifact=false", "ExternalArtifact=true")).with(operator),
		"an alias twice": guided(generated(own+", "+own), "give each source an alias of its own",
			replacing("}, {alias: own", "}, {alias: again")),
		"the revision of no source": guided(replaced(generated(own), "made, copy", "made, revision: '@onw', copy"),
			"the only alias is own", replacing("@onw", "@own")),
		"an alias that no source has": guided(replaced(generated(own), "@own", "@onw"), "the only alias is own",
			replacing("@onw", "@own")),
	})
}
