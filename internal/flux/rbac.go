package flux

import "github.com/preflux/preflux/object"

// Roles returns the RBAC that installing Flux adds, as far as it concerns other accounts:
// its controllers administer the cluster, and whoever may edit a namespace may edit Flux's
// objects in it.
func Roles(namespace string) []*object.Object {
	const rbacVersion, aggregateTo = "rbac.authorization.k8s.io/v1", "rbac.authorization.k8s.io/aggregate-to-"
	var subjects []any
	for _, name := range []string{kustomizeController, helmController, "flux-operator"} {
		subjects = append(subjects, map[string]any{"kind": "ServiceAccount", "namespace": namespace, "name": name})
	}
	// These fields always encode.
	reconciler, _ := object.New(map[string]any{
		"apiVersion": rbacVersion, "kind": "ClusterRoleBinding",
		"metadata": map[string]any{"name": "cluster-reconciler"},
		"roleRef":  map[string]any{"kind": "ClusterRole", "name": "cluster-admin"},
		"subjects": subjects,
	})
	editor, _ := object.New(map[string]any{
		"apiVersion": rbacVersion, "kind": "ClusterRole",
		"metadata": map[string]any{
			"name": "flux-edit", "labels": map[string]any{aggregateTo + "admin": "true", aggregateTo + "edit": "true"},
		},
		"rules": []any{map[string]any{
			"apiGroups": []any{
				KustomizeGroup, HelmGroup, SourceGroup, GeneratorGroup, "notification.toolkit.fluxcd.io",
				"image.toolkit.fluxcd.io",
			},
			"resources": []any{"*"},
			"verbs":     []any{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"},
		}},
	})
	return []*object.Object{reconciler, editor}
}
