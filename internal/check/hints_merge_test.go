package check_test

import (
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// annotatingData is a change, merged first, that annotates the object named data.
func annotatingData(annotation string) action {
	return mergingFirst("metadata: {name: data,", "metadata: {annotations: {"+annotation+"}, name: data,")
}

func TestHintsAboutLosingData(t *testing.T) {
	const noPruning = "kustomize.toolkit.fluxcd.io/prune: disabled"
	const keep = "helm.sh/resource-policy: keep"
	data, one := claim("slow", "1Gi"), web("a: b")
	inDatabase := withDatabase("", "# more").With(fixture.Files{"database/data.yaml": data})
	followEach(t, map[string]guide{
		"a claim is pruned": guided(app(one, ""), "annotates it with "+noPruning, annotatingData(noPruning)).
			with(basedOn(app(data+one, ""))),
		"a Kustomization is pruned": guided(app(one, ""), "sets suspend: true on it",
			mergingFirst("# more", "suspend: true")).with(basedOn(inDatabase)),
		"force": guided(app(claim("fast", "1Gi"), "force: true"), "keep the field as it was",
			replacing("fast", "slow")).with(basedOn(app(data, "force: true"))),
		"a renamed release": guided(released(data, "releaseName: site"), keep, annotatingData(keep)).
			with(basedOn(released(data, ""))),
		"a claim moves": guided(withDatabase("", "").With(fixture.Files{"app/data.yaml": data}),
			"annotates the objects that move", annotatingData(noPruning), mergingFirst("prune: true",
				"prune: false")).
			with(basedOn(inDatabase)),
	})
}

func TestHintsAboutUpdates(t *testing.T) {
	const force = "kustomize.toolkit.fluxcd.io/force: enabled"
	class := unscoped("storage.k8s.io/v1", "StorageClass", "slow", "provisioner: example.com/disk")
	expanding := class + "allowVolumeExpansion: true\n"
	frozen := func(data string) fixture.Files { return app(web(data)+"immutable: true\n", "") }
	secondVersion := strings.Replace(poolCRD, "- name: v1", "- name: v2", 1)
	const firstVersion = "  - {name: v1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}\n"
	const preserving = "upgrade: {preserveValues: true}\n  "
	sized := web("size: '{{ .Values.size }}'")
	followEach(t, map[string]guide{
		"an immutable field": guided(frozen("a: c"), "if the object holds no data, annotate it with "+force,
			replacing("a: c", "a: b"), replacing("{name: web", "{annotations: {"+force+"}, name: web")).
			with(basedOn(frozen("a: b"))),
		"an immutable field of a claim": guided(app(claim("fast", "1Gi"), ""), "force would delete the data",
			replacing("fast", "slow"),
			writing("app/all.yaml", claim("slow", "1Gi")+strings.Replace(claim("fast", "1Gi"), "data,", "new,", 1))).
			with(basedOn(app(claim("slow", "1Gi"), ""))),
		"a class that does not expand": guided(app(claim("slow", "2Gi")+class, ""), "set allowVolumeExpansion: true",
			replacing(class, expanding)).with(basedOn(app(claim("slow", "1Gi")+class, ""))),
		"a class in the cluster": guided(app(claim("slow", "2Gi"), ""), "kubectl get -o json storageclasses",
			supplying(expanding)).with(basedOn(app(claim("slow", "1Gi"), ""))),
		"a static volume": guided(app(claim("''", "2Gi"), ""), "keep the size", replacing("2Gi", "1Gi")).
			with(basedOn(app(claim("''", "1Gi"), ""))),
		"a stored version": guided(app(secondVersion, ""), "keep that version with served: false",
			adding("app/all.yaml", firstVersion)).with(basedOn(app(poolCRD, ""))),
		"a default in the way": guided(
			app(strings.Replace(server("", ""), "spec: {", "spec: {strategy: {type: Recreate}, ", 1), ""),
			"first merge a change that sets spec.strategy.rollingUpdate in full",
			basedOn(app(strings.Replace(server("", ""), "spec: {",
				"spec: {strategy: {rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}, ", 1), ""))).
			with(basedOn(app(server("", ""), ""))),
		"preserved values": guided(released(sized, preserving+"values: {size: a}"), "remove upgrade.preserveValues",
			replacing(preserving, "")).with(basedOn(released(sized, ""))),
		"a namespace in use": guided(app(fixture.ConfigMap("shop", "web", ""), ""),
			"also remove the objects that use it",
			adding("app/all.yaml", unscoped("v1", "Namespace", "shop",
				""))).with(basedOn(app(fixture.ConfigMap("shop", "web", "")+
			unscoped("v1", "Namespace", "shop", ""), ""))),
	})
}

func TestHintsAboutChangesThatAreNotApplied(t *testing.T) {
	const once = "annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}, "
	const ignoring = "ignore: [{paths: [/data/a]}]"
	marked := func(data string) fixture.Files {
		return replaced(app(web(data), ""), "{name: web", "{"+once+"name: web")
	}
	withCRD := func(crd, version string) fixture.Files {
		return replaced(released(web("a: b"), "# more"), "1.0.0", version).With(fixture.Files{"chart/crds/a.yaml": crd})
	}
	followEach(t, map[string]guide{
		"the same chart version": guided(released(web("a: c"), ""), "raise the version in Chart.yaml",
			replacing("1.0.0", "1.0.1"), replacing("./chart,", "./chart, reconcileStrategy: Revision,")).
			with(basedOn(released(web("a: b"), ""))),
		"a chart's CRD": guided(withCRD(strings.Replace(poolCRD, "integer", "number", 1), "1.0.1"),
			"set upgrade.crds: CreateReplace", replacing("# more", "upgrade: {crds: CreateReplace}")).
			with(basedOn(withCRD(poolCRD, "1.0.0"))),
		"an ignored field": guided(app(web("a: c"), ignoring), "remove them from spec.ignore", replacing(ignoring, "")).
			with(basedOn(app(web("a: b"), ignoring))),
		"IfNotPresent": guided(marked("a: c"), "remove kustomize.toolkit.fluxcd.io/ssa: IfNotPresent",
			replacing(once, "")).with(basedOn(marked("a: b"))),
	})
}

func TestHintsAboutTheOrderOfAMerge(t *testing.T) {
	const uninstalling = "upgrade: {remediation: {retries: 1, strategy: uninstall}}\n  values: {a: "
	frozen := claim("slow", "1Gi") + web("a: '{{ .Values.a }}'") + "immutable: true\n"
	data, one := claim("slow", "1Gi"), web("a: b")
	before := app(one, "").With(fixture.Files{"app/data.yaml": data})
	moved := replaced(app(one, ""), "./app", "./site").With(fixture.Files{"site/all.yaml": one + data})
	// A rollback keeps the data, and leaves the refused update to be put right.
	rollingBack := together(replacing("uninstall", "rollback"), func(s *scene) { s.leaves = "[immutable]" })
	followEach(t, map[string]guide{
		"remediation": guided(released(frozen, uninstalling+"c}"), "set upgrade.remediation.strategy: rollback",
			rollingBack, annotatingData("helm.sh/resource-policy: keep")).
			with(basedOn(released(frozen, uninstalling+"b}"))),
		"an old spec": guided(moved, "remove the files that it no longer reads in a later one",
			writing("app/data.yaml", data), basedOn(moved.With(fixture.Files{"app/data.yaml": data}))).
			with(basedOn(before)),
	})
}

func TestHintsAboutRecreatingAnObject(t *testing.T) {
	database := func(service string) string {
		return strings.NewReplacer("Deployment", "StatefulSet", "spec: {selector", "spec: {serviceName: "+service+
			", selector").Replace(server("", ""))
	}
	frozen := settings("a: '{{ .Values.a }}'") + "{{ if not .Values.gone }}\n" + web("a: '{{ .Values.a }}'") +
		"immutable: true\n{{ end }}"
	const force = "fluxcd.controlplane.io/force: enabled"
	set := func(data string) fixture.Files {
		return fixture.Files{"cluster/set.yaml": manifest("fluxcd.controlplane.io/v1", "ResourceSet", "set",
			"spec: {resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: default}, "+
				"immutable: true, data: {"+data+"}}]}")}
	}
	followEach(t, map[string]guide{
		// What has been deleted by hand is as if the base had never had it.
		"a StatefulSet": guided(app(database("new"), ""), "kubectl delete --cascade=orphan",
			replacing("serviceName: new", "serviceName: old"), basedOn(app("", ""))).
			with(basedOn(app(database("old"), ""))),
		"an object of a release": guided(released(frozen, "values: {a: c}"), "so that Helm creates it again",
			replacing("{a: c}", "{a: b}"), basedOn(released(frozen, "values: {a: b, gone: true}"))).
			with(basedOn(released(frozen, "values: {a: b}"))),
		"an object of a ResourceSet": guided(set("a: c"), "annotate it with "+force,
			replacing("{name: web", "{annotations: {"+force+"}, name: web")).
			with(basedOn(set("a: b")), apiVersions("fluxcd.controlplane.io/v1")),
	})
}
