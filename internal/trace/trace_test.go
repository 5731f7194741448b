package trace_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: web
          image: web:1
`

// overlay returns a repository that applies base/web.yaml through a kustomization, whose fields
// begin on line 2. more is line 10 of cluster/app.yaml.
func overlay(fields, more string) fixture.Files {
	return fixture.Files{
		"cluster/app.yaml":        fixture.Kustomization("app", "./app", more),
		"app/kustomization.yaml":  "resources: [../base]\n" + fields + "\n",
		"base/kustomization.yaml": "resources: [web.yaml]\n",
		"base/web.yaml":           deployment,
	}
}

// last returns the last unit of a repository.
func last(t *testing.T, files fixture.Files) (*trace.Tracer, *engine.Unit) {
	t.Helper()
	cluster := fixture.Converge(t, files.Job())
	return trace.New(cluster), cluster.Units[len(cluster.Units)-1]
}

func lineOf(spot trace.Spot) string { return fmt.Sprintf("%s:%d", spot.File, spot.Line) }

const (
	image   = "spec template spec containers 0 image"
	scaling = "patches:\n- target: {name: web}\n  patch: |\n    - op: replace\n      path: /spec/replicas\n   " +
		"   value: 2"
	sidecar = "patches:\n- target: {name: web}\n  patch: |\n    - op: add\n" +
		"      path: /spec/template/spec/containers/0\n      value: {name: proxy, image: proxy}"
)

func TestField(t *testing.T) {
	patchFile := fixture.Files{"app/patch.yaml": strings.Replace(deployment, "web:1", "web:2", 1)}
	windows := fixture.Files{"base/web.yaml": "\ufeff" + strings.ReplaceAll(deployment, "\n", "\r\n")}
	generated := fixture.Files{
		"app/kustomization.yaml": "configMapGenerator:\n- name: web\n  literals: [a=1]\n  envs: [web.env]\n",
		"app/web.env":            "# settings\nb=2\n",
	}
	released := fixture.Files{
		"cluster/web.yaml":         fixture.Release("web", "./chart", "values: {size: large}"),
		"chart/Chart.yaml":         "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"chart/templates/all.yaml": fixture.ConfigMap("default", "web", "size: '{{ .Values.size }}'"),
	}
	moved := fixture.Files{
		"app/kustomization.yaml":   "resources: [../base, ../other]\n",
		"base/kustomization.yaml":  "resources: [web.yaml]\nnamespace: staging\n",
		"other/kustomization.yaml": "resources: [web.yaml]\nnamespace: default\n",
		"other/web.yaml":           strings.Replace(deployment, ", namespace: default", "", 1),
	}
	namesakes := fixture.Files{"base/web.yaml": deployment + "---\n" + strings.Replace(deployment, "default", "b", 1)}
	for name, one := range map[string]struct {
		files       fixture.Files
		field, want string
	}{
		"the name of a patched object": {
			overlay("patches: [{path: patch.yaml}]", "").With(patchFile), "metadata name", "base/web.yaml:3",
		},
		"beside a namesake":            {overlay("", "").With(namesakes), "kind", "base/web.yaml:2"},
		"moved away from its namesake": {overlay("", "").With(moved), image, "base/web.yaml:10"},

		"in the base":         {overlay("", ""), image, "base/web.yaml:10"},
		"with a BOM and CRLF": {overlay("", "").With(windows), image, "base/web.yaml:10"},
		"of a renamed object": {overlay("namePrefix: eu-", ""), image, "base/web.yaml:10"},
		"a missing field":     {overlay("", ""), "spec paused", "base/web.yaml:4"},
		"a patch file": {
			overlay("patches: [{path: patch.yaml}]", "").With(patchFile), image, "app/patch.yaml:10",
		},
		"a JSON patch":      {overlay(scaling, ""), "spec replicas", "app/kustomization.yaml:7"},
		"an added item":     {overlay(sidecar, ""), image, "app/kustomization.yaml:7"},
		"a moved item":      {overlay(sidecar, ""), "spec template spec containers 1 image", "base/web.yaml:10"},
		"images":            {overlay("images:\n- name: web\n  newTag: v3", ""), image, "app/kustomization.yaml:4"},
		"the namespace":     {overlay("namespace: shop", ""), "metadata namespace", "app/kustomization.yaml:2"},
		"Flux's spec":       {overlay("", "images: [{name: web, newTag: v3}]"), image, "cluster/app.yaml:10"},
		"a literal":         {overlay("", "").With(generated), "data a", "app/kustomization.yaml:3"},
		"an env file":       {overlay("", "").With(generated), "data b", "app/web.env:2"},
		"a release's value": {released, "data size", "cluster/web.yaml:9"},
	} {
		tracer, u := last(t, one.files)
		spot := tracer.Field(u, u.Result.Objects[0], trace.At(strings.Fields(one.field)...))
		if got := lineOf(spot); got != one.want {
			t.Errorf("%s: got %s, want %s", name, got, one.want)
		}
	}
}

func TestExplain(t *testing.T) {
	tracer, u := last(t, overlay(scaling+"\nreplicas: [{name: web, count: 3}]", ""))
	var got []string
	for _, step := range tracer.Explain(u, u.Result.Objects[0], object.Path{"spec", "replicas"}).Steps {
		got = append(got, fmt.Sprintf("%s %s:%d = %s", step.Kind, step.File, step.Line, step.Value))
	}
	want := []string{
		"base base/web.yaml:5 = 1", "patch app/kustomization.yaml:7 = 2", "transformer app/kustomization.yaml:8 = 3",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestDiagnose(t *testing.T) {
	base := func(text string) fixture.Files { return overlay("", "").With(fixture.Files{"base/web.yaml": text}) }
	for want, files := range map[string]fixture.Files{
		"base/web.yaml:11: the key kind is given twice":                base(deployment + "kind: Pod\n"),
		"base/web.yaml:1: base/web.yaml holds a document without kind": base("a: b\n"),
		"app/kustomization.yaml:2: app/gone.yaml does not exist":       overlay("patches: [{path: gone.yaml}]", ""),
		"app/kustomization.yaml:2: ../../up is outside the source, where Flux does not read": overlay(
			"components: [../../up]", ""),
		"app/kustomization.yaml:2: base is listed as a component, but is not one": overlay("components: [../base]", ""),
	} {
		tracer, u := last(t, files)
		diagnosis := tracer.Diagnose(u)
		if got := lineOf(diagnosis.Spot) + ": " + diagnosis.Message; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
