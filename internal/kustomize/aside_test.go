package kustomize

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/preflux/preflux/internal/objecttest"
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
		build := func(schemasAside bool) (objects []map[string]any, failure string) {
			out, err := Build(Input{Tree: files, Dir: ".", SchemasAside: schemasAside})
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
	})
	if setAside < 15 {
		t.Errorf("only %d schemas were set aside", setAside)
	}
}
