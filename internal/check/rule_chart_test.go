package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// The recordings are helm-render-errors and helm-values-schema.
func TestChart(t *testing.T) {
	required := web(`host: '{{ required "host is needed" .Values.host }}'`)
	schema := fixture.Files{"chart/values.schema.json": `{"properties": {"size": {"type": "string"}}}`}
	const unvalidated = "install: {disableSchemaValidation: true}"
	expect(t, map[string]example{
		"a required value is missing": {files: released(required, ""), want: []string{
			"chart/templates/all.yaml:5: error: HelmRelease/default/web: chart/templates/all.yaml:5: " +
				"host is needed [chart]",
		}},
		"a required value is given": {files: released(required, "values: {host: example.com}")},
		"a value breaks the schema": {files: released(web(""), "values: {size: 2}").With(schema), want: []string{
			"cluster/web.yaml:9: error: HelmRelease/default/web: the values do not meet the schema of chart web: " +
				"size: got number, want string [chart]",
		}},
		"a post-renderer that does not parse": {
			files: released(web(""), "postRenderers: [{kustomize: {patches: [{patch: '[a'}]}}]"),
			want: []string{
				"cluster/web.yaml:9: error: HelmRelease/default/web: post-renderer 1: unable to parse SM or JSON " +
					"patch [chart]",
			},
		},
		"the schema is not validated": {files: released(web(""), "values: {size: 2}\n  "+unvalidated).With(schema)},
	})
}
