package postbuild

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/preflux/preflux/object"
)

// Skipped reports the expressions that Flux leaves in an object although they
// were evidently meant to be replaced. ran says whether substitution ran at all
// for the object's Kustomization. Call it before [Substitution.Apply].
func (s *Substitution) Skipped(fields map[string]any, ran bool) (problems []Problem) {
	report := func(cause Cause, at object.Path, text string, wanted func(name string) bool) {
		for _, e := range Expressions(text) {
			if names := e.Names(); !e.Escaped && slices.ContainsFunc(names, wanted) {
				problems = append(problems, Problem{Cause: cause, Path: at, Expression: e.Text, Variables: names})
				return
			}
		}
	}
	switch {
	case OptedOut(fields):
		for _, field := range []string{"name", "namespace"} {
			report(SkippedOptOut, object.Path{"metadata", field}, object.String(fields, "metadata", field), ValidName)
		}
	case !ran:
		for _, site := range findSites(fields) {
			report(SkippedNoVars, site.path, site.text, ValidName)
		}
	case fields["kind"] == "Secret":
		data := object.Map(fields, "data")
		for _, key := range slices.Sorted(maps.Keys(data)) {
			text, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(object.String(data, key)), ""))
			report(SkippedInBytes, object.Path{"data", key}, string(text), func(name string) bool {
				_, set := s.Lookup(name)
				return set
			})
		}
	}
	return problems
}
