package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	rbachelpers "k8s.io/component-helpers/auth/rbac/validation"
	rbacvalidation "k8s.io/kubernetes/pkg/registry/rbac/validation"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac"

	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/object"
)

// An Account is a service account.
type Account struct{ Namespace, Name string }

func (a Account) String() string { return a.Namespace + "/" + a.Name }

func (a Account) info() user.Info {
	return &user.DefaultInfo{
		Name:   serviceaccount.MakeUsername(a.Namespace, a.Name),
		Groups: append(serviceaccount.MakeGroupNames(a.Namespace), user.AllAuthenticated),
	}
}

// RBAC is the roles and bindings of a cluster, with Kubernetes' own. It reads them when
// it is first asked.
type RBAC struct {
	roles    func() *roles
	resolver func() *rbacvalidation.DefaultRuleResolver
}

func newRBAC(holds Holdings) *RBAC {
	r := &RBAC{roles: sync.OnceValue(func() *roles { return readRoles(holds) })}
	r.resolver = sync.OnceValue(func() *rbacvalidation.DefaultRuleResolver {
		return rbacvalidation.NewDefaultRuleResolver(r.roles(), r.roles(), r.roles(), r.roles())
	})
	return r
}

// authorizer is for the policies' expressions.
func (r *RBAC) authorizer() authorizer.UnconditionalAuthorizer { return lazyAuthorizer{r} }

type lazyAuthorizer struct{ *RBAC }

func (l lazyAuthorizer) Authorize(
	ctx context.Context, attributes authorizer.Attributes,
) (authorizer.Decision, string, error) {
	all := l.roles()
	return rbac.New(all, all, all, all).Authorize(ctx, attributes)
}

// Rights are what one account may do.
type Rights struct {
	rbac    *RBAC
	account Account
	rules   memo.Map[string, []rbacv1.PolicyRule] // by namespace
}

// RightsOf returns those of an account.
func (r *RBAC) RightsOf(account Account) *Rights { return &Rights{rbac: r, account: account} }

// Allow reports whether the account may do something to an object, or with an empty name
// to all of a resource.
func (r *Rights) Allow(verb string, resource schema.GroupResource, namespace, name string) bool {
	rules, _ := r.rules.Do(namespace, func() ([]rbacv1.PolicyRule, error) {
		return r.rbac.resolver().RulesFor(context.Background(), r.account.info(), namespace)
	})
	return rbac.RulesAllow(authorizer.AttributesRecord{
		ResourceRequest: true, Verb: verb, APIGroup: resource.Group, Resource: resource.Resource,
		Namespace: namespace, Name: name,
	}, rules...)
}

// AllowAnything reports whether the account is a cluster's administrator.
func (r *Rights) AllowAnything() bool {
	return r.Allow("*", schema.GroupResource{Group: "*", Resource: "*"}, "", "")
}

// MissingRole returns a role that the account is bound to, and that the cluster does not
// show. It may allow anything.
func (r *Rights) MissingRole(namespace string) error {
	_, err := r.rbac.resolver().RulesFor(context.Background(), r.account.info(), namespace)
	return err
}

// BoundAccounts returns those that a binding of the repository names.
func (r *RBAC) BoundAccounts() []Account { return r.roles().accounts }

// IsBound reports whether a binding of the repository takes in an account.
func (r *RBAC) IsBound(account Account) bool {
	all, info := r.roles(), account.info()
	return slices.Contains(all.accounts, account) || all.names[info.GetName()] ||
		all.names[serviceaccount.MakeNamespaceGroupName(account.Namespace)]
}

// Escalation returns the rights that a role or a binding would grant, and that the account
// neither has nor may grant. It returns "" for any other object.
func (r *Rights) Escalation(o *object.Object) string {
	if o.Group() != rbacv1.GroupName {
		return ""
	}
	namespace := o.Namespace
	if strings.HasPrefix(o.Kind, "Cluster") {
		namespace = ""
	}
	resourceOf := func(kind string) schema.GroupResource {
		return schema.GroupResource{Group: rbacv1.GroupName, Resource: strings.ToLower(kind) + "s"}
	}
	var granted []rbacv1.PolicyRule
	if strings.HasSuffix(o.Kind, "Binding") {
		var binding rbacv1.RoleBinding
		if o.Decode(&binding) != nil ||
			r.Allow("bind", resourceOf(binding.RoleRef.Kind), namespace, binding.RoleRef.Name) {
			return ""
		}
		var err error
		granted, err = r.rbac.resolver().GetRoleReferenceRules(context.Background(), binding.RoleRef, namespace)
		if err != nil {
			return "" // Nothing is known of that role.
		}
	} else {
		var role rbacv1.ClusterRole
		if o.Decode(&role) != nil || r.Allow("escalate", resourceOf(o.Kind), namespace, o.Name) {
			return ""
		}
		granted = role.Rules
		if role.AggregationRule != nil {
			granted = []rbacv1.PolicyRule{{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}}}
		}
	}

	held, _ := r.rbac.resolver().RulesFor(context.Background(), r.account.info(), namespace)
	_, lacking := rbachelpers.Covers(held, granted)
	var rights []string
	for _, rule := range lacking {
		rights = append(rights, strings.Join(slices.Concat(rule.Verbs, rule.Resources, rule.NonResourceURLs), " "))
	}
	const mostListed = 4
	rights = slices.Compact(rights)
	if len(rights) > mostListed {
		rights = append(rights[:mostListed], fmt.Sprintf("and %d more", len(rights)-mostListed))
	}
	return strings.Join(rights, ", ")
}
