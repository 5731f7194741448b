package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// The recordings are values-unused-misspelt-key and values-unused-targetpath-loses.
func TestValuesUnused(t *testing.T) {
	const from = "valuesFrom: [{kind: ConfigMap, name: sizes, valuesKey: web, targetPath: size}]"
	template := web("size: '{{ .Values.size }}'")
	sizes := fixture.Files{"cluster/sizes.yaml": fixture.ConfigMap("default", "sizes", "web: huge")}
	expect(t, map[string]example{
		"a misspelt key": {files: released(template, "values: {szie: large}"), want: []string{
			"cluster/web.yaml:9: warning: chart web never reads the value szie [values-unused]",
		}},
		"the right key": {files: released(template, "values: {size: large}")},
		"a targetPath that loses": {
			files: released(template, from+"\n  values: {size: large}").With(sizes),
			want: []string{
				"cluster/web.yaml:9: warning: the value of size from ConfigMap/default/sizes is not used, because " +
					"spec.values sets it too and wins [values-unused]",
			},
		},
		"a targetPath alone": {files: released(template, from).With(sizes)},
	})
}
