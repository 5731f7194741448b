package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// The recordings are duplicate-owner-shared-base and apply-policy-annotations.
func TestDuplicateOwner(t *testing.T) {
	const yielding = `apiVersion: v1
kind: ConfigMap
metadata: {name: web, namespace: default, annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}}
`
	second := fixture.Files{"cluster/second.yaml": fixture.Kustomization("second", "./app", "")}
	expect(t, map[string]example{
		"two Kustomizations": {files: app(web(""), "").With(second), want: []string{
			"app/all.yaml:4: warning: ConfigMap/default/web is applied by each of Kustomization/flux-system/app " +
				"and Kustomization/flux-system/second [duplicate-owner]",
		}},
		"an object that yields": {files: app(yielding, "").With(second)},
	})
}
