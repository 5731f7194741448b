package flux_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
)

// manifest returns the object apps/web. metadata and spec are given without their braces.
func manifest(t *testing.T, kind, metadata, spec string) *object.Object {
	t.Helper()
	apiVersion := map[string]string{
		flux.Kustomization: flux.KustomizeGroup + "/v1", flux.HelmRelease: flux.HelmGroup + "/v2",
		flux.ResourceSet: flux.OperatorGroup + "/v1", "ConfigMap": "v1",
	}[kind]
	return parse(t, "{apiVersion: %s, kind: %s, metadata: {name: web, namespace: apps, %s}, spec: {%s}}",
		apiVersion, kind, metadata, spec)
}

func parse(t *testing.T, format string, args ...any) *object.Object {
	t.Helper()
	fields, err := object.DecodeYAML(fmt.Appendf(nil, format, args...))
	if err != nil {
		t.Fatal(err)
	}
	o, err := object.New(object.Map(fields))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestDefineReadsWhatFitsItsType(t *testing.T) {
	d := flux.Define(manifest(t, flux.Kustomization, "", "interval: [], kubeConfig: {secretRef: {name: edge}}, "+
		"sourceRef: {kind: GitRepository, name: git}, dependsOn: [{name: a}, {name: b, namespace: other}], "+
		"postBuild: {substitute: {COUNT: 2}}"))
	got := []string{d.SourceID().String(), d.Target, d.Kustomization.Spec.PostBuild.Substitute["COUNT"]}
	for _, dependency := range d.DependsOn {
		got = append(got, dependency.ID.String())
	}
	want := []string{"GitRepository/apps/git", "apps/edge", "2", "Kustomization/apps/a", "Kustomization/other/b"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestDeletion(t *testing.T) {
	for _, one := range []struct {
		kind, spec       string
		prunes, cleansUp bool
	}{
		{flux.Kustomization, "prune: true", true, true},
		{flux.Kustomization, "prune: false", false, false},
		{flux.Kustomization, "prune: true, deletionPolicy: Orphan", true, false},
		{flux.Kustomization, "prune: false, deletionPolicy: Delete", false, true},
		{flux.Kustomization, "prune: false, deletionPolicy: WaitForTermination", false, true},
		{flux.Kustomization, "prune: true, suspend: true", false, false},
		{flux.HelmRelease, "", true, true},
		{flux.HelmRelease, "suspend: true", false, false},
		{flux.ResourceSet, "", true, true},
	} {
		d := flux.Define(manifest(t, one.kind, "", one.spec))
		if d.Prunes() != one.prunes || d.CleansUp() != one.cleansUp {
			t.Errorf("%s {%s}: Prunes is %t and CleansUp %t", one.kind, one.spec, d.Prunes(), d.CleansUp())
		}
	}
}

func TestEachControllerHeedsItsOwnMarks(t *testing.T) {
	for _, one := range []struct {
		kind, metadata string
		spares, forces bool
	}{
		{flux.Kustomization, "annotations: {kustomize.toolkit.fluxcd.io/prune: Disabled}", true, false},
		{flux.Kustomization, "labels: {kustomize.toolkit.fluxcd.io/prune: disabled}", true, false},
		{flux.Kustomization, "annotations: {kustomize.toolkit.fluxcd.io/prune: enabled}", false, false},
		{flux.Kustomization, "annotations: {kustomize.toolkit.fluxcd.io/force: enabled}", false, true},
		{flux.Kustomization, "annotations: {helm.sh/resource-policy: keep}", false, false},
		{flux.HelmRelease, "annotations: {helm.sh/resource-policy: keep}", true, false},
		{flux.HelmRelease, "annotations: {kustomize.toolkit.fluxcd.io/force: enabled}", false, false},
		{flux.ResourceSet, "annotations: {fluxcd.controlplane.io/prune: disabled}", true, false},
	} {
		d, applied := flux.Define(manifest(t, one.kind, "", "")), manifest(t, "ConfigMap", one.metadata, "")
		if d.Spares(applied) != one.spares || d.Forces(applied) != one.forces {
			t.Errorf("%s, %s: Spares is %t and Forces %t", one.kind, one.metadata, d.Spares(applied), d.Forces(applied))
		}
	}
}

func TestControllerOf(t *testing.T) {
	const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: flux-system,
		labels: {app.kubernetes.io/part-of: flux, app.kubernetes.io/version: %s}},
		spec: {template: {spec: {containers: [{name: manager, args: [%s]}]}}}}`
	const own, lax = "kustomize-controller", "--feature-gates=StrictPostBuildSubstitutions=false"
	unit := manifest(t, flux.Kustomization, "labels: {shard: a}", "")
	for _, one := range []struct {
		name, version, args string
		strict, reconciles  bool
	}{
		{own, "v2.9.0", "", true, true},
		{own, "v2.8.3", "", false, true},
		{own, "v2.9.0", lax, false, true},
		{own, "v2.8.3", "--unknown, --feature-gates, StrictPostBuildSubstitutions=true", true, true},
		{"helm-controller", "v2.9.0", lax, true, true},
		{own, "v2.9.0", "--watch-all-namespaces=false", true, false},
		{own + "-a", "v2.9.0", "--watch-label-selector=shard=a", true, true},
		{own + "-b", "v2.9.0", "--watch-label-selector=shard=b", true, false},
	} {
		running := []*object.Object{parse(t, deployment, one.name, one.version, one.args)}
		controller, reconciles := flux.NewSettings(flux.Installation{Deployments: running}).ControllerOf(unit)
		if controller.Strict != one.strict || reconciles != one.reconciles {
			t.Errorf("%+v: Strict is %t and reconciles %t", one, controller.Strict, reconciles)
		}
	}
}

func TestTheVersionOfAnInstance(t *testing.T) {
	for version, want := range map[string]int{
		"2.7.x": 7, "v2.8.1": 8, "2.x": flux.LatestMinor, ">=2.5": flux.LatestMinor,
	} {
		settings := flux.NewSettings(flux.Installation{Instances: []flux.Instance{{Version: version}}})
		if settings.Minor != want {
			t.Errorf("%s is taken for 2.%d", version, settings.Minor)
		}
	}
}
