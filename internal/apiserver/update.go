package apiserver

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/preflux/preflux/object"
)

// An Update is a request to change an object that the server holds.
type Update struct {
	// Old is what was sent last. CRD is as for [Server.Validate].
	Old, New, CRD *object.Object
	Method        Method
	// DefaultClass is the StorageClass that a claim without one has been given, if known.
	DefaultClass string
}

// An Outcome is what comes of an update.
type Outcome struct {
	// Problems are those which the object would not have if it were new.
	Problems []Refusal
	// Before and After are the object as it is stored, without status and bookkeeping.
	// They must not be modified.
	Before, After map[string]any
}

// A Refusal is a problem of an update.
type Refusal struct {
	Problem
	// Doubt, if set, is what only the cluster knows, with which the update may be accepted.
	Doubt string
	// Leftover says that the field is not in the manifest: the server has filled it in.
	Leftover bool
}

// Changes reports whether the update changes what is stored at a path, or anywhere.
func (o *Outcome) Changes(at ...string) bool {
	before, _ := object.Get(o.Before, at...)
	after, _ := object.Get(o.After, at...)
	return !reflect.DeepEqual(before, after)
}

// Update predicts what the server does with an update. The old object is taken to be
// stored, even if a new cluster would refuse it.
func (s *Server) Update(update Update) *Outcome {
	old, updated := guessed(update.Old, update.CRD), guessed(update.New, update.CRD)
	outcome := s.update(update, old, updated)
	if len(outcome.Problems) == 0 {
		return outcome
	}
	alike := assumingUnchanged(update, old, updated)
	if alike == nil {
		return outcome
	}
	certain := s.update(update, old, alike).Problems
	for i, problem := range outcome.Problems {
		if !slices.ContainsFunc(certain, func(other Refusal) bool { return slices.Equal(other.Path, problem.Path) }) {
			outcome.Problems[i].Doubt = "a value that only the cluster has"
		}
	}
	return outcome
}

func (s *Server) update(update Update, old, updated map[string]any) *Outcome {
	outcome := &Outcome{Before: old, After: updated}
	o := update.New
	if described := rootShape(o.APIVersion, o.Kind, update.CRD); described.custom != nil {
		s.WithGates(func() { outcome = updateCustom(update, described, old, updated) })
	} else if kind := builtinOf(kindOf(o)); kind != nil {
		s.WithGates(func() { outcome = kind.update(update, old, updated) })
	}
	outcome.Before, outcome.After = content(outcome.Before), content(outcome.After)
	return outcome
}

// guessed returns an object with a guess for each placeholder.
func guessed(o, crd *object.Object) map[string]any {
	root := rootOf(o)
	return withGuesses(object.Map(root.value), unknownsOf(root, rootShape(o.APIVersion, o.Kind, crd)))
}

// assumingUnchanged returns the new object with the old value in each field that may well
// be the same, since a placeholder has come or gone. It returns nil if there is none.
func assumingUnchanged(update Update, old, updated map[string]any) map[string]any {
	placeholders := update.Old.Placeholders.With(update.New.Placeholders...)
	if len(placeholders) == 0 {
		return nil
	}
	var alike map[string]any
	written := update.Old.Outline()
	object.Leaves(update.New.Outline(), func(at object.Path, leaf any) {
		was, found := object.Get(old, at...)
		if !found || slices.Equal(placeholders.Within(object.String(written, at...)),
			placeholders.Within(object.String(leaf))) {
			return
		}
		if alike == nil {
			alike = runtime.DeepCopyJSON(updated)
		}
		object.Set(alike, at, was)
	})
	return alike
}

// content returns what tells whether an object has changed, as Flux compares it.
func content(fields map[string]any) map[string]any {
	kept := map[string]any{}
	for key, value := range fields {
		if key != "status" && key != "apiVersion" {
			kept[key] = value
		}
	}
	metadata := map[string]any{}
	for _, section := range []string{"labels", "annotations"} {
		if entries := object.Map(fields, "metadata", section); len(entries) > 0 {
			metadata[section] = entries
		}
	}
	kept["metadata"] = metadata
	return kept
}
