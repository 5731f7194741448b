package check_test

import "testing"

// The recordings are subst-undefined, subst-defaults and quiet-escaped-variables.
func TestSubstitutionUndefined(t *testing.T) {
	expect(t, map[string]example{
		"not set": {files: substituting("a: x${GONE}", "A: b"), want: []string{
			"app/all.yaml:5: error: the variable GONE is not set, and data.a of ConfigMap/default/web uses it " +
				"[substitution-undefined]",
		}},
		"set":            {files: substituting("a: x${A}", "A: b")},
		"with a default": {files: substituting("a: x${GONE:=c}", "A: b")},
		"escaped":        {files: substituting("a: x$${GONE}", "A: b")},
	})
}
