// Package admission predicts what the API server says to an object because of the other
// objects that the cluster holds: admission policies, Pod Security, LimitRanges and RBAC.
//
// Make a [Chain] for a cluster. [Chain.Mutate] comes before validation, and [Chain.Review]
// after it. The decisions are Kubernetes' own code.
package admission

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission/plugin/policy/generic"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	corelisters "k8s.io/client-go/listers/core/v1"
	psaapi "k8s.io/pod-security-admission/api"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/object"
)

// Holdings returns the objects of one kind that a cluster holds.
type Holdings func(group, kind string) []*object.Object

// A Chain is the admission control of one cluster. It is safe for concurrent use.
type Chain struct {
	server *apiserver.Server
	holds  Holdings

	namespaces  map[string]*object.Object
	limitRanges map[string][]*object.Object // by namespace
	mutating    []*binding
	validating  []*binding
	matcher     generic.PolicyMatcher
	ofPolicies  []*object.Object // all on which the policies' answers depend

	// RBAC is the cluster's authorization.
	RBAC *RBAC
}

// New returns the admission control that a cluster's objects set up.
func New(server *apiserver.Server, holds Holdings) *Chain {
	c := &Chain{
		server: server, holds: holds, RBAC: newRBAC(holds),
		namespaces: map[string]*object.Object{}, limitRanges: map[string][]*object.Object{},
	}
	for _, namespace := range holds("", "Namespace") {
		// Of several that share one, only some may give it labels.
		if known := c.namespaces[namespace.Name]; known == nil || len(namespace.JSON()) > len(known.JSON()) {
			c.namespaces[namespace.Name] = namespace
		}
	}
	for _, limitRange := range holds("", "LimitRange") {
		c.limitRanges[limitRange.Namespace] = append(c.limitRanges[limitRange.Namespace], limitRange)
	}
	c.mutating = c.bindings("MutatingAdmissionPolicy")
	c.validating = c.bindings("ValidatingAdmissionPolicy")
	c.matcher = generic.NewPolicyMatcher(matching.NewMatcher(namespaceLister{chain: c}, nil))
	c.ofPolicies = c.policyInputs()
	return c
}

func (c *Chain) policyInputs() []*object.Object {
	var inputs []*object.Object
	for _, b := range slices.Concat(c.mutating, c.validating) {
		inputs = slices.Concat(inputs, []*object.Object{b.object, b.policy.object}, b.policy.parameters)
	}
	if slices.ContainsFunc(inputs, func(o *object.Object) bool { return o.Contains("authorizer") }) {
		for _, kind := range []string{"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"} {
			inputs = append(inputs, c.holds(rbacv1.GroupName, kind)...)
		}
	}
	return inputs
}

// Inputs returns every object on which the answers for some namespaces depend. It
// returns none if every object is admitted as it is.
func (c *Chain) Inputs(namespaces []string) []*object.Object {
	inputs, hasPolicies := slices.Clone(c.ofPolicies), len(c.ofPolicies) > 0
	for _, name := range namespaces {
		inputs = append(inputs, c.limitRanges[name]...)
		if namespace := c.namespaces[name]; namespace != nil &&
			(hasPolicies || namespace.Contains(psaapi.EnforceLevelLabel)) {
			inputs = append(inputs, namespace)
		}
	}
	return inputs
}

// Mutates reports whether a policy may change an object.
func (c *Chain) Mutates() bool { return len(c.mutating) > 0 }

// A Request asks to create or update an object.
type Request struct {
	// CRD is as for [apiserver.Server.Validate].
	Object, CRD *object.Object
	// Old is the object that the cluster has, or nil.
	Old  *object.Object
	User Account
}

// An Objection is what admission has against a request.
type Objection struct {
	// By are the objects that bring it about, such as a policy and its binding.
	By      []object.ID
	Message string
	// Computed is the part of Message that may quote any of the object or its parameters.
	Computed string
	Path     object.Path // of the field at fault, if that is known
	Hint     string
	Effect   Effect
	// IsInvalid says that the server gives the reason Invalid, as it does for a broken schema.
	IsInvalid bool
	// Doubt, if set, says what is not known that could change the answer.
	Doubt string
	// LacksParameters says that the doubt is a binding's missing parameters.
	LacksParameters bool
	// Parameter is the object that the policy was given, if any.
	Parameter object.ID
}

// An Effect says what comes of an objection.
type Effect uint8

// The effects.
const (
	Refuses     Effect = iota
	RefusesPods        // the object is admitted, but not the Pods that it makes
	Warns
	Admits // there is only the doubt
)

// Review returns the objections to a request whose object has been through [Chain.Mutate].
func (c *Chain) Review(r Request) []Objection {
	one := c.newReview(r)
	objections := slices.Concat(one.namespaceLabels(), one.limits(), one.podSecurity(), one.validatingPolicies())
	pod, at := podOf(r.Object)
	if pod == nil {
		return objections
	}
	// Whatever makes the Pods runs in kube-system.
	podRequest := Request{Object: pod, User: Account{Namespace: "kube-system", Name: "replicaset-controller"}}
	var refusals []Objection
	podRequest.Object, refusals = c.Mutate(podRequest)
	for _, objection := range append(refusals, c.Review(podRequest)...) {
		if objection.Effect == Refuses {
			objection.Effect = RefusesPods
		}
		if objection.Path != nil {
			objection.Path = at.Child(objection.Path...)
		}
		if !slices.ContainsFunc(objections, func(known Objection) bool { return known.Message == objection.Message }) {
			objections = append(objections, objection)
		}
	}
	return objections
}

// A review is the work on one request.
type review struct {
	*Chain
	Request
	// fields are the object's with its defaults, or nil if it cannot be read. Most reviews
	// never need them.
	fields func() map[string]any
}

func (c *Chain) newReview(r Request) *review {
	return &review{c, r, sync.OnceValue(func() map[string]any { return c.server.Defaulted(r.Object, r.CRD) })}
}

// typed returns fields in a Go type. It returns nil if they do not fit, which validation reports.
func typed[T any](fields map[string]any) *T {
	value := new(T)
	if fields == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, value) != nil {
		return nil
	}
	return value
}

// namespace returns one as the cluster has it. One that it does not show has only its name.
func (c *Chain) namespace(name string) *corev1.Namespace {
	namespace := &corev1.Namespace{}
	if o := c.namespaces[name]; o != nil {
		_ = o.Decode(namespace) // Validation reports one that does not fit.
	}
	namespace.Name = name
	namespace.Labels = labels.Merge(namespace.Labels, labels.Set{corev1.LabelMetadataName: name})
	return namespace
}

type namespaceLister struct {
	corelisters.NamespaceLister
	chain *Chain
}

func (l namespaceLister) Get(name string) (*corev1.Namespace, error) {
	return l.chain.namespace(name), nil
}
