package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// The recordings are dependson-blocked, dependson-ready-expr and subst-missing-source.
func TestDependency(t *testing.T) {
	const variables = "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings"
	const health = "healthChecks: [{apiVersion: v1, kind: ConfigMap, namespace: default, name: gone}]"
	pair := func(ofApp, ofDB string) fixture.Files {
		return app(web(""), ofApp).With(fixture.Files{
			"cluster/db.yaml": fixture.Kustomization("db", "./db", ofDB),
			"db/all.yaml":     fixture.ConfigMap("default", "db", ""),
		})
	}
	expect(t, map[string]example{
		"a dependency that is there": {files: pair("dependsOn: [{name: db}]", "")},
		"a dependency that is not": {files: pair("dependsOn: [{name: cache}]", ""), want: []string{
			"cluster/app.yaml:10: error: Kustomization/flux-system/app needs Kustomization/flux-system/cache, " +
				"which does not exist [dependency]",
		}},
		"a cycle": {files: pair("dependsOn: [{name: db}]", "dependsOn: [{name: app}]"), want: []string{
			"cluster/app.yaml:10: error: these wait for each other, so none is ever ready: " +
				"Kustomization/flux-system/app, Kustomization/flux-system/db [dependency]",
		}},
		"a suspended dependency": {
			files:       pair("dependsOn: [{name: db}]", "suspend: true"),
			closedWorld: true,
			want: []string{
				"cluster/app.yaml:10: error: Kustomization/flux-system/app depends on Kustomization/flux-system/db, " +
					"which is suspended and so never becomes ready [dependency]",
			},
		},
		"a false readyExpr": {files: pair("dependsOn: [{name: db, readyExpr: 1 == 2}]", ""), want: []string{
			"cluster/app.yaml:10: error: readyExpr is false for Kustomization/flux-system/db, so " +
				"Kustomization/flux-system/app never reconciles [dependency]",
		}},
		"a readyExpr over a missing label": {
			files: pair(`dependsOn: [{name: db, readyExpr: "dep.metadata.labels.v == '1'"}]`, ""),
			want: []string{
				"cluster/app.yaml:10: error: readyExpr fails for Kustomization/flux-system/db, so " +
					"Kustomization/flux-system/app never reconciles: no such key: v [dependency]",
			},
		},
		"missing variables": {files: pair(variables+"}]}", ""), want: []string{
			"cluster/app.yaml:10: error: Kustomization/flux-system/app needs ConfigMap/flux-system/settings, " +
				"which does not exist [dependency]",
		}},
		"optional variables": {files: pair(variables+", optional: true}]}", "")},
		"a health check of nothing": {files: pair(health, ""), closedWorld: true, want: []string{
			"cluster/app.yaml:10: error: Kustomization/flux-system/app checks the health of " +
				"ConfigMap/default/gone, which does not exist [dependency]",
		}},
	})
}
