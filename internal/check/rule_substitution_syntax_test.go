package check_test

import "testing"

// The recordings are subst-odd-operators, subst-invalid-name and type-value-breaks-yaml.
func TestSubstitutionSyntax(t *testing.T) {
	expect(t, map[string]example{
		"an expression that does not parse": {files: substituting("a: x${a.b}", "A: b"), want: []string{
			"app/all.yaml:5: error: Flux cannot parse ${a.b} in data.a of ConfigMap/default/web: missing closing " +
				"brace [substitution-syntax]",
		}},
		"an invalid name, though unused": {files: substituting("a: b", "my-name: b"), want: []string{
			"cluster/app.yaml:10: error: Kustomization/flux-system/app fails on the key my-name, which is not a " +
				"valid variable name, even if nothing uses it [substitution-syntax]",
		}},
		"a value that breaks the YAML": {files: substituting("a: ${A}", "A: 'b: c'"), want: []string{
			"app/all.yaml:5: error: the value of A breaks the YAML of data.a of ConfigMap/default/web: " +
				"yaml: line 2: mapping " +
				"values are not allowed in this context [substitution-syntax]",
		}},
		"the same in a block scalar": {files: substituting("a: |\n    ${A}", "A: 'b: c'")},
	})
}
