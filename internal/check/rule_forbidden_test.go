package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// tenant returns an app that is applied by an account. The account "team" has a role in
// the namespace default.
func tenant(manifests, account, role string) fixture.Files {
	return app(manifests, "serviceAccountName: "+account).With(fixture.Files{
		"cluster/binding.yaml": `apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: team, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ` + role + `}
subjects: [{kind: ServiceAccount, name: team, namespace: flux-system}]
`,
	})
}

func TestForbidden(t *testing.T) {
	expect(t, map[string]example{
		"a role that allows it": {files: tenant(web("a: b"), "team", "edit")},
		"a role that only reads": {
			files: tenant(web("a: b"), "team", "view"),
			want: []string{
				"app/all.yaml:4: error: ConfigMap/default/web is refused: the service account flux-system/team may " +
					"not patch configmaps in the namespace default [forbidden]",
			},
		},
		"another namespace": {
			files: tenant(fixture.ConfigMap("kube-system", "web", ""), "team", "admin"),
			want: []string{
				"app/all.yaml:4: error: ConfigMap/kube-system/web is refused: the service account flux-system/team " +
					"may not patch configmaps in the namespace kube-system [forbidden]",
			},
		},
		"an account that is bound outside Git": {files: tenant(web("a: b"), "deployer", "edit")},
		"a misspelt account": {
			files: tenant(web("a: b"), "taem", "edit"),
			want: []string{
				"cluster/app.yaml:10: error: no binding gives the service account flux-system/taem any permissions, " +
					"so " +
					"Kustomization/flux-system/app may not patch configmaps in the namespace default [forbidden]",
			},
		},
	})
}
