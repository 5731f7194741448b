package engine

import (
	"maps"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/object"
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
		id := object.ID{Kind: from.Kind, Namespace: v.id.Namespace, Name: from.Name}
		data := v.need(id, field.Child("name"), from.Optional)
		missing := data.By == object.ID{} && !from.Optional
		variables.Open, complete = variables.Open || data.Open || missing, complete && !missing
		variables.Sources = append(variables.Sources, VariableSource{Data: data, ID: id, Field: field})
	}
	inline := VariableSource{Field: object.Path{"spec", "postBuild", "substitute"}}
	inline.Values = map[string][]byte{}
	inline.Placeholders = v.definition.Manifest.Placeholders
	for name, value := range spec.Substitute {
		inline.Values[name] = []byte(value)
	}
	variables.Sources = append(variables.Sources, inline)
	return variables, complete
}

// value returns a variable's value, and the placeholders in it.
func (v *Variables) value(name string) (value string, placeholders object.Placeholders, set bool) {
	source, set := v.Find(name)
	value = string(source.Values[name])
	return value, source.Placeholders.Within(value), set
}

// useVariables notes where the variables that a render read came from.
func (v *view) useVariables(asked []question) {
	for _, q := range asked {
		if q.Topic == aboutVariable {
			source, _ := v.result.Variables.Find(q.Subject)
			v.use(source.Data)
		}
	}
}

// Defaulted returns the variables whose defaults a Kustomization uses, although a
// source with unknown keys may set them.
func (u *Unit) Defaulted() []string {
	var names []string
	for _, q := range u.Result.asked {
		if q.Topic != aboutVariable || !u.Result.Variables.Open || q.Subject == postbuild.QuoteVariable {
			continue
		}
		_, isSet := u.Result.Variables.Find(q.Subject)
		if !isSet && !u.Result.Build.Issued.Is(object.Placeholder(q.Subject)) {
			names = append(names, q.Subject)
		}
	}
	return names
}

// UsedVariables returns the names that a Kustomization's objects ask for, set or not.
func (u *Unit) UsedVariables() []string {
	var names []string
	for _, q := range u.Result.asked {
		if q.Topic == aboutVariable && q.Subject != postbuild.QuoteVariable {
			names = append(names, q.Subject)
		}
	}
	return names
}
