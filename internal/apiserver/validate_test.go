package apiserver

import (
	"encoding/base64"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/preflux/preflux/object"
)

func TestRules(t *testing.T) {
	s, all := server(t, recordedVersion), loadSamples(t)
	cases := readTable(t, "testdata/rules.txt")
	for name := range all {
		cases = append(cases, tableCase{edit: name})
	}
	for _, c := range cases {
		t.Run(c.edit, func(t *testing.T) {
			t.Parallel()
			o := all.edit(t, c.edit)
			problems := s.Validate(o, all.crd(o))
			if got := describeProblems(problems); got != c.want {
				t.Errorf("got:\n%swant:\n%s", got, c.want)
			}
			for _, p := range problems {
				if !strings.HasPrefix(p.Message, p.Path.String()) {
					t.Errorf("%q is at %s", p.Message, p.Path)
				}
			}
		})
	}
}

func TestRulesFollowTheVersion(t *testing.T) {
	all := loadSamples(t)
	for _, c := range []struct{ edit, accepts, refuses string }{
		{"Deployment/web ~containers.0.env.0.name=a:b", "1.32", "1.31"},
		{"Service/web metadata.name=1st", "1.36", "1.35"},
		{"StatefulSet/db spec.volumeClaimTemplates.0.spec.accessModes", "1.32", "1.33"},
	} {
		o := all.edit(t, c.edit)
		if server(t, c.accepts).Validate(o, nil) != nil || server(t, c.refuses).Validate(o, nil) == nil {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestSizes(t *testing.T) {
	s, all := server(t, recordedVersion), loadSamples(t)
	for edit, want := range map[string]string{
		"ConfigMap/web data.a=" + strings.Repeat("x", 1<<20-1): "",
		"ConfigMap/web data.a=" + strings.Repeat("x",
			1<<20): "data may not be more than 1048576 bytes | split it into several objects\n",
		"ConfigMap/web metadata.annotations={a: " + strings.Repeat("x", 1<<18) +
			"}": "metadata.annotations may not be more than 262144 bytes\n",
	} {
		if got := describeProblems(s.Validate(all.edit(t, edit), nil)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// eachField calls visit for every field of a value, outermost first.
func eachField(n *node, visit func(object.Path)) {
	for child := range n.children() {
		visit(child.path())
		eachField(child, visit)
	}
}

func TestNoProblemRestsOnAPlaceholder(t *testing.T) {
	s, all := server(t, recordedVersion), loadSamples(t)
	placeholder := object.Placeholder("x")
	for name, o := range all {
		eachField(&node{value: o.Outline()}, func(at object.Path) {
			if at[0] == "apiVersion" || at[0] == "kind" {
				return
			}
			values := []string{placeholder}
			if o.Kind == "Secret" && at[0] == "data" && len(at) == 2 {
				values = append(values, base64.StdEncoding.EncodeToString([]byte("{"+placeholder)))
			}
			for _, value := range values {
				fields := o.Outline()
				object.Set(fields, at, value)
				if problems := s.Validate(build(t, fields).Holding(object.Placeholders{placeholder}),
					all.crd(o)); problems != nil {
					t.Errorf("%s with %s unknown: %s", name, at, describeProblems(problems))
				}
			}
		})
	}
}

func TestAnyValueAnywhere(t *testing.T) {
	s, all := server(t, recordedVersion), loadSamples(t)
	const private = "Private value"
	for name, o := range all {
		eachField(&node{value: o.Outline()}, func(at object.Path) {
			for _, value := range []any{nil, private, 1.5, []any{nil}, map[string]any{}} {
				fields := o.Outline()
				object.Set(fields, at, value)
				changed := build(t, fields)
				s.Update(Update{Old: o, New: changed, CRD: all.crd(o)})
				text := describeProblems(s.Validate(changed, all.crd(o)))
				if o.Kind == "Secret" && strings.HasSuffix(strings.ToLower(at[0]), "data") && at[0] != "metadata" &&
					strings.Contains(text, private) {
					t.Errorf("%s shows its data: %s", name, text)
				}
			}
		})
	}
}

func TestUnknownKind(t *testing.T) {
	o := build(t, decode(t, "{apiVersion: example.org/v1, kind: Thing, metadata: {name: a, labels: {a: "+
		"-b}}, spec: [1]}"))
	if got := server(t, "").Validate(o, nil); len(got) != 1 || got[0].Path.String() != "metadata.labels.a" {
		t.Errorf("got %+v", got)
	}
}

func TestFluxSchemas(t *testing.T) {
	for _, api := range fluxAPIs {
		if customShape(api.APIVersion, api.Kind, nil) == nil {
			t.Errorf("%v has no schema", api)
		}
	}
	alert := build(t, decode(t, `{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, metadata: {name: a},
spec: {providerRef: {name: a}, eventSources: [{kind: FluxInstance, name: a}]}}`))
	if problems := server(t, "").Validate(alert, nil); problems != nil {
		t.Error(describeProblems(problems))
	}
}

func TestEachVersionHasItsOwnSchema(t *testing.T) {
	types := []string{"string", "integer", "boolean"}
	document := "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  versions:\n"
	for i, name := range types {
		document += "  - name: " + name +
			"\n    schema:\n      openAPIV3Schema:\n        type: object\n        description: x" +
			strings.Repeat("x", (i+1)%2*3000) + "\n        properties:\n          description:\n            type: " +
			name + "\n"
	}
	rest, cut := object.CutSchemas(document, false)
	crd, err := cut.New(object.Map(decode(t, rest)))
	if err != nil || len(cut) != 2 {
		t.Fatal(len(cut), err)
	}
	for i, want := range []Type{String, Number, Boolean} {
		if got := server(t, "").Wants("example.com/"+types[i], "Thing", crd, object.Path{"description"}); got != want {
			t.Errorf("%s: got %v", types[i], got)
		}
	}
}

func TestRecordings(t *testing.T) {
	// The other recordings have refusals that rest on more than the object.
	cases, _ := filepath.Glob("../../testdata/cases/*/expected.json")
	findings, _ := filepath.Glob("../../testdata/findings/*/expected.json")
	files := slices.Concat(cases, findings)
	if len(files) == 0 {
		t.Fatal("no recordings")
	}
	s := server(t, recordedVersion)
	for _, file := range files {
		var recording map[string]any
		if err := kjson.Unmarshal([]byte(readFile(t, file)), &recording); err != nil {
			t.Fatal(err)
		}
		var accepted, rejected []any
		for _, section := range []string{"kustomizations", "helmReleases"} {
			for unit := range maps.Values(object.Map(recording, section)) {
				accepted = slices.Concat(accepted, object.List(unit, "objects"), object.List(unit, "hooks"),
					object.List(unit, "crds"))
				rejected = append(rejected, object.List(unit, "rejected")...)
			}
		}
		crds := map[string]*object.Object{}
		for _, fields := range accepted {
			if o := build(t, fields); o.IsCRD() {
				for _, api := range Defines(o) {
					crds[api.APIVersion+api.Kind] = o
				}
			}
		}
		validate := func(fields any) []Problem {
			o := build(t, fields)
			return s.Validate(o, crds[o.APIVersion+o.Kind])
		}
		for _, fields := range accepted {
			if problems := validate(fields); problems != nil {
				t.Errorf("%s: %s was accepted: %s", file, build(t, fields).ID(), describeProblems(problems))
			}
		}
		for _, refusal := range rejected {
			if code, _ := object.Get(refusal, "code"); code == int64(404) {
				continue // a missing namespace
			}
			said := object.String(refusal, "error")
			problems := validate(object.Map(refusal, "object"))
			if len(problems) == 0 {
				t.Errorf("%s: not reproduced: %s", file, said)
			}
			if wrongType := strings.Contains(said, ": expected ") ||
				strings.Contains(said, "must be of type"); wrongType != slices.ContainsFunc(problems,
				func(p Problem) bool { return p.WrongType }) {
				t.Errorf("%s: got %sfor %s", file, describeProblems(problems), said)
			}
		}
	}
}

func BenchmarkValidate(b *testing.B) {
	s, all := server(b, recordedVersion), loadSamples(b)
	for b.Loop() {
		for _, o := range all {
			s.Validate(o, all.crd(o))
		}
	}
}
