package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// The recordings are kvars-without-varreference and kvars-with-varreference.
func TestVarUnreplaced(t *testing.T) {
	const vars = "vars: [{name: NAME, objref: {apiVersion: v1, kind: ConfigMap, name: web}}]\n"
	refs := fixture.Files{"app/refs.yaml": "varReference: [{kind: ConfigMap, path: data/a}]\n"}
	expect(t, map[string]example{
		"without a varReference": {files: kustomized(web("a: $(NAME)"), vars), want: []string{
			"app/all.yaml:5: warning: $(NAME) stays as it is in data.a of ConfigMap/default/web: kustomize " +
				"replaces vars only in the fields that a varReference lists [var-unreplaced]",
		}},
		"with one":              {files: kustomized(web("a: $(NAME)"), vars+"configurations: [refs.yaml]").With(refs)},
		"a name that is no var": {files: kustomized(web("a: $(date)"), vars)},
	})
}
