package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kadmission "k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/preflux/preflux/object"
)

// A validator is a compiled ValidatingAdmissionPolicy.
type validator struct {
	validating.Validator
	validations []admissionv1.Validation
}

// compileValidator returns nil for a policy that does not compile. The server refuses that.
func compileValidator(policy *admissionv1.ValidatingAdmissionPolicy) *validator {
	spec := policy.Spec
	options := plugincel.OptionalVariableDeclarations{HasParams: spec.ParamKind != nil, HasAuthorizer: true}
	compiler := newCompiler(spec.Variables, options)
	checks := make([]plugincel.ExpressionAccessor, len(spec.Validations))
	messages := make([]plugincel.ExpressionAccessor, len(spec.Validations))
	for i, validation := range spec.Validations {
		checks[i] = &validating.ValidationCondition{
			Expression: validation.Expression, Message: validation.Message, Reason: validation.Reason,
		}
		if validation.MessageExpression != "" {
			messages[i] = &validating.MessageExpressionCondition{MessageExpression: validation.MessageExpression}
		}
	}
	compile := func(expressions []plugincel.ExpressionAccessor) plugincel.ConditionEvaluator {
		return compiler.CompileCondition(expressions, options, environment.StoredExpressions)
	}
	compiled := compile(checks)
	if len(compiled.CompilationErrors()) > 0 {
		return nil
	}
	conditions := compileConditions(compiler, options, spec.MatchConditions, spec.FailurePolicy)
	return &validator{
		validating.NewValidator(compiled, conditions, compile(nil), compile(messages), spec.FailurePolicy, nil),
		spec.Validations,
	}
}

func (r *review) validatingPolicies() []Objection {
	var objections []Objection
	for _, b := range r.selecting(r.validating) {
		denies := slices.Contains(b.actions, admissionv1.Deny)
		if !denies && !slices.Contains(b.actions, admissionv1.Warn) || b.policy.validator() == nil {
			continue
		}
		parameters, missing := r.parameters(b)
		objections = append(objections, missing...)
		for _, parameter := range parameters {
			for _, objection := range r.validate(b, parameter) {
				if !denies && objection.Effect == Refuses {
					objection.Effect = Warns
				}
				objections = append(objections, objection)
			}
		}
	}
	return objections
}

func (r *review) validate(b *binding, parameter *object.Object) []Objection {
	attributes := r.attributes(r.fields())
	versioned, err := kadmission.NewVersionedAttributes(attributes, attributes.GetKind(), unconverted)
	if err != nil {
		return nil // Nothing is converted, so nothing fails.
	}
	compiled := b.policy.validator()
	result := compiled.Validate(context.Background(), attributes.GetResource(), versioned, r.parameter(parameter),
		r.namespaceObject(), celconfig.RuntimeCELCostBudget, r.RBAC.authorizer())

	var objections []Objection
	for i, decision := range result.Decisions {
		// An error in a condition gives one decision for the whole policy.
		var validation admissionv1.Validation
		if len(result.Decisions) == len(compiled.validations) {
			validation = compiled.validations[i]
		}
		objection := Objection{By: b.ids(), Effect: Admits, Doubt: r.doubt(b, validation.Expression, parameter)}
		if parameter != nil {
			objection.Parameter = parameter.ID()
		}
		if decision.Action == validating.ActionDeny {
			message := strings.Join(strings.Fields(decision.Message), " ")
			objection.Effect = Refuses
			objection.IsInvalid = decision.Reason == "" || decision.Reason == metav1.StatusReasonInvalid
			objection.Message = fmt.Sprintf("the ValidatingAdmissionPolicy %s says: %s", b.policy.object.Name, message)
			objection.Path = namedField(r.Object, validation.Expression+" "+b.policy.shared)
			objection.Hint = exemptHint(b)
			if expression := strings.Join(strings.Fields(validation.Expression), " "); expression != "" &&
				len(expression) <= longestQuotedExpression {
				objection.Hint = "change the object so that " + expression + " is true, or " + objection.Hint
			}
			if message != validation.Message {
				objection.Computed = message
			}
		}
		if objection.Effect == Refuses || objection.Doubt != "" {
			objections = append(objections, objection)
		}
	}
	return objections
}

// longestQuotedExpression is as much CEL as a hint can show. The finding links to the policy.
const longestQuotedExpression = 120

func exemptHint(b *binding) string {
	return "exempt it in matchResources of the binding " + b.object.Name
}
