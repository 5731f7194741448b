package check_test

import "testing"

// The recording is hash-ref-namespace-mismatch.
func TestDanglingReference(t *testing.T) {
	const pod = `apiVersion: v1
kind: Pod
metadata: {name: web, namespace: default}
spec:
  containers: [{name: web, image: web, envFrom: [{configMapRef: {name: settings}}]}]
`
	const generator = "configMapGenerator: [{name: settings, literals: [a=b], namespace: "
	expect(t, map[string]example{
		"generated in another namespace": {files: kustomized(pod, generator+"kube-public}]"), want: []string{
			"app/all.yaml:5: warning: spec.containers[0].envFrom[0].configMapRef.name of Pod/default/web names " +
				"the ConfigMap settings, but the generated one is called settings-4h2mbtbbt6 [dangling-reference]",
		}},
		"generated in its own": {files: kustomized(pod, generator+"default}]")},
	})
}
