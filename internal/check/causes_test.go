package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

func TestNoErrorIsInventedOrLost(t *testing.T) {
	const reads = "postBuild: {substituteFrom: [{kind: ConfigMap, name: outputs}]}"
	const lacks = " needs ConfigMap/flux-system/outputs, which does not exist [dependency]"
	const unclosed = " is not valid YAML: did not find expected node content [build]"
	expect(t, map[string]example{
		"a missing object makes no cycle": {
			files: fixture.Files{
				"cluster/a.yaml":  fixture.Kustomization("first", "./first", reads+"\n  dependsOn: [{name: second}]"),
				"cluster/b.yaml":  fixture.Kustomization("second", "./second", reads),
				"first/all.yaml":  fixture.ConfigMap("default", "first", ""),
				"second/all.yaml": fixture.ConfigMap("default", "second", ""),
			},
			want: []string{
				"cluster/a.yaml:10: error: Kustomization/flux-system/first" + lacks,
				"cluster/b.yaml:10: error: Kustomization/flux-system/second" + lacks,
			},
		},
		"every broken file": {
			files: app(web(""), "").With(fixture.Files{
				"app/kustomization.yaml":       "resources:\n- a.yaml\n- all.yaml\n- inner\n- gone.yaml\n",
				"app/a.yaml":                   "a: [\n",
				"app/inner/kustomization.yaml": "resources: [b.yaml]\n",
				"app/inner/b.yaml":             "b: [\n",
				"app/unlisted.yaml":            "c: [\n",
			}),
			want: []string{
				"app/a.yaml:1: error: app/a.yaml" + unclosed,
				"app/inner/b.yaml:1: error: app/inner/b.yaml" + unclosed,
				"app/kustomization.yaml:5: error: app/gone.yaml does not exist [build]",
			},
		},
		"a root that depends on what it applies": {
			files: app(web(""), "").With(fixture.Files{
				"cluster/root.yaml": fixture.Kustomization("root", "./cluster", "dependsOn: [{name: app}]"),
			}),
			want: []string{
				"cluster/root.yaml:10: warning: Kustomization/flux-system/root depends on " +
					"Kustomization/flux-system/app, which it applies itself; Preflux assumes that it exists already " +
					"[assumed]",
			},
		},
		"a lookup of what every cluster has": {
			files: released(web(`server: "{{ (lookup "v1" "Service" "default" "kubernetes").spec.clusterIP }}", `+
				`port: "{{ index (lookup "v1" "Endpoints" "default" "kubernetes").subsets 0 "ports" 0 "port" }}", `+
				`dns: "{{ (lookup "v1" "Service" "kube-system" "kube-dns").spec.clusterIP | upper }}", `+
				`id: "{{ (lookup "v1" "Namespace" "" "kube-system").metadata.uid }}"`), ""),
		},
		"a binding with a parameter": {
			files: app(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: limits}
spec:
  policyName: limits
  validationActions: [Deny]
  paramRef: {name: limits, namespace: default, parameterNotFoundAction: Deny}
`, ""),
		},
	})
}
