package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// The recordings are type-into-string-fields, type-quote-variable and type-helm-value-loses-digit.
func TestSubstitutionType(t *testing.T) {
	release := func(value string) fixture.Files {
		manifest := fixture.Release("web", "./chart", "values: {size: '${A}'}")
		files := released(web("size: '{{ .Values.size }}'"), "")
		delete(files, "cluster/web.yaml")
		return files.With(app(manifest, "postBuild: {substitute: {A: '"+value+"'}}"))
	}
	expect(t, map[string]example{
		"a number, in spite of quotes": {files: substituting(`a: "${A}"`, "A: '1.10'"), want: []string{
			"app/all.yaml:5: error: ${A} makes data.a of ConfigMap/default/web the number 1.1, and the API server " +
				"refuses that [substitution-type]",
		}},
		"a boolean": {files: substituting("a: ${A}", "A: 'no'"), want: []string{
			"app/all.yaml:5: error: ${A} makes data.a of ConfigMap/default/web the boolean false, and the API " +
				"server refuses that [substitution-type]",
		}},
		"quotes inside the value": {files: substituting("a: ${A}", `A: "'1.10'"`)},
		"a value of a chart that loses a digit": {files: release("1.10"), want: []string{
			"app/all.yaml:9: warning: ${A} makes spec.values.size of HelmRelease/default/web the number 1.1, " +
				"which is not what was written [substitution-type]",
		}},
		"a value of a chart that loses nothing": {files: release("2")},
	})
}
