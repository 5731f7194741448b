package admission

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kadmission "k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/object"
)

// A mutator is a compiled MutatingAdmissionPolicy.
type mutator struct {
	compiler   *plugincel.CompositedCompiler
	conditions matchconditions.Matcher // nil if there are none
	patchers   []patch.Patcher
	// again says that it runs once more if a later policy changes the object.
	again bool
	text  string // of its mutations
}

// compileMutator returns nil for a policy that does not compile. The server refuses that.
func compileMutator(policy *admissionv1.MutatingAdmissionPolicy) *mutator {
	spec := policy.Spec
	options := plugincel.OptionalVariableDeclarations{HasParams: spec.ParamKind != nil, HasAuthorizer: true}
	m := &mutator{
		compiler: newCompiler(spec.Variables, options),
		again:    spec.ReinvocationPolicy == admissionv1.IfNeededReinvocationPolicy,
	}
	m.conditions = compileConditions(m.compiler, options, spec.MatchConditions, spec.FailurePolicy)
	options.HasPatchTypes = true
	for _, mutation := range spec.Mutations {
		var expression plugincel.ExpressionAccessor
		newPatcher := patch.NewJSONPatcher
		switch {
		case mutation.JSONPatch != nil:
			expression = &patch.JSONPatchCondition{Expression: mutation.JSONPatch.Expression}
		case mutation.ApplyConfiguration != nil:
			expression = &patch.ApplyConfigurationCondition{Expression: mutation.ApplyConfiguration.Expression}
			newPatcher = patch.NewApplyConfigurationPatcher
		default:
			return nil
		}
		compiled := m.compiler.CompileMutatingEvaluator(expression, options, environment.StoredExpressions)
		if len(compiled.CompilationErrors()) > 0 {
			return nil
		}
		m.patchers = append(m.patchers, newPatcher(compiled))
		m.text += " " + expression.GetExpression()
	}
	return m
}

// Mutate returns a request's object as the MutatingAdmissionPolicies leave it. That is the
// same object if none changes it. A policy that fails is an objection.
func (c *Chain) Mutate(r Request) (*object.Object, []Objection) {
	original := r.Object
	var objections []Objection
	for _, isSecondRound := range []bool{false, true} {
		for _, b := range c.mutating {
			if !b.policy.mayConcern(r.Object) {
				continue
			}
			one := c.newReview(r)
			if len(one.selecting([]*binding{b})) == 0 || b.policy.mutator() == nil ||
				isSecondRound && !b.policy.mutator().again {
				continue
			}
			parameters, missing := one.parameters(b)
			objections = append(objections, missing...)
			for _, parameter := range parameters {
				var failed []Objection
				r.Object, failed = c.newReview(r).mutate(b, parameter)
				objections = append(objections, failed...)
			}
		}
		if r.Object == original {
			break
		}
	}
	return r.Object, objections
}

func (r *review) mutate(b *binding, parameter *object.Object) (*object.Object, []Objection) {
	fields, err := r.patched(b.policy.mutator(), parameter)
	if err != nil && b.policy.failsClosed() {
		cause := strings.Join(strings.Fields(err.Error()), " ")
		return r.Object, []Objection{{
			By: b.ids(), Computed: cause, Doubt: r.doubt(b, b.policy.mutator().text, parameter),
			Message: fmt.Sprintf("the MutatingAdmissionPolicy %s fails on it: %s", b.policy.object.Name, cause),
			Hint: "add an entry to matchConditions that makes the policy skip objects like this one, or " +
				exemptHint(b),
		}}
	}
	if err != nil || fields == nil || reflect.DeepEqual(fields, r.fields()) {
		return r.Object, nil
	}
	// What stood for a placeholder is unknown again.
	object.Leaves(r.Object.Outline(), func(at object.Path, leaf any) {
		if _, found := object.Get(fields, at...); found && r.Object.Placeholders.In(object.String(leaf)) {
			object.Set(fields, at, leaf)
		}
	})
	mutated, _ := object.New(fields) // They were decoded from JSON.
	return mutated.Holding(r.Object.Placeholders.With(b.policy.object.Placeholders...)), nil
}

// patched returns nil if the policy's conditions do not hold.
func (r *review) patched(m *mutator, parameter *object.Object) (map[string]any, error) {
	attributes := r.attributes(runtime.DeepCopyJSON(r.fields()))
	versioned, err := kadmission.NewVersionedAttributes(attributes, attributes.GetKind(), unconverted)
	if err != nil {
		return nil, err
	}
	bindings := plugincel.OptionalVariableBindings{
		VersionedParams: r.parameter(parameter), Authorizer: r.RBAC.authorizer(),
	}
	ctx := m.compiler.CreateContext(context.Background())
	if m.conditions != nil {
		if result := m.conditions.Match(ctx, versioned, bindings.VersionedParams,
			r.RBAC.authorizer()); !result.Matches {
			return nil, result.Error
		}
	}
	for _, patcher := range m.patchers {
		patched, err := patcher.Patch(m.compiler.CreateContext(context.Background()), patch.Request{
			MatchedResource: attributes.GetResource(), VersionedAttributes: versioned, ObjectInterfaces: unconverted,
			OptionalVariables: bindings, Namespace: r.namespaceObject(),
			TypeConverter: apiserver.TypeConverter(r.Object, r.CRD),
		}, celconfig.RuntimeCELCostBudget)
		if err != nil {
			return nil, err
		}
		versioned.UpdateObject(patched)
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(versioned.VersionedObject.Object())
}
