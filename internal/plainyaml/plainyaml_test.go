package plainyaml_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/objecttest"
	"github.com/preflux/preflux/internal/plainyaml"
)

func byLibrary(text string, fromJSON func([]byte, any) error) (value any, err error) {
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	err = fromJSON(data, &value)
	return value, err
}

// afterKustomize reads a map once kustomize has parsed and printed it twice.
func afterKustomize(text string) (any, error) {
	for range 2 {
		nodes, err := (&kio.ByteReader{Reader: strings.NewReader(text), OmitReaderAnnotations: true}).Read()
		if err != nil || len(nodes) != 1 {
			return nil, err
		}
		if text, err = nodes[0].String(); err != nil {
			return nil, err
		}
	}
	return byLibrary(text, kjson.Unmarshal)
}

// readsAsTheLibraries returns whether the text is plain.
func readsAsTheLibraries(t rapid.TB, text string) (isPlain bool) {
	for dialect, library := range []func(string) (any, error){
		plainyaml.Kubernetes: func(text string) (any, error) { return byLibrary(text, kjson.Unmarshal) },
		plainyaml.HelmValues: func(text string) (any, error) { return byLibrary(text, json.Unmarshal) },
		plainyaml.RoundTrip:  afterKustomize,
	} {
		dialect := plainyaml.Dialect(dialect)
		got, ok := plainyaml.Read(text, dialect)
		fields, isMap := got.(map[string]any)
		if plainyaml.Check(text, dialect) && (!ok || !isMap) {
			t.Fatalf("%q passes the check of dialect %d, but is not read as a map", text, dialect)
		}
		if !ok || dialect == plainyaml.RoundTrip && len(fields) == 0 {
			continue
		}
		isPlain = true
		if want, err := library(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q in dialect %d: got %#v; want %#v, %v", text, dialect, got, want, err)
		}
	}
	return isPlain
}

func writesAsTheLibrary(t rapid.TB, value any) (isPlain bool) {
	got, ok := plainyaml.Write(value)
	if !ok {
		return false
	}
	if want, err := yaml.Marshal(value); err != nil || string(got) != string(want) {
		t.Fatalf("%#v: got %q; want %q, %v", value, got, want, err)
	}
	return true
}

// holdsOften checks a property that says whether it applied, and wants it to for a tenth of the inputs.
func holdsOften(t *testing.T, property func(*rapid.T) bool) {
	const checks = 3000
	applied := 0
	objecttest.Check(t, checks, func(t *rapid.T) {
		if property(t) {
			applied++
		}
	})
	if applied < checks/10 {
		t.Errorf("only %d inputs were plain", applied)
	}
}

func TestReadMatchesTheLibraries(t *testing.T) {
	holdsOften(t, func(t *rapid.T) bool { return readsAsTheLibraries(t, objecttest.YAML(t, "", 2)) })
}

func TestWriteMatchesTheLibrary(t *testing.T) {
	holdsOften(t, func(t *rapid.T) bool { return writesAsTheLibrary(t, objecttest.Map(t, 3)) })
}

var usualDocuments = []string{
	"---\n# note\na:\n  b: 1 # one\n  c:\n  - d: 100m\n    e: 0.5\n  -\n    - --flag=x\n  - ''\nf: {}\n",
	"a: |\n  b\n\n   c\nd: >-\n  e\n  f\n\n  g\nh: |2-\n   i\n  j\n",
	"# above\n#\n---\n# below\na: \"\\U000020ac \\U000000e9\"\n",
	"a: one\n  two\n\n  three\nb: \"x\\n\\u00e9\\\n  \\ y\n  z\"\n'c': 'it''s\n  so'\n",
	"a: [b, 'c', {d: 1, \"e\":[]}]\nf: {\n  g: h i,\n  }\nurl: http://example.com/#top\n",
	"- a10: " + strings.Repeat("long text ", 12) + "end\n  b: 'x: " + strings.Repeat("é quoted ", 12) + "'\n- 0644\n",
}

func TestUsualDocumentsArePlain(t *testing.T) {
	for _, text := range usualDocuments {
		value, _ := byLibrary(text, kjson.Unmarshal)
		if !readsAsTheLibraries(t, text) || !writesAsTheLibrary(t, value) {
			t.Errorf("declined %q", text)
		}
	}
}

func TestDeepNestingIsDeclined(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("- ", 1e6) + "a", strings.Repeat("[", 1e6), strings.Repeat("{a: ", 1e6),
	} {
		if _, ok := plainyaml.Read(text, plainyaml.Kubernetes); ok {
			t.Errorf("read %.10q…", text)
		}
	}
}

func FuzzReadAndWrite(f *testing.F) {
	for _, seed := range usualDocuments {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if readsAsTheLibraries(t, text) {
			value, _ := plainyaml.Read(text, plainyaml.Kubernetes)
			writesAsTheLibrary(t, value)
		}
		writesAsTheLibrary(t, map[string]any{"a": []any{text}, "b": text})
		writesAsTheLibrary(t, map[string]any{text: 1, "a-b": 2})
	})
}

func TestReplaceDocumentsLeavesOtherKinds(t *testing.T) {
	const crd, secret = "kind: CustomResourceDefinition\n", "kind: Secret\n"
	for text, want := range map[string]string{
		crd:                                  "CRD\n",
		secret + "---\n" + crd + "---\n":     secret + "---\nCRD\n---\n",
		"a: b\n" + crd + "---\n" + secret:    "CRD\n---\n" + secret,
		crd + "--- # next\n" + secret:        crd + "--- # next\n" + secret,
		crd + "a: b\r---\r" + secret:         crd + "a: b\r---\r" + secret,
		secret + "spec:\n  " + crd + "---\n": secret + "spec:\n  " + crd + "---\n",
	} {
		got := plainyaml.ReplaceDocuments(text, "CustomResourceDefinition", func(string) string { return "CRD\n" })
		if got != want {
			t.Errorf("%q becomes %q, want %q", text, got, want)
		}
	}
}

func TestCheckFindsARepeatedKeyAmongMany(t *testing.T) {
	var block strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&block, "k%d: a\n", i)
	}
	for last, want := range map[string]bool{"new: a\n": true, "k0: a\n": false, "k2999: a\n": false} {
		if got := plainyaml.Check(block.String()+last, plainyaml.RoundTrip); got != want {
			t.Errorf("with %q last, Check gives %t, want %t", last, got, want)
		}
	}
}
