package diff

import (
	"fmt"
	"testing"

	"github.com/preflux/preflux/object"
)

func TestACopyOfAnotherUnitsObjectIsNotAdded(t *testing.T) {
	unit := func(name string, values ...string) Unit {
		made := Unit{ID: object.ID{Kind: "HelmRelease", Namespace: "default", Name: name}}
		of := func(fields map[string]any) *object.Object {
			o, err := object.New(fields)
			if err != nil {
				t.Fatal(err)
			}
			return o
		}
		for _, value := range values {
			made.Objects = append(made.Objects, of(map[string]any{
				"apiVersion": "v1", "kind": "ConfigMap",
				"metadata": map[string]any{"name": "shared", "namespace": "default"},
				"data":     map[string]any{"key": value},
			}))
		}
		return made
	}
	for name, test := range map[string]struct {
		base, head []Unit
		want       string
	}{
		"equal, in a new unit":  {[]Unit{unit("a", "x")}, []Unit{unit("a", "x"), unit("b", "x")}, ""},
		"equal, in an old unit": {[]Unit{unit("a", "x"), unit("b")}, []Unit{unit("a", "x"), unit("b", "x")}, ""},
		"different": {
			[]Unit{unit("a", "x")}, []Unit{unit("a", "x"), unit("b", "y")}, "changed HelmRelease/default/b ",
		},
		"moved": {
			[]Unit{unit("a", "x")}, []Unit{unit("a"), unit("b", "y")},
			"changed HelmRelease/default/b HelmRelease/default/a",
		},
		"no copy": {[]Unit{unit("a")}, []Unit{unit("a"), unit("b", "x")}, "added HelmRelease/default/b "},
	} {
		found, err := Compare("cluster", WithCopies(test.base, test.head), test.head, Options{})
		got := ""
		for _, change := range found.Changes {
			got += fmt.Sprintf("%s %s %s", change.Status, change.Unit, change.MovedFrom)
		}
		if err != nil || got != test.want {
			t.Errorf("%s: got %q and the error %v, want %q", name, got, err, test.want)
		}
	}
}
