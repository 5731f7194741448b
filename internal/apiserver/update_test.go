package apiserver

import (
	"strings"
	"testing"
)

func TestUpdates(t *testing.T) {
	s, all := server(t, recordedVersion), loadSamples(t)
	for _, c := range readTable(t, "testdata/updates.txt") {
		name, _, _ := strings.Cut(c.edit, " ")
		var got string
		update := Update{Old: all[name], New: all.edit(t, c.edit), CRD: all.crd(all[name])}
		for _, problem := range s.Update(update).Problems {
			got += problem.Path.String()
			if problem.Doubt != "" {
				got += " ?"
			}
			got += "\n"
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.edit, got, c.want)
		}
	}
}

func TestAnUpdateWithNothingNewChangesNothing(t *testing.T) {
	s, all := server(t, recordedVersion), loadSamples(t)
	for name := range all {
		o := all.edit(t, name+" metadata.labels={owner: flux}")
		for _, method := range []Method{Apply, Adopt, Patch} {
			got := s.Update(Update{Old: o, New: o, CRD: all.crd(o), Method: method})
			if got.Changes() || got.Problems != nil {
				t.Errorf("%s, by method %d: got %+v", name, method, got)
			}
		}
	}
}

func TestOnlyAFieldsOwnerRemovesIt(t *testing.T) {
	s, all := server(t, recordedVersion), loadSamples(t)
	for method, want := range map[Method]bool{Apply: true, Patch: true, Replace: true, Adopt: false} {
		update := Update{Old: all["Deployment/web"], New: all.edit(t, "Deployment/web ~hostAliases"), Method: method}
		if got := s.Update(update).Changes("spec", "template"); got != want {
			t.Errorf("method %d: got %t", method, got)
		}
	}
}
