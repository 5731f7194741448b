package admission

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured/unstructuredscheme"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kadmission "k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/generic"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/object"
)

const policyGroup = "admissionregistration.k8s.io"

// A policy is a ValidatingAdmissionPolicy or a MutatingAdmissionPolicy.
type policy struct {
	object *object.Object
	generic.PolicyAccessor
	// parameters are the cluster's objects of its paramKind.
	parameters []*object.Object
	// shared is the text of its variables and conditions, on which all its answers may depend.
	shared string

	// Only one of these is set. They compile its expressions.
	validator func() *validator
	mutator   func() *mutator
}

// A binding puts a policy to use.
type binding struct {
	object *object.Object
	generic.BindingAccessor
	policy  *policy
	actions []admissionv1.ValidationAction
}

// bindings returns those for one kind of policy, in the order that they are applied.
func (c *Chain) bindings(kind string) []*binding {
	policies := map[string]*policy{}
	for _, o := range c.holds(policyGroup, kind) {
		// The server refuses a policy that it cannot read, and validation says so.
		if read := c.readPolicy(o); read != nil {
			policies[o.Name] = read
		}
	}
	var all []*binding
	for _, o := range c.holds(policyGroup, kind+"Binding") {
		// The bindings of both kinds have the same fields, in every version.
		spec := typed[admissionv1.ValidatingAdmissionPolicyBinding](c.server.Defaulted(o, nil))
		if spec != nil && policies[spec.Spec.PolicyName] != nil {
			accessor := validating.NewValidatingAdmissionPolicyBindingAccessor(spec)
			all = append(all, &binding{o, accessor, policies[spec.Spec.PolicyName], spec.Spec.ValidationActions})
		}
	}
	slices.SortStableFunc(all, func(a, b *binding) int {
		return cmp.Or(strings.Compare(a.policy.object.Name, b.policy.object.Name),
			strings.Compare(a.object.Name, b.object.Name))
	})
	return slices.CompactFunc(all, func(a, b *binding) bool { return a.object.Name == b.object.Name })
}

func (c *Chain) readPolicy(o *object.Object) *policy {
	fields := c.server.Defaulted(o, nil)
	p := &policy{
		object: o, shared: fmt.Sprint(object.List(fields, "spec", "variables"),
			object.List(fields, "spec", "matchConditions")),
	}
	if o.Kind == "MutatingAdmissionPolicy" {
		spec := typed[admissionv1.MutatingAdmissionPolicy](fields)
		if spec == nil {
			return nil
		}
		p.PolicyAccessor = mutating.NewMutatingAdmissionPolicyAccessor(spec)
		p.mutator = compiledOnce(&mutators, c.server, o, func() *mutator { return compileMutator(spec) })
	} else {
		spec := typed[admissionv1.ValidatingAdmissionPolicy](fields)
		if spec == nil {
			return nil
		}
		p.PolicyAccessor = validating.NewValidatingAdmissionPolicyAccessor(spec)
		p.validator = compiledOnce(&validators, c.server, o, func() *validator { return compileValidator(spec) })
	}
	if kind := p.GetParamKind(); kind != nil {
		p.parameters = c.holds(object.GroupOf(kind.APIVersion), kind.Kind)
	}
	return p
}

type policyKey struct {
	digest [sha256.Size]byte
	minor  int // of the server, whose defaults the policy has
}

// Compiled policies are shared by all clusters and runs. The budgets count them.
var (
	mutators   = memo.Map[policyKey, *mutator]{Budget: 200}
	validators = memo.Map[policyKey, *validator]{Budget: 200}
)

func compiledOnce[T any](
	known *memo.Map[policyKey, T], server *apiserver.Server, policy *object.Object, compile func() T,
) func() T {
	return sync.OnceValue(func() T {
		compiled, _ := known.Try(policyKey{policy.Digest(), server.Minor()}, func() (T, int, error) {
			return compile(), 1, nil
		})
		return compiled
	})
}

func (b *binding) ids() []object.ID { return []object.ID{b.policy.object.ID(), b.object.ID()} }

// failsClosed reports whether an error in a policy refuses the request.
func (p *policy) failsClosed() bool {
	return p.GetFailurePolicy() == nil || *p.GetFailurePolicy() == admissionv1.Fail
}

// attributes returns a request for the given form of its object.
func (r *review) attributes(fields map[string]any) kadmission.Attributes {
	operation, options := kadmission.Create, runtime.Object(&metav1.CreateOptions{})
	var old runtime.Object
	if r.Old != nil {
		operation, options = kadmission.Update, &metav1.UpdateOptions{}
		old = &unstructured.Unstructured{Object: r.server.Defaulted(r.Old, r.CRD)}
	}
	o, namespace := r.Object, r.Object.Namespace
	switch {
	case o.Is("", "Namespace"):
		namespace = o.Name
	case apiserver.ClusterScoped(o.Group(), o.Kind):
		namespace = ""
	}
	return kadmission.NewAttributesRecord(&unstructured.Unstructured{Object: fields}, old,
		schema.FromAPIVersionAndKind(o.APIVersion, o.Kind), namespace, o.Name, apiserver.Resource(o, r.CRD), "",
		operation, options, false, r.User.info())
}

// unconverted lets Kubernetes' packages work on objects in the version that they were sent in.
var unconverted = &kadmission.RuntimeObjectInterfaces{
	ObjectTyper:              unstructuredscheme.NewUnstructuredObjectTyper(),
	ObjectCreater:            unstructuredscheme.NewUnstructuredCreator(),
	EquivalentResourceMapper: runtime.NewEquivalentResourceRegistry(),
}

