package object

import (
	"bytes"
	"encoding/gob"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/minio/minlz"

	"github.com/preflux/preflux/internal/objecttest"
)

// crdWith returns a CRD whose schema is large enough to defer, and ends in lines.
func crdWith(indent, lines, after string) string {
	return "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a}\nspec:\n  " +
		"versions:\n  - name: v1\n" +
		"    schema:\n      openAPIV3Schema:\n" + indent + "title: " + strings.Repeat("x", 2048) + "\n" +
		lines + after
}

// deferring returns the object with its schemas deferred, or nil if none can be.
func deferring(document string) *Object {
	rest, schemas := CutSchemas(document, false)
	if schemas == nil {
		return nil
	}
	value, _ := DecodeYAML([]byte(rest))
	fields, _ := value.(map[string]any)
	o, _ := schemas.New(fields)
	return o
}

func parsesAsAWhole(t rapid.TB, document string) (deferred bool) {
	o := deferring(document)
	if o == nil {
		return false
	}
	value, err := DecodeYAML([]byte(document))
	if err != nil {
		t.Fatalf("deferred %q, which does not parse: %v", document, err)
	}
	want, _ := EncodeJSON(value)
	if !bytes.Equal(o.JSON(), want) || o.Err() != nil {
		t.Fatalf("%q: got %s, %v; want %s", document, o.JSON(), o.Err(), want)
	}
	spliced, err := o.YAML()
	if err != nil {
		return true // The whole could not be printed either: see EncodeYAML.
	}
	value, err = DecodeYAML(spliced)
	if got, _ := EncodeJSON(value); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%q is printed as %q: %v", document, spliced, err)
	}
	return true
}

func TestDeferredSchemasMatchAFullParse(t *testing.T) {
	deferred := 0
	objecttest.Check(t, 2000, func(t *rapid.T) {
		indent := strings.Repeat(" ", objecttest.Pick(t, 8, 7, 10))
		after := objecttest.Pick(t, "", "    served: true\n", "# note\n", "\n  group: a\n", "# note\n"+indent+"z: 1\n")
		if parsesAsAWhole(t, crdWith(indent, objecttest.YAML(t, indent, 2), after)) {
			deferred++
		}
	})
	if deferred < 100 {
		t.Errorf("only %d documents were deferred", deferred)
	}
}

func FuzzCutSchemas(f *testing.F) {
	for _, seed := range []string{
		"a: |2-\n\n   b\n  c\nd: e", "a: |\n  b\n\nc: [d, 'e']", "a:\n- b: \"c\\n\n    d\"\n- -1.5",
		"a: >-\n  b\n   c\n# d\ne: {}",
	} {
		f.Add(seed, uint8(1))
	}
	f.Fuzz(func(t *testing.T, lines string, shift uint8) {
		indent := strings.Repeat(" ", 7+int(shift%4))
		parsesAsAWhole(t, crdWith(indent, indent+strings.ReplaceAll(lines, "\n", "\n"+indent)+"\n",
			"    served: true\n"))
	})
}

func TestGobRoundTrip(t *testing.T) {
	plain, err := New(map[string]any{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "é", "namespace": "b"},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range []*Object{plain, deferring(crdWith("        ", "", ""))} {
		var stored bytes.Buffer
		var got *Object
		if err := gob.NewEncoder(&stored).Encode(o); err != nil {
			t.Fatal(err)
		}
		if err := gob.NewDecoder(&stored).Decode(&got); err != nil {
			t.Fatal(err)
		}
		if got.ID() != o.ID() || got.APIVersion != o.APIVersion || got.Digest() != o.Digest() ||
			!bytes.Equal(got.JSON(), o.JSON()) || !got.SameAs(o) || got.Contains("type:") != o.Contains("type:") {
			t.Errorf("got %s, want %s", got.JSON(), o.JSON())
		}
		data, _ := o.GobEncode()
		for size := range len(data) - len(o.json) {
			if new(Object).GobDecode(data[:size]) == nil {
				t.Errorf("%s: the first %d bytes decode", o.ID(), size)
			}
		}
	}
}

func TestASchemaTooLargeToCompressIsStored(t *testing.T) {
	schema := deferredSchema{version: "0", content: strings.Repeat("x", minlz.MaxBlockSize+1)}
	read, err := ReadStored(AppendStored(nil, &Object{json: []byte("{}"), schemas: []deferredSchema{schema}}))
	if err != nil || read[0].schemas[0].text() != schema.content {
		t.Errorf("it is not read back: %v", err)
	}
}
