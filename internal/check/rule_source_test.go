package check_test

import (
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// Nothing is fetched here. The recording source-oci-tag-missing has a source that Flux fails on too.
func TestSource(t *testing.T) {
	const source = `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: other, namespace: flux-system}
spec: {interval: 1h, url: "https://git.example.com/other", ref: {branch: main}}
`
	unit := strings.Replace(fixture.Kustomization("app", "./", ""), "name: flux-system}", "name: other}", 1)
	expect(t, map[string]example{
		"a source that cannot be reached": {
			files: fixture.Files{"cluster/app.yaml": source + unit},
			want: []string{
				"cluster/app.yaml:4: error: GitRepository/flux-system/other: https://git.example.com/other main: not " +
					"in the cache [source]",
			},
		},
	})
}
