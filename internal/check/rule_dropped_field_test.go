package check_test

import "testing"

func TestDroppedField(t *testing.T) {
	const header = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n  namespace: default\n"
	expect(t, map[string]example{
		"a misspelt field": {files: app(header+"dtaa: {a: b}\n", ""), want: []string{
			"app/all.yaml:6: warning: Flux silently drops dtaa of ConfigMap/default/web, because a ConfigMap has no " +
				"such field [dropped-field]",
		}},
		"a label that is a number": {files: app(header+"  labels: {tier: 2}\n", ""), want: []string{
			"app/all.yaml:6: warning: Flux silently drops all the labels of ConfigMap/default/web, because tier is " +
				"not a string [dropped-field]",
		}},
		"a misspelt field of the kustomization": {files: kustomized(header, "namePrefx: a-"), want: []string{
			"app/kustomization.yaml:2: warning: Flux silently drops namePrefx, because a kustomization.yaml has no " +
				"such field [dropped-field]",
		}},
		"the same, further down": {files: kustomized(header, "images:\n- name: web\n  tag: v2"), want: []string{
			"app/kustomization.yaml:4: warning: Flux silently drops tag, because a kustomization.yaml has no " +
				"such field [dropped-field]",
		}},
		"a label in quotes": {files: app(header+"  labels: {tier: '2'}\n", "")},
	})
}
