package object

import (
	"encoding/json"
	"reflect"
	"testing"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/objecttest"
)

func TestEncodeYAMLMatchesTheLibrary(t *testing.T) {
	objecttest.Check(t, 2000, func(t *rapid.T) {
		value := objecttest.Value(t, 3)
		want, wantErr := yaml.Marshal(value)
		if got, err := EncodeYAML(value); string(got) != string(want) || (err == nil) != (wantErr == nil) {
			t.Fatalf("%#v: got %q, %v; want %q, %v", value, got, err, want, wantErr)
		}
	})
}

func decodesAsTheLibrary(t rapid.TB, text string) {
	for _, floats := range []bool{false, true} {
		ours, fromJSON := DecodeYAML, kjson.Unmarshal
		if floats {
			ours, fromJSON = DecodeYAMLFloats, json.Unmarshal
		}
		got, err := ours([]byte(text))
		var want any
		var wantErr error
		// Of keys such as 1 and "1", the library keeps one at random.
		for range 200 {
			var data []byte
			data, wantErr = yaml.YAMLToJSON([]byte(text))
			if wantErr == nil {
				want = nil
				wantErr = fromJSON(data, &want)
			}
			if (err == nil) == (wantErr == nil) && (err != nil || reflect.DeepEqual(got, want)) {
				break
			}
		}
		if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("%q: got %#v, %v; want %#v, %v", text, got, err, want, wantErr)
		}
	}
}

func TestDecodeYAMLMatchesTheLibrary(t *testing.T) {
	objecttest.Check(t, 2000, func(t *rapid.T) { decodesAsTheLibrary(t, objecttest.YAML(t, "", 2)) })
}

func TestFieldsMatchTheLibrary(t *testing.T) {
	objecttest.Check(t, 2000, func(t *rapid.T) {
		o, _ := New(objecttest.Map(t, 3))
		var want map[string]any
		if err := kjson.Unmarshal(o.JSON(), &want); err != nil || !reflect.DeepEqual(o.Fields(), want) {
			t.Fatalf("%s: got %#v; want %#v, %v", o.JSON(), o.Fields(), want, err)
		}
	})
}

func FuzzDecodeYAML(f *testing.F) {
	for _, seed := range []string{
		"a: [1, 2.5, on, ~]\n", "a: &x {1: b}\nc: {<<: *x}\n", "- !!binary /w==\n- 1e21\n- 2024-01-02\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { decodesAsTheLibrary(t, text) })
}
