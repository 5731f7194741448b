package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var apiVersions = map[string]string{
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "Job": "batch/v1", "App": "example.com/v1",
	"CustomResourceDefinition": "apiextensions.k8s.io/v1",
	flux.Kustomization:         "kustomize.toolkit.fluxcd.io/v1", flux.HelmRelease: "helm.toolkit.fluxcd.io/v2",
	flux.ResourceSet: "fluxcd.controlplane.io/v1",
}

// obj makes an object from "KIND NAME", followed by its other fields as YAML.
func obj(text string) *object.Object {
	parts := strings.SplitN(text+" ", " ", 3)
	value, err := object.DecodeYAML([]byte("{" + parts[2] + "}"))
	if err != nil {
		panic(err)
	}
	fields := object.Map(value)
	fields["kind"], fields["apiVersion"] = parts[0], apiVersions[parts[0]]
	if fields["apiVersion"] == "" {
		fields["apiVersion"] = "v1"
	}
	if fields["metadata"] == nil {
		fields["metadata"] = map[string]any{}
	}
	metadata := object.Map(fields, "metadata")
	metadata["name"] = parts[1]
	if parts[0] != "Namespace" && parts[0] != "CustomResourceDefinition" {
		metadata["namespace"] = "ns"
	}
	o, err := object.New(fields)
	if err != nil {
		panic(err)
	}
	return o.Holding(object.Placeholders{"unknown--xa", "unknown--xb"})
}

func unit(manifest string, objects ...string) Unit {
	u := Unit{ID: obj(manifest).ID()}
	for _, text := range objects {
		u.Objects = append(u.Objects, obj(text))
	}
	return u
}

// under returns a parent and the units below it, the first of which it defines.
func under(parent Unit, branches ...[]Unit) []Unit {
	var below []Unit
	for _, branch := range branches {
		branch[0].Parent = parent.ID
		parent.Objects = append(parent.Objects, obj(branch[0].ID.Kind+" "+branch[0].ID.Name))
		below = append(below, branch...)
	}
	return append([]Unit{parent}, below...)
}

const (
	root = "Kustomization root spec: {prune: true}"
	app  = "Kustomization app spec: {prune: true}"
)

func one(manifest string, objects ...string) []Unit { return []Unit{unit(manifest, objects...)} }

func compare(t *testing.T, base, head []Unit, o Options) Comparison {
	t.Helper()
	comparison, err := Compare("c", base, head, o)
	if err != nil {
		t.Fatal(err)
	}
	return comparison
}

func fieldsOf(changes []result.Change) (lines []string) {
	for _, change := range changes {
		for _, f := range change.Fields {
			values, _ := object.EncodeJSON([]any{f.Old, f.New})
			lines = append(lines, fmt.Sprintf("%s %s %s", f.Status, f.Path, values))
		}
	}
	return lines
}

