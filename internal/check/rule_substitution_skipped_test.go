package check_test

import "testing"

// The recordings are skipped-no-variables and quiet-script-without-postbuild.
func TestSubstitutionSkipped(t *testing.T) {
	const optional = "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings, optional: true}]}"
	manifest := web("a: '${MODE:=fast}'")
	expect(t, map[string]example{
		"no variables at all": {files: app(manifest, optional), want: []string{
			"app/all.yaml:5: warning: ${MODE} stays as it is in data.a of ConfigMap/default/web: with no " +
				"variables at all, Flux does not substitute, not even defaults [substitution-skipped]",
		}},
		"one variable": {files: app(manifest, "postBuild: {substitute: {A: b}}")},
		"no postBuild": {files: app(manifest, "")},
	})
}
