package engine_test

import (
	"fmt"
	"testing"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/limit"
)

const fluxInstance = `apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata: {name: flux, namespace: flux-system}
spec:
  distribution: {version: 2.x, registry: example.com/fluxcd}
  kustomize:
    patches:
      - target: {kind: Deployment, name: helm-controller}
        patch: |
          - op: add
            path: /spec/template/spec/containers/0/args/-
            value: --feature-gates=UseHelm3Defaults=true
`

const thingDefinition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Thing, plural: things}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

func TestChartsAreRenderedAfterWhatTheyDependOn(t *testing.T) {
	const applications = 4
	asking := fixture.ConfigMap("default", "'{{ .Release.Name }}'",
		`value: '{{ .Capabilities.APIVersions.Has "example.com/v1" }}'`)
	files := chart(asking)
	for i := range applications {
		files["cluster/all.yaml"] += fixture.Release(fmt.Sprint("app", i), "./chart", "")
	}
	for name, template := range map[string]string{"operator": thingDefinition, "flux-instance": fluxInstance} {
		files["cluster/"+name+".yaml"] = fixture.Release(name, "./"+name, "")
		files[name+"/Chart.yaml"] = "{apiVersion: v2, name: " + name + ", version: 1.0.0}"
		files[name+"/templates/all.yaml"] = template
	}
	store := engine.NewStore(nil, limit.Default())
	cluster := converge(t, store, files)
	if got := valueOf(t, unit(t, cluster, "app0")); got != "true" {
		t.Errorf("the application is told %q about the operator's API", got)
	}
	// Only the FluxInstance's own chart has to be rendered again, under the gate that it sets.
	if got, want := store.Renders(), len(cluster.Units)+1; got != want {
		t.Errorf("there were %d renders, and not %d", got, want)
	}
}
