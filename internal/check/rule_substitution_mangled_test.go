package check_test

import "testing"

// The recordings are mangled-newline-and-comment and subst-newlines.
func TestSubstitutionMangled(t *testing.T) {
	expect(t, map[string]example{
		"a comment cuts the value": {files: substituting("a: ${A}", "A: 'b #c'"), want: []string{
			"app/all.yaml:5: warning: YAML reads part of the value of A as syntax, which changes data.a of " +
				"ConfigMap/default/web to \"b\" [substitution-mangled]",
		}},
		"newlines are deleted": {files: substituting("a: ${A}", `A: "b\nc"`), want: []string{
			"app/all.yaml:5: warning: Flux deletes the newlines in the value of A, so it reaches data.a of " +
				"ConfigMap/default/web as one line [substitution-mangled]",
		}},
		"a last newline is no loss": {files: substituting("a: ${A}", `A: "b\n"`)},
	})
}
