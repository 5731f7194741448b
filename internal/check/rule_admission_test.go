package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

const smallMaps = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: small}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]
  validations: [{expression: "object.data.size == 'small'", message: only small ones}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: small}
spec: {policyName: small, validationActions: [Deny]}
`

func nodePort(name, port string) string {
	return "---\napiVersion: v1\nkind: Service\nmetadata: {name: " + name + ", namespace: default}\n" +
		"spec: {type: NodePort, ports: [{port: 80, nodePort: " + port + "}]}\n"
}

func TestAdmission(t *testing.T) {
	policy := fixture.Files{"cluster/policy.yaml": smallMaps}
	expect(t, map[string]example{
		"a policy is satisfied": {files: app(web("size: small"), "").With(policy)},
		"a policy refuses": {
			files: app(web("size: large"), "").With(policy),
			want: []string{
				"app/all.yaml:5: error: ConfigMap/default/web is refused: the ValidatingAdmissionPolicy small says: " +
					"only small ones [admission]",
			},
		},
		"two node ports": {files: app(nodePort("a", "30001")+nodePort("b", "30002"), "")},
		"one node port twice": {
			files: app(nodePort("a", "30001")+nodePort("b", "30001"), ""),
			want: []string{
				"app/all.yaml:10: error: Service/default/b is refused: Service/default/a has the node port 30001 " +
					"already [admission]",
			},
		},
		"a node port out of range": {
			files: app(nodePort("a", "8080"), ""),
			want: []string{
				"app/all.yaml:5: error: Service/default/a is refused: the node port 8080 is not between 30000 and " +
					"32767 [admission]",
			},
		},
	})
}
