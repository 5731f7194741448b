package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/postbuild"
)

// Variables are a Kustomization's postBuild variables, by source.
type Variables struct {
	// Sources are in Flux's order: those of substituteFrom, then substitute. A
	// later one wins.
	Sources []VariableSource
	// Open says that variables may exist of which not even the name is known.
	Open bool
}

// A VariableSource is a ConfigMap, a Secret or the inline map.
type VariableSource struct {
	Data
	ID object.ID // zero for the inline map
	// Field is where the Kustomization names it.
	Field object.Path
}

// IsSecret reports whether the source's values must not be shown.
func (s VariableSource) IsSecret() bool { return s.ID.Kind == "Secret" }

// Find returns the source that gives a variable its value.
func (v *Variables) Find(name string) (VariableSource, bool) {
	for _, source := range slices.Backward(v.Sources) {
		if _, found := source.Values[name]; found {
			return source, true
		}
	}
	return VariableSource{}, false
}

// Names lists the variables that are known to be set.
func (v *Variables) Names() []string {
	var names []string
	for _, source := range v.Sources {
		names = slices.AppendSeq(names, maps.Keys(source.Values))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Invalid lists the variables whose names fail the Kustomization.
func (v *Variables) Invalid() []string { return slices.DeleteFunc(v.Names(), postbuild.ValidName) }

func (v *Variables) exist() bool {
	return v.Open || slices.ContainsFunc(v.Sources, func(s VariableSource) bool { return len(s.Values) > 0 })
}

// variables loads a Kustomization's variables. A required source that is missing
// is taken as open, so that its variables are not each reported as well.
func (v *view) variables(spec *kustomizev1.PostBuild) (_ *Variables, complete bool) {
	variables, complete := &Variables{}, true
	for i, from := range spec.SubstituteFrom {
		field := object.Path{"spec", "postBuild", "substituteFrom"}.Index(i)
		data := v.need(from.Kind, from.Name, field.Child("name"), from.Optional)
		missing := data.By == object.ID{} && !from.Optional
		variables.Open, complete = variables.Open || data.Open || missing, complete && !missing
		id := object.ID{Kind: from.Kind, Namespace: v.id.Namespace, Name: from.Name}
		variables.Sources = append(variables.Sources, VariableSource{Data: data, ID: id, Field: field})
	}
	inline := VariableSource{Field: object.Path{"spec", "postBuild", "substitute"}, Data: Data{Values: map[string][]byte{}}}
	for name, value := range spec.Substitute {
		inline.Values[name] = []byte(value)
	}
	variables.Sources = append(variables.Sources, inline)
	return variables, complete
}

// answerVariable describes a variable for the memo.
func (v *view) answerVariable(name string) string {
	source, found := v.outcome.Variables.Find(name)
	return fmt.Sprintf("%t %t %t %s", found, source.IsSecret(), v.isSecret(source, name), source.Values[name])
}

// isSecret reports whether a variable holds a Secret's value, maybe one that an
// earlier substitution put there.
func (v *view) isSecret(source VariableSource, name string) bool {
	known := v.outcome.Secrets
	if source.owner != nil {
		known = source.owner.Secrets
	}
	return source.IsSecret() || slices.ContainsFunc(known, func(secret string) bool {
		return strings.Contains(string(source.Values[name]), secret)
	})
}

// useVariables passes on the secrecy of the variables that a render read.
func (v *view) useVariables(asked []question) {
	for _, q := range asked {
		if q.Topic != aboutVariable {
			continue
		}
		source, _ := v.outcome.Variables.Find(q.Subject)
		if v.use(source.Data); source.IsSecret() {
			v.keepSecret(string(source.Values[q.Subject]))
		}
	}
}