// selecting returns those of some bindings whose rules and selectors take in the request.
func (r *review) selecting(bindings []*binding) []*binding {
	var attributes kadmission.Attributes
	return slices.DeleteFunc(slices.Clone(bindings), func(b *binding) bool {
		if !b.policy.mayConcern(r.Object) {
			return true
		}
		if attributes == nil {
			attributes = r.attributes(r.fields())
		}
		selects, _, _, _ := r.matcher.DefinitionMatches(attributes, unconverted, b.policy)
		isBound, _ := r.matcher.BindingMatches(attributes, unconverted, b)
		return r.fields() == nil || !selects || !isBound
	})
}

// mayConcern saves defaulting the many objects that a policy has no rule for.
func (p *policy) mayConcern(o *object.Object) bool {
	constraints := p.GetMatchConstraints()
	if constraints == nil || o.Group() == policyGroup && strings.Contains(o.Kind, "AdmissionPolicy") {
		return false // The server lets no policy lock the policies.
	}
	// A plural need not be made from the kind, but always is for a built-in one.
	isBuiltin := legacyscheme.Scheme.IsGroupRegistered(o.Group())
	return slices.ContainsFunc(constraints.ResourceRules, func(rule admissionv1.NamedRuleWithOperations) bool {
		hasResource := !isBuiltin || slices.ContainsFunc(rule.Resources, func(resource string) bool {
			return strings.HasPrefix(resource, "*") || strings.HasPrefix(resource, apiserver.Resource(o, nil).Resource)
		})
		return hasResource && (slices.Contains(rule.APIGroups, "*") || slices.Contains(rule.APIGroups, o.Group()))
	})
}

// parameters returns the objects that a binding gives its policy, each in turn. A policy
// that takes none gets one nil. If there are none though there have to be, it objects.
func (r *review) parameters(b *binding) ([]*object.Object, []Objection) {
	kind, ref := b.policy.GetParamKind(), b.GetParamRef()
	if kind == nil || ref == nil {
		return []*object.Object{nil}, nil
	}
	selector, _ := metav1.LabelSelectorAsSelector(ref.Selector) // Validation reports a bad one.
	found := slices.DeleteFunc(slices.Clone(b.policy.parameters), func(o *object.Object) bool {
		if o.Namespace != "" && o.Namespace != cmp.Or(ref.Namespace, r.Object.Namespace) {
			return true
		}
		if ref.Name != "" || selector == nil {
			return o.Name != ref.Name
		}
		return !selector.Matches(labels.Set((&unstructured.Unstructured{Object: o.Outline()}).GetLabels()))
	})
	if len(found) > 0 {
		return found, nil
	}
	missing := Objection{
		By: b.ids(), Effect: Admits, LacksParameters: true,
		Message: fmt.Sprintf("the binding %s finds no %s for its policy's parameters", b.object.Name, kind.Kind),
		Doubt:   "the parameters of " + b.object.ID().String(),
	}
	if action := ref.ParameterNotFoundAction; action != nil && *action == admissionv1.DenyAction &&
		b.policy.failsClosed() {
		missing.Effect = Refuses
	}
	return nil, []Objection{missing}
}

func (r *review) parameter(o *object.Object) runtime.Object {
	if o == nil {
		return nil
	}
	var crd *object.Object
	for _, candidate := range r.holds("apiextensions.k8s.io", "CustomResourceDefinition") {
		if strings.HasSuffix(candidate.Name, "."+o.Group()) &&
			object.String(candidate.Outline(), "spec", "names", "kind") == o.Kind {
			crd = candidate
		}
	}
	return &unstructured.Unstructured{Object: r.server.Defaulted(o, crd)}
}

// namespaceObject returns the namespace that expressions see.
func (r *review) namespaceObject() *corev1.Namespace {
	if r.Object.Namespace == "" || apiserver.ClusterScoped(r.Object.Group(), r.Object.Kind) {
		return nil
	}
	return r.namespace(r.Object.Namespace)
}

// doubt says what is not known that a policy's answer to some expressions may depend on.
func (r *review) doubt(b *binding, expressions string, parameter *object.Object) string {
	text := b.policy.shared + " " + expressions
	if len(b.policy.object.Placeholders.Within(text)) > 0 {
		return "a part of " + b.policy.object.ID().String()
	}
	namespace := r.namespaces[r.Object.Namespace]
	if strings.Contains(text, "namespaceObject") {
		if namespace == nil {
			return "the namespace " + r.Object.Namespace
		}
		if doubt := doubtAbout(text, namespace); doubt != "" {
			return doubt
		}
	}
	return doubtAbout(text, r.Object, parameter)
}

// newCompiler returns a compiler that knows a policy's variables.
func newCompiler(
	variables []admissionv1.Variable, options plugincel.OptionalVariableDeclarations,
) *plugincel.CompositedCompiler {
	// The base environment always extends.
	compiler, _ := plugincel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	for _, variable := range variables {
		compiler.CompileAndStoreVariable(&validating.Variable{Name: variable.Name, Expression: variable.Expression},
			options, environment.StoredExpressions)
	}
	return compiler
}

// compileConditions returns nil for a policy without matchConditions.
func compileConditions(
	compiler *plugincel.CompositedCompiler, options plugincel.OptionalVariableDeclarations,
	conditions []admissionv1.MatchCondition, onFailure *admissionv1.FailurePolicyType,
) matchconditions.Matcher {
	if len(conditions) == 0 {
		return nil
	}
	var expressions []plugincel.ExpressionAccessor
	for i := range conditions {
		expressions = append(expressions, (*matchconditions.MatchCondition)(&conditions[i]))
	}
	return matchconditions.NewMatcher(compiler.CompileCondition(expressions, options, environment.StoredExpressions),
		onFailure, "policy", "validate", "")
}
