package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

func TestNotApplied(t *testing.T) {
	bumped := fixture.Files{"chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.1\n"}
	const reads = "size: '{{ .Values.size }}', "
	expectOfMerge(t, map[string]change{
		"a new version": {released(web(reads+"a: b"), ""), released(web(reads+"a: c"), "").With(bumped), nil},
		"the same version": {
			released(web(reads+"a: b"), ""), released(web(reads+"a: c"), ""),
			[]string{
				"chart/Chart.yaml:3: warning: the change to ConfigMap default/web is not applied, because the " +
					"chart's version has not changed [not-applied]",
			},
		},
		"spec.ignore": {
			app(web("a: b"), "ignore: [{paths: [/data/a]}]"), app(web("a: c"), "ignore: [{paths: [/data/a]}]"),
			[]string{
				"cluster/app.yaml:10: warning: the change to ConfigMap default/web is not applied, because " +
					"spec.ignore of its Kustomization has the fields that change [not-applied]",
			},
		},
	})
}