func TestChanges(t *testing.T) {
	remote := unit("Kustomization remote", "ConfigMap gone")
	remote.Target = "ns/kubeconfig"
	base := under(unit(root), one(app, "ConfigMap same", "ConfigMap gone", "ConfigMap edited a: 1",
		"ConfigMap moved a: 1", "Service skipped"), one("Kustomization to"))
	head := append(under(unit(root), one(app, "ConfigMap new", "ConfigMap edited a: 2", "ConfigMap same"),
		one("Kustomization to", "ConfigMap moved a: 2")), remote)
	var got []string
	for _, c := range compare(t, base, head, Options{SkipKinds: []string{"service"}}).Changes {
		got = append(got, fmt.Sprintf("%s %s %v %s %q %q old=%t new=%t", c.Status, c.Object(), c.Parents, c.Unit,
			c.MovedFrom, c.Target, c.Old != nil, c.New != nil))
	}
	want := []string{
		`changed ConfigMap/ns/edited [Kustomization/ns/root] Kustomization/ns/app "" "" old=true new=true`,
		`removed ConfigMap/ns/gone [Kustomization/ns/root] Kustomization/ns/app "" "" old=true new=false`,
		`added ConfigMap/ns/new [Kustomization/ns/root] Kustomization/ns/app "" "" old=false new=true`,
		`added ConfigMap/ns/gone [] Kustomization/ns/remote "" "ns/kubeconfig" old=false new=true`,
		`changed ConfigMap/ns/moved [Kustomization/ns/root] Kustomization/ns/to "Kustomization/ns/app" "" old=true new=true`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(Comparison{}, compare(t, base, base, Options{})); diff != "" {
		t.Error(diff)
	}
}

func TestFields(t *testing.T) {
	for _, test := range []struct {
		old, new string
		want     []string
	}{
		{
			`a: 1, b: x, "c.d": {e: null}`, `a: "1", f: [], "c.d": {e: 2}`, []string{
				`changed a [1,"1"]`, `removed b ["x",null]`, `changed ["c.d"].e [null,2]`, `added f [null,[]]`,
			},
		},
		{`l: [{name: a, v: 1}, {name: b}]`, `l: [{name: c}, {name: a, v: 2}]`,
			[]string{
				`removed l[name=b] [{"name":"b"},null]`, `added l[name=c] [null,{"name":"c"}]`,
				`changed l[name=a].v [1,2]`,
			}},
		{`l: [{name: a}, {name: b}]`, `l: [{name: b}, {name: a}]`, []string{`reordered l [["a","b"],["b","a"]]`}},
		{
			`l: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]`, `l: [{name: v, mountPath: /b}]`, []string{
				`removed l[mountPath=/a] [{"mountPath":"/a","name":"v"},null]`,
			},
		},
		{`l: [a, b, c]`, `l: [z, a, b, d]`, []string{`added l[0] [null,"z"]`, `changed l[3] ["c","d"]`}},
	} {
		changes := compare(t, one(app, "App a "+test.old), one(app, "App a "+test.new), Options{}).Changes
		if diff := cmp.Diff(test.want, fieldsOf(changes)); diff != "" {
			t.Errorf("%s to %s: %s", test.old, test.new, diff)
		}
	}
}

func TestStripping(t *testing.T) {
	const pattern = `App a metadata: {labels: {helm.sh/chart: cN, app.kubernetes.io/version: vN, example.com/build: bN}},
		spec: {template: {metadata: {annotations: {checksum/config: hN}}}, jobs: [{a.b: jN}]}`
	for _, test := range []struct {
		unit    string
		options Options
		want    int
	}{
		{"HelmRelease r", Options{}, 2},
		{app, Options{}, 3},
		{"HelmRelease r", Options{NoStrip: true}, 5},
		{"HelmRelease r", Options{NoStrip: true, StripAttrs: []string{"example.com/build"}}, 4},
		{"HelmRelease r", Options{StripFields: []string{`spec.jobs[0]["a.b"]`}}, 1},
		{"HelmRelease r", Options{StripAttrs: []string{"example.com/"}, StripFields: []string{"spec.jobs.a.b"}}, 0},
		{"HelmRelease r", Options{StripAttrs: []string{"exam*"}, StripFields: []string{"spec.*[*].a.b"}}, 0},
	} {
		changes := compare(t, one(test.unit, strings.ReplaceAll(pattern, "N", "1")),
			one(test.unit, strings.ReplaceAll(pattern, "N", "2")), test.options).Changes
		if got := fieldsOf(changes); len(got) != test.want || len(changes) != min(test.want, 1) {
			t.Errorf("%s with %+v: %q", test.unit, test.options, got)
		}
	}
}

func TestSecretsChangeUnseen(t *testing.T) {
	objects := func(password, other string) []string {
		return []string{
			"Secret s data: {changed: " + password + "data, same: c2FtZS12YWx1ZQ==}",
			"App a metadata: {annotations: {checksum/secret: sum" + password + "}}, image: r.example/" + password +
				":1, " +
				"steady: " + other + ", keys: {" + password + ": x}, nested: {kind: Secret, stringData: {k: inner" +
				password + "}}",
		}
	}
	side := func(password string, steadyIsSecret bool) []Unit {
		units := one("HelmRelease r", objects(password, "token")...)
		steady := "token"
		if steadyIsSecret {
			steady = "other"
		}
		units[len(units)-1].Shadow = func(o *object.Object) *secrecy.Shadow {
			if o.Kind == "Secret" {
				return nil
			}
			return &secrecy.Shadow{Fields: obj(objects("scrambled", steady)[1]).Fields()}
		}
		return units
	}
	comparison := compare(t, side("hunter2", false), side("hunter3", true), Options{NoStrip: true})
	want := []string{
		`changed image ["r.example/***:1 (before)","r.example/***:1 (after)"]`,
		`changed keys.*** ["*** (before)","*** (after)"]`,
		`changed metadata.annotations.checksum/secret ["*** (before)","*** (after)"]`,
		`changed nested.stringData.k ["*** (before)","*** (after)"]`,
		`changed data.changed ["*** (before)","*** (after)"]`,
	}
	if diff := cmp.Diff(want, fieldsOf(comparison.Changes)); diff != "" {
		t.Error(diff)
	}
	text, err := json.Marshal(comparison)
	if err != nil {
		t.Fatal(err)
	}
	for _, leak := range []string{"hunter", "token", "c2FtZS", "inner"} {
		if strings.Contains(string(text), leak) {
			t.Errorf("%q shows in %s", leak, text)
		}
	}
}

func TestImages(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for text, want := range map[string]string{
		"Deployment d spec: {containers: [{image: nginx}, {image: 'r:5000/a:1" + digest +
			"'}], initContainers: [{image: nginx}]}": "nginx r:5000/a:1" + digest,
		"Pod p spec: {volumes: [{image: {reference: data}}]}": "data",
		"App a spec: {imageName: 'a/pg:17', sidecarImage: 'b:1', image: {registry: r.example, repository: " +
			"c, tag: '2'}}": "a/pg:17 b:1 r.example/c:2",
		"Pod p spec: {containers: [{image: op, args: ['--reloader=r.example/x:v1', 'example.com/role:NoSchedule'], " +
			"env: [{value: 'r.example/y:2'}, {value: 'https://r.example/z:2'}]}]}": "op r.example/x:v1 r.example/y:2",
		"App a metadata: {annotations: {image: 'a/b:1'}}, spec: {image: ubuntu, logoImage: 'https://h/a.png', " +
			"containers: [{image: '*:*'}]}": "",
		"HelmRelease r spec: {values: {image: 'a/b:1'}}": "",
		"Secret s stringData: {image: 'a/b:1'}":          "",
	} {
		if got := strings.Join(slices.Sorted(maps.Keys(Images(obj(text), nil))), " "); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestImageChanges(t *testing.T) {
	pod := func(name, images string) string {
		return "Pod " + name + " spec: {containers: [{image: '" + strings.ReplaceAll(images, " ", "'}, {image: '") +
			"'}]}"
	}
	base := one(app, pod("a", "web:1 side:1 old:1"), pod("renamed", "db:1"))
	head := one(app, pod("a", "web:2 side:1 new:1"), pod("anew", "db:1"))
	const id = "Kustomization/ns/app"
	want := []result.ImageChange{
		{Cluster: "c", Unit: id, Old: "", New: "new:1"}, {Cluster: "c", Unit: id, Old: "web:1", New: "web:2"},
		{Cluster: "c", Unit: id, Old: "old:1", New: ""},
	}
	if diff := cmp.Diff(want, compare(t, base, head, Options{}).Images); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkUnchanged(b *testing.B) {
	units := make([]Unit, 200)
	for i := range units {
		units[i] = unit(fmt.Sprint("Kustomization u", i))
		for j := range 20 {
			units[i].Objects = append(units[i].Objects, obj(fmt.Sprintf("ConfigMap o%d-%d", i, j)))
		}
	}
	for b.Loop() {
		if _, err := Compare("c", units, units, Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
