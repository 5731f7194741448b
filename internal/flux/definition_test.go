package flux_test

import (
	"reflect"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"pgregory.net/rapid"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/objecttest"
	"github.com/preflux/preflux/object"
)

// everyShape has a field of each shape that Flux's types have.
const everyShape = `{apiVersion: a/v1, kind: K, metadata: {name: web, labels: {a: b}, creationTimestamp: null}, spec: {
  interval: 5m, timeout: 1h, prune: true, Path: other, path: ./apps, maxHistory: 3, url: "oci://a/b",
  dependsOn: [{name: a}], patches: [{patch: "a: b", target: {kind: K}}], postBuild: {substitute: {A: b}},
  values: {a: [1, 2.5, null]}, chart: {spec: {chart: c, version: "1", ref: {tag: t}, sourceRef: {kind: K, name: m}}},
  install: {remediation: {retries: -1}, serverSideApply: false}, healthCheckExprs: [{kind: K, current: "true"}],
  ref: {branch: main}, include: [{repository: {name: r}}], ignore: "*.md", kubeConfig: {secretRef: {name: s}}},
  status: {observedGeneration: 1}}`

func decodesAsKubernetes[T any](t *rapid.T, manifest *object.Object) {
	want := new(T)
	if manifest.Decode(want) != nil {
		return
	}
	if got := flux.Decode[T](manifest); !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", manifest.JSON(), got, want)
	}
}

func TestDecodeGivesWhatKubernetesDoes(t *testing.T) {
	example := parse(t, everyShape)
	var fields []object.Path
	object.Leaves(example.Fields(), func(at object.Path, _ any) {
		for depth := range at {
			fields = append(fields, at[:depth+1].Child())
		}
	})
	objecttest.Check(t, 2000, func(t *rapid.T) {
		changed := example.Fields()
		value := objecttest.Pick[any](t, nil, []any{}, map[string]any{}, []any{nil}, 2.0, objecttest.Value(t, 2))
		object.Set(changed, objecttest.Pick(t, fields...), value)
		manifest, err := object.New(changed)
		if err != nil {
			t.Skip(err)
		}
		decodesAsKubernetes[kustomizev1.Kustomization](t, manifest)
		decodesAsKubernetes[helmv2.HelmRelease](t, manifest)
		decodesAsKubernetes[sourcev1.GitRepository](t, manifest)
		decodesAsKubernetes[sourcev1.OCIRepository](t, manifest)
	})
}
