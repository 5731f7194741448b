package engine_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

// chart returns the files of one in the directory "chart".
func chart(template string) fixture.Files {
	return fixture.Files{
		"chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n", "chart/templates/all.yaml": template,
	}
}

func unit(t *testing.T, cluster *engine.Cluster, name string) *engine.Unit {
	t.Helper()
	for _, u := range cluster.Units {
		if u.ID.Name == name {
			return u
		}
	}
	t.Fatalf("there is no unit %s", name)
	return nil
}

// valueOf returns data.value of a unit's only object.
func valueOf(t *testing.T, u *engine.Unit) string {
	t.Helper()
	if len(u.Result.Objects) != 1 {
		t.Fatalf("%s has %d objects: %+v", u.ID, len(u.Result.Objects), u.Result.Obstacle)
	}
	return object.String(u.Result.Objects[0].Fields(), "data", "value")
}

// A release makes a Kustomization, which makes the variables of one that was found earlier.
func TestRoundsGoOnUntilNothingChanges(t *testing.T) {
	const reading = "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings, optional: true}]}"
	files := chart(fixture.Kustomization("late", "./settings", "")).With(fixture.Files{
		"cluster/all.yaml":  fixture.Kustomization("app", "./app", reading) + fixture.Release("web", "./chart", ""),
		"app/all.yaml":      fixture.ConfigMap("default", "app", "value: '${REGION}'"),
		"settings/all.yaml": fixture.ConfigMap("flux-system", "settings", "REGION: west"),
	})
	cluster := fixture.Converge(t, files.Job())
	var found []string
	for _, u := range cluster.Units[1:] {
		found = append(found, u.ID.Name+" from "+u.Parent.ID.Name)
	}
	slices.Sort(found)
	if diff := cmp.Diff([]string{"app from flux-system", "late from web", "web from flux-system"}, found); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if got := valueOf(t, unit(t, cluster, "app")); got != "west" {
		t.Errorf("the value is %q", got)
	}
}

func TestUnitsThatMakeUnitsWithoutEndAreRefused(t *testing.T) {
	files := chart(fixture.Release("{{ .Release.Name }}x", "./chart", "")).
		With(fixture.Files{"cluster/web.yaml": fixture.Release("web", "./chart", "")})
	_, err := fixture.Start(t, engine.NewStore(nil, limit.Default())).Converge(files.Job())
	if breach, isLimit := errors.AsType[*limit.Error](err); !isLimit || breach.Flag != "max-generations" {
		t.Errorf("got %v", err)
	}
}

// The recordings are helm-hooks, helm-crd-policies and helm-target-namespace.
func TestRoles(t *testing.T) {
	const hook = "---\napiVersion: v1\nkind: ConfigMap\n" +
		"metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}\n"
	const crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n" +
		"metadata: {name: widgets.example.com}\n"
	const creating = "targetNamespace: shop\n  install: {createNamespace: true}"
	files := chart(fixture.ConfigMap("shop", "plain", "") + hook).With(fixture.Files{
		"cluster/web.yaml": fixture.Release("web", "./chart", creating), "chart/crds/widget.yaml": crd,
	})
	want := map[string]object.Role{
		"shop": object.CreatedNamespace, "widgets.example.com": object.ChartCRD, "plain": object.Managed,
		"hook": object.Hook,
	}
	onDisk := cache.Open(t.TempDir())
	for _, state := range []string{"cold", "warm"} {
		rendered := unit(t, converge(t, engine.NewStore(onDisk, limit.Default()), files), "web").Result
		got := map[string]object.Role{}
		for _, o := range rendered.Objects {
			got[o.Name] = o.Role
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("with a %s cache (-want +got):\n%s", state, diff)
		}
		if managed := rendered.Managed(); len(managed) != 1 || managed[0].Name != "plain" {
			t.Errorf("with a %s cache, these are managed: %v", state, managed)
		}
	}
}
