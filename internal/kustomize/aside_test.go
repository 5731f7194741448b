package kustomize

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/preflux/preflux/internal/objecttest"
	"github.com/preflux/preflux/internal/tree"
)

func TestSchemasSetAsideMatchAWholeBuild(t *testing.T) {
	const schema = "spec.versions.0.schema.openAPIV3Schema"
	copying := func(field string) string {
		return "replacements: [{source: {kind: CustomResourceDefinition, fieldPath: " + field + "}, " +
			"targets: [{select: {kind: Pod}, fieldPaths: [spec.copy], options: {create: true}}]}]\n"
	}
	setAside := 0
	objecttest.Check(t, 300, func(t *rapid.T) {
		crd := "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: a.test\n" +
			"spec:\n  versions:\n  - name: v1\n    schema:\n      openAPIV3Schema:\n        title: " +
			strings.Repeat("x", 2048) + "\n" + objecttest.YAML(t, "        ", 0)
		files := inMemory(map[string]string{
			"all.yaml": crd + objecttest.Pick(t, "", "    served: yes\n") + "---\n" + pod("a"),
			"kustomization.yaml": "resources: [all.yaml]\n" + objecttest.Pick(t,
				"", "namespace: web\nnamePrefix: p-\ncommonLabels: {a: b}\nimages: [{name: app, newTag: '1'}]\n",
				"patches: [{target: {kind: Pod}, patch: '[{op: add, path: /spec/a, value: 1}]'}]\n",
				"patches: [{target: {name: a.test}, patch: '{kind: A, metadata: {name: a, labels: {a: b}}}'}]\n",
				"configMapGenerator: [{name: c, files: [all.yaml]}]\n",
				"labels: [{pairs: {a: b}, fields: [{path: spec/versions/schema/openAPIV3Schema}]}]\n",
				copying("spec"), copying(schema), copying(schema+".title")),
		})
		setAside += compareWithWholeBuild(t, files)
	})
	if setAside < 15 {
		t.Errorf("only %d schemas were set aside", setAside)
	}
}

// compareWithWholeBuild returns how many blocks were set aside.
func compareWithWholeBuild(t rapid.TB, files tree.Tree) (setAside int) {
	build := func(blocksAside bool) (objects []map[string]any, failure string) {
		out, err := Build(Input{Tree: files, Dir: ".", BlocksAside: blocksAside})
		if err != nil {
			return nil, err.Error()
		}
		setAside += len(out.aside)
		for _, r := range out.Resources.Resources() {
			fields, _ := out.Fields(r)
			objects = append(objects, fields)
		}
		return objects, ""
	}
	want, wantFailure := build(false)
	got, failure := build(true)
	if diff := cmp.Diff(want, got); diff != "" || failure != wantFailure {
		t.Fatalf("got %q, want %q; -whole +aside:\n%s", failure, wantFailure, diff)
	}
	return setAside
}

func TestDataSetAsideMatchesAWholeBuild(t *testing.T) {
	const hashed = "  annotations: {internal.config.kubernetes.io/needsHashSuffix: enabled}\n"
	replacing := func(source, target string) string {
		return "replacements: [{source: " + source + ", targets: [" + target + "]}]\n"
	}
	setAside := 0
	objecttest.Check(t, 40, func(t *rapid.T) {
		configMap := "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n" +
			objecttest.Pick(t, "", "", "", hashed) +
			"data:\n" + each(fewestLinesOfData, "  key#: a\n") +
			objecttest.Pick(t, "", "", "  containers: [{image: app}]\n", objecttest.YAML(t, "  ", 0))
		setAside += compareWithWholeBuild(t, inMemory(map[string]string{
			"all.yaml": configMap + "---\n" + pod("a"),
			"kustomization.yaml": "resources: [all.yaml]\n" + objecttest.Pick(t,
				"", "namespace: web\nnamePrefix: p-\nimages: [{name: app, newTag: '1'}]\n",
				"patches: [{patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {key0: b}}'}]\n",
				"configMapGenerator: [{name: c, behavior: merge, literals: [a=b]}]\n",
				"configMapGenerator: [{name: c, behavior: replace, literals: [a=b]}]\n",
				"labels: [{pairs: {a: b}, fields: [{path: data}]}]\n",
				replacing("{kind: ConfigMap, fieldPath: data.key0}", "{select: {kind: Pod}}"),
				replacing("{kind: Pod}", "{select: {kind: ConfigMap}, fieldPaths: [data.b], options: {create: true}}")),
		}))
	})
	if setAside < 3 {
		t.Errorf("only %d ConfigMaps had their data set aside", setAside)
	}
}

func TestStepsThatReadABlockGetItWhole(t *testing.T) {
	const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n"
	const crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: c\n"
	const vars = "configurations: [fields.yaml]\nvars: [{name: V, objref: {apiVersion: v1, kind: Pod, name: a}}]\n"
	const hash = "commonAnnotations: {internal.config.kubernetes.io/needsHashSuffix: enabled}\n"
	data := configMap + "data:\n  gone: null\n  host: $(V)\n" + each(fewestLinesOfData, "  key#: a\n")
	schema := crd + "spec:\n  versions:\n  - schema:\n      openAPIV3Schema:\n        gone: null\n" +
		"        host: $(V)\n" + each(300, "        key#: a\n")
	for name, c := range map[string]struct{ resource, patch, more string }{
		"a var in data":     {data, "", vars},
		"a var in a schema": {schema, "", vars},
		"data in a patch":   {configMap, data, "patches: [{path: patch.yaml}]\n"},
		"a schema in one":   {crd, schema, "patches: [{path: patch.yaml}]\n"},
		"a hash":            {data, "", hash},
	} {
		t.Run(name, func(t *testing.T) {
			compareWithWholeBuild(t, inMemory(map[string]string{
				"kustomization.yaml":       "resources: [first.yaml, later]\n",
				"first.yaml":               strings.Replace(data, "name: c", "name: first", 1),
				"later/kustomization.yaml": "resources: [all.yaml]\n" + c.more,
				"later/all.yaml":           c.resource + "---\n" + pod("a"), "later/patch.yaml": c.patch,
				"later/fields.yaml": "varReference: [{path: data}, {path: spec/versions/schema/openAPIV3Schema}]\n",
			}))
		})
	}
}
