package kustomize

import (
	"fmt"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"pgregory.net/rapid"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/objecttest"
)

func TestPatchesThatABuildEscapesChangeNothing(t *testing.T) {
	const local = "config.kubernetes.io/local-config"
	onThing := func(field, patch string) string {
		return fmt.Sprintf("%s: [{target: {kind: Thing, name: b}, patch: %q}]\n", field, patch)
	}
	const rekind = `[{"op": "replace", "path": "/kind", "value": "Other"}]`
	const twin = `[{"op": "replace", "path": "/kind", "value": "Other"}, {"op": "replace", "path": "/metadata/name", ` +
		`"value": "c"}]`
	edits := []string{
		"", "", "namespace: web\nnamePrefix: p-\n", "configMapGenerator: [{name: c, literals: [a=b]}]\n",
		onThing("patches", rekind), onThing("patchesJson6902", rekind), onThing("patches", twin),
		onThing("patches", "{kind: A, metadata: {name: a}, $patch: delete}"),
		onThing("patches", "{kind: A, metadata: {name: a, annotations: {"+local+": 'true'}}}"),
		"replacements: [{source: {kind: Other, fieldPath: kind}, " +
			"targets: [{select: {kind: Thing}, fieldPaths: [kind]}]}]\n",
		"labels: [{pairs: {a: b}, fields: [{path: spec, create: true}]}]\n",
	}
	escaped := 0
	objecttest.Check(t, 600, func(t *rapid.T) {
		files := inMemory(map[string]string{
			"base/all.yaml": "apiVersion: a/v1\nkind: Other\nmetadata: {name: c}\n---\n" +
				"apiVersion: a/v1\nkind: Thing\nmetadata: {name: b" +
				objecttest.Pick(t, "", "", ", annotations: {"+local+": 'true'}") + "}\n",
			"base/kustomization.yaml": "resources: [all.yaml]\n" + objecttest.Pick(t, edits...),
			"kustomization.yaml":      "resources: [base]\n" + objecttest.Pick(t, edits...),
		})
		patches := []fluxkustomize.Patch{{
			Patch: objecttest.Pick(t, "{kind: A, metadata: {name: a, annotations: {"+local+": 'false'}}, spec: {a: b}}",
				"{kind: A, metadata: {name: a}, spec: {a: b}}", "{kind: A}", "[", ""),
			Target: objecttest.Pick(t, nil, &fluxkustomize.Selector{}, &fluxkustomize.Selector{Kind: "Thing"},
				&fluxkustomize.Selector{Kind: "Th.*|Pod"}, &fluxkustomize.Selector{Kind: "ConfigMap"},
				&fluxkustomize.Selector{Kind: "Pod", LabelSelector: "("}, &fluxkustomize.Selector{Group: "b"},
				&fluxkustomize.Selector{Kind: "Pod", Namespace: "("}),
		}}
		plain, err := Build(Input{Tree: files, Dir: ".", Spec: &kustomizev1.KustomizationSpec{}})
		if err != nil || !plain.Kinds.AreUntouchedBy(patches, NewPatches(limit.Default()), limit.Default()) {
			return
		}
		escaped++
		patched, err := Build(Input{Tree: files, Dir: ".", Spec: &kustomizev1.KustomizationSpec{Patches: patches}})
		if err != nil {
			t.Fatal(err)
		}
		got, _ := plain.Resources.AsYaml()
		if want, _ := patched.Resources.AsYaml(); string(got) != string(want) {
			t.Fatalf("without the patches:\n%s\nwith them:\n%s", got, want)
		}
	})
	if escaped < 10 {
		t.Errorf("only %d builds escape their patches", escaped)
	}
}
