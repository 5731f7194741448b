package admission

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"

	"github.com/preflux/preflux/object"
)

// roles answers what Kubernetes' RBAC code asks of a cluster.
type roles struct {
	roles           map[[2]string]*rbacv1.Role // by namespace and name
	clusterRoles    map[string]*rbacv1.ClusterRole
	bindings        map[string][]*rbacv1.RoleBinding
	clusterBindings []*rbacv1.ClusterRoleBinding

	// accounts and names are the subjects that the repository binds: service accounts, and
	// users and groups.
	accounts []Account
	names    map[string]bool
}

func readRoles(holds Holdings) *roles {
	r := &roles{
		roles: map[[2]string]*rbacv1.Role{}, clusterRoles: map[string]*rbacv1.ClusterRole{},
		bindings: map[string][]*rbacv1.RoleBinding{}, names: map[string]bool{},
	}
	r.addBootstrap()
	for _, o := range holds(rbacv1.GroupName, "Role") {
		r.roles[[2]string{o.Namespace, o.Name}] = decode[rbacv1.Role](o)
	}
	for _, o := range holds(rbacv1.GroupName, "ClusterRole") {
		r.clusterRoles[o.Name] = decode[rbacv1.ClusterRole](o)
	}
	for _, o := range holds(rbacv1.GroupName, "RoleBinding") {
		binding := decode[rbacv1.RoleBinding](o)
		r.bindings[o.Namespace] = append(r.bindings[o.Namespace], binding)
		r.noteSubjects(binding.Subjects, o.Namespace)
	}
	for _, o := range holds(rbacv1.GroupName, "ClusterRoleBinding") {
		binding := decode[rbacv1.ClusterRoleBinding](o)
		r.clusterBindings = append(r.clusterBindings, binding)
		r.noteSubjects(binding.Subjects, "")
	}
	r.aggregate()
	return r
}

// addBootstrap adds what the API server makes when it starts. The feature gates add only a
// few rules for Kubernetes' own components, so they are taken as they are.
func (r *roles) addBootstrap() {
	for _, role := range slices.Concat(bootstrappolicy.ClusterRoles(), bootstrappolicy.ControllerRoles()) {
		r.clusterRoles[role.Name] = &role
	}
	for _, binding := range slices.Concat(bootstrappolicy.ClusterRoleBindings(),
		bootstrappolicy.ControllerRoleBindings()) {
		r.clusterBindings = append(r.clusterBindings, &binding)
	}
	for namespace, all := range bootstrappolicy.NamespaceRoles() {
		for _, role := range all {
			r.roles[[2]string{namespace, role.Name}] = &role
		}
	}
}

func (r *roles) noteSubjects(subjects []rbacv1.Subject, namespace string) {
	for _, subject := range subjects {
		if subject.Kind == rbacv1.ServiceAccountKind {
			r.accounts = append(r.accounts, Account{cmp.Or(subject.Namespace, namespace), subject.Name})
		} else {
			r.names[subject.Name] = true
		}
	}
}

// aggregate gives each ClusterRole with an aggregationRule the rules that it selects, as
// kube-controller-manager does.
func (r *roles) aggregate() {
	aggregated := map[string][]rbacv1.PolicyRule{}
	for name, role := range r.clusterRoles {
		if role.AggregationRule != nil {
			aggregated[name] = r.selectedRules(role, map[string]bool{})
		}
	}
	for name, rules := range aggregated {
		r.clusterRoles[name].Rules = rules
	}
}

func (r *roles) selectedRules(role *rbacv1.ClusterRole, seen map[string]bool) []rbacv1.PolicyRule {
	if seen[role.Name] {
		return nil
	}
	seen[role.Name] = true
	if role.AggregationRule == nil {
		return role.Rules
	}
	var rules []rbacv1.PolicyRule
	for _, written := range role.AggregationRule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&written)
		if err != nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(r.clusterRoles)) {
			if other := r.clusterRoles[name]; selector.Matches(labels.Set(other.Labels)) {
				rules = append(rules, r.selectedRules(other, seen)...)
			}
		}
	}
	return rules
}

func (r *roles) GetRole(_ context.Context, namespace, name string) (*rbacv1.Role, error) {
	if role := r.roles[[2]string{namespace, name}]; role != nil {
		return role, nil
	}
	return nil, fmt.Errorf("the Role %s/%s", namespace, name)
}

func (r *roles) GetClusterRole(_ context.Context, name string) (*rbacv1.ClusterRole, error) {
	if role := r.clusterRoles[name]; role != nil {
		return role, nil
	}
	return nil, fmt.Errorf("the ClusterRole %s", name)
}

func (r *roles) ListRoleBindings(_ context.Context, namespace string) ([]*rbacv1.RoleBinding, error) {
	return r.bindings[namespace], nil
}

func (r *roles) ListClusterRoleBindings(context.Context) ([]*rbacv1.ClusterRoleBinding, error) {
	return r.clusterBindings, nil
}

// decode reads as much of an object as fits. Validation reports the rest.
func decode[T any](o *object.Object) *T {
	value := new(T)
	_ = o.Decode(value)
	return value
}
