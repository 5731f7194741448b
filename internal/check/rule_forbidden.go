package check

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preflux/preflux/internal/admission"
	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var forbiddenRule = &Rule{
	Name:     "forbidden",
	Severity: result.Error,
	Summary:  "A unit's service account may not apply an object",
	Doc: "The service account that a unit names in `serviceAccountName`, or gets from\n" +
		"`--default-service-account`, is not allowed to apply one of its objects or to use Helm's storage, or\n" +
		"would grant permissions that it does not have. Preflux evaluates the RBAC objects in the repository\n" +
		"and Kubernetes' default roles. If no binding names the service account, Preflux assumes that it is\n" +
		"set up outside Git, unless its name looks like a typo for one that is bound.",
	Run: func(p *Pass) { p.eachUnit(p.authorize) },
}

// A denial is one thing that an account may not do.
type denial struct {
	object    *object.Object // nil for Helm's storage
	namespace string
	what      string
	// inUnknownGroup says that nothing here defines the object's kind.
	inUnknownGroup bool
}

func (p *Pass) authorize(u *engine.Unit) {
	account, impersonated := p.account(u)
	if !impersonated || u.Failed() {
		return
	}
	if u.Manifest.Placeholders.In(account.String()) {
		p.assume(u, assumedRights(account))
		return
	}
	rbac := p.chain(u).RBAC
	rights := rbac.RightsOf(account)
	if rights.AllowAnything() {
		return
	}
	denials := slices.Concat(storageDenials(u, rights), p.objectDenials(u, rights))
	if len(denials) == 0 {
		return
	}
	accountSpot := p.tracer.Unit(u, trace.At("spec", "serviceAccountName"))
	if !rbac.IsBound(account) {
		p.unbound(u, account, accountSpot, denials[0])
		return
	}

	told := map[string]bool{}
	for _, one := range denials {
		if told[one.what] {
			continue
		}
		told[one.what] = true
		// An operator that installs its own CRDs adds its kinds to admin and edit.
		if !p.ClosedWorld && (one.inUnknownGroup && rights.Allow("create", secrets, one.namespace, "") ||
			rights.MissingRole(one.namespace) != nil) {
			p.assume(u, assumption(result.AssumedOther, rbacHint, "the service account %s may %s", account, one.what))
			continue
		}
		d := finding(accountSpot, "%s cannot be installed: its service account %s may not %s", u.ID, account, one.what)
		if one.object != nil {
			spot := p.tracer.Field(u, one.object, trace.At())
			d = finding(spot, "%s is refused: the service account %s may not %s", one.object.ID(), account, one.what)
			d.note(accountSpot.Pos, "%s applies it with that account", u.ID)
		}
		p.report(u, d.hint("bind the service account to a Role or ClusterRole that allows this, or set "+
			"serviceAccountName to one that is allowed"))
	}
}

const rbacHint = "pass --supply a file with the output of kubectl get -A -o json " +
	"clusterroles,clusterrolebindings,roles,rolebindings"

var secrets = schema.GroupResource{Resource: "secrets"}

func assumedRights(account admission.Account) Assumption {
	return assumption(result.AssumedOther, rbacHint,
		"the service account %s, which no binding in the repository names, has the permissions that it needs", account)
}

// unbound reports an account to which the repository gives no rights at all.
func (p *Pass) unbound(u *engine.Unit, account admission.Account, spot trace.Spot, first denial) {
	var neighbours []string
	for _, bound := range p.chain(u).RBAC.BoundAccounts() {
		if bound.Namespace == account.Namespace {
			neighbours = append(neighbours, bound.Name)
		}
	}
	meant := near.Typo(account.Name, neighbours)
	if meant == "" && !p.ClosedWorld {
		p.assume(u, assumedRights(account))
		return
	}
	d := finding(spot, "no binding gives the service account %s any permissions, so %s may not %s", account, u.ID,
		first.what)
	d.hint("add a RoleBinding or ClusterRoleBinding for it; if that is done outside Git, %s", rbacHint)
	if meant != "" {
		d.hint("did you mean %s?", meant)
	}
	p.report(u, d)
}

func storageDenials(u *engine.Unit, rights *admission.Rights) []denial {
	if u.Release == nil {
		return nil
	}
	namespace := u.Release.GetStorageNamespace()
	for _, verb := range []string{"list", "create", "update"} {
		if !rights.Allow(verb, secrets, namespace, "") {
			what := fmt.Sprintf("%s secrets in the namespace %s, where Helm stores the release", verb, namespace)
			return []denial{{namespace: namespace, what: what}}
		}
	}
	return nil
}

func (p *Pass) objectDenials(u *engine.Unit, rights *admission.Rights) []denial {
	// A server-side apply is a patch, and of a new object also a create.
	verbs := []string{"patch", "create"}
	switch {
	case p.appliesClientSide(u):
		verbs = []string{"get", "create"}
	case u.Release != nil:
		verbs = []string{"get", "patch", "create"}
	}
	var denials []denial
	for i, o := range u.Result.Objects {
		served := p.serving(u).objects[i]
		resource := apiserver.Resource(o, served.crd.Object).GroupResource()
		one := denial{object: o, inUnknownGroup: len(p.GroupAPIs(u.Target, o.Group())) == 0}
		where := "in the whole cluster"
		if served.namespaced {
			one.namespace, where = o.Namespace, "in the namespace "+o.Namespace
		} else if o.Is("", "Namespace") { // The server takes a request about a namespace to be in it.
			one.namespace = o.Name
		}
		if o.Placeholders.In(o.APIVersion + o.Kind + one.namespace) {
			continue
		}
		if at := slices.IndexFunc(verbs, func(verb string) bool {
			return !rights.Allow(verb, resource, one.namespace, o.Name)
		}); at >= 0 {
			one.what = fmt.Sprintf("%s %s %s", verbs[at], resource, where)
		} else if lacking := rights.Escalation(o); lacking != "" {
			one.what = "grant rights that it does not have: " + lacking
		}
		if one.what != "" {
			denials = append(denials, one)
		}
	}
	return denials
}
