package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// The recordings are namespace-renamed-by-target and quiet-target-namespace.
func TestNamespaceRenamed(t *testing.T) {
	named := func(name string) fixture.Files {
		return app("apiVersion: v1\nkind: Namespace\nmetadata: {name: "+name+"}\n", "targetNamespace: shop")
	}
	expect(t, map[string]example{
		"another name": {files: named("team"), want: []string{
			"app/all.yaml:3: warning: the Namespace team is never created: targetNamespace of " +
				"Kustomization/flux-system/app renames it to shop [namespace-renamed]",
		}},
		"the same name":                       {files: named("shop")},
		"a name that is meant to be replaced": {files: named("not-used")},
	})
}
