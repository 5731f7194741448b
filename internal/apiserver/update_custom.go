package apiserver

import (
	"context"
	"reflect"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"

	"github.com/preflux/preflux/object"
)

func updateCustom(update Update, described *shape, old, updated map[string]any) *Outcome {
	if !update.isComparable() {
		return &Outcome{Before: old, After: updated}
	}
	old = runtime.DeepCopyJSON(old)
	old["apiVersion"] = update.New.APIVersion
	before := runtime.DeepCopyJSON(old)
	admit(before, described)
	after, err := update.merged(before, old, updated)
	if err != nil { // One of them does not fit the schema, and validation says so if that matters.
		after = updated
	}
	after = runtime.DeepCopyJSON(after)
	admit(after, described)

	root := &node{report: &report{}, value: after}
	checkTransitions(before, root, described)
	outcome := &Outcome{Before: before, After: after}
	for _, problem := range root.problems {
		outcome.add(Refusal{Problem: problem})
	}
	return outcome
}

// isComparable is false if only a CRD's webhook can convert the old object to the new version.
func (u Update) isComparable() bool {
	return u.Old.APIVersion == u.New.APIVersion || u.CRD == nil ||
		object.String(u.CRD.Outline(), "spec", "conversion", "strategy") != "Webhook"
}

// checkTransitions runs the CEL rules that compare a field with oldSelf.
func checkTransitions(old any, n *node, s *shape) {
	if s == nil || s.custom == nil || !s.custom.ruled || old == nil || n.value == nil ||
		!s.form.takes(old) && s.form != anyForm || reflect.DeepEqual(old, n.value) {
		return
	}
	for _, err := range evaluate(n, old, s, comparesWithOld) {
		// A rule that cannot be evaluated has met a value which breaks the schema.
		if !strings.Contains(err.Detail, " evaluating rule: ") {
			n.locate(err.Field).breaksRule("cannot be updated", s, err)
		}
	}
	// The server pairs the items of a list only if they have keys.
	items := map[string]any{}
	for _, item := range object.List(old) {
		if len(s.keys) > 0 {
			identity, _ := s.identity(item)
			items[identity] = item
		}
	}
	for child := range n.children() {
		previous := object.Map(old)[child.step]
		if len(s.keys) > 0 {
			identity, _ := s.identity(child.value)
			previous = items[identity]
		}
		checkTransitions(previous, child, s.child(child.step))
	}
}

// ratchetsSince is the minor version from which an update may keep what a CRD has come to refuse.
const ratchetsSince = 30

// Ratchet returns those problems of a custom resource that stand on an update too. The
// server lets a field break its schema for as long as the field does not change.
func (s *Server) Ratchet(update Update, problems []Problem) []Problem {
	described := customShape(update.New.APIVersion, update.New.Kind, update.CRD)
	if described == nil || s.minor < ratchetsSince || !update.isComparable() {
		return problems
	}
	whole := described.custom.whole
	schema, err := structural.NewStructural(whole.props)
	if err != nil {
		return problems
	}
	old, updated := guessed(update.Old, update.CRD), guessed(update.New, update.CRD)
	admit(old, described)
	admit(updated, described)
	pair := common.NewCorrelatedObject(updated, old, &model.Structural{Structural: schema})
	errs := validation.ValidateCustomResourceUpdate(nil, updated, old, whole.validator, validation.WithRatcheting(pair))
	broken, _ := cel.NewValidator(schema, true, celconfig.PerCallLimit).Validate(context.Background(), nil, schema,
		updated, old, celconfig.RuntimeCELCostBudget, cel.WithRatcheting(pair))

	root := &node{value: updated}
	return slices.DeleteFunc(slices.Clone(problems), func(problem Problem) bool {
		// Server-side apply checks types before any of that, and metadata has rules of its own.
		if problem.WrongType || problem.ServerSideOnly || problem.Path.HasPrefix(object.Path{"metadata"}) {
			return false
		}
		return !slices.ContainsFunc(slices.Concat(errs, broken), func(err *field.Error) bool {
			at := root.locate(err.Field).path()
			return at.HasPrefix(problem.Path) || problem.Path.HasPrefix(at)
		})
	})
}
