package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// The recording is assumed-made-outside-git.
func TestAssumed(t *testing.T) {
	const fromSecret = "postBuild: {substituteFrom: [{kind: Secret, name: login}]}"
	expect(t, map[string]example{
		"a Secret that is not in Git": {files: app(web(""), fromSecret), want: []string{
			"cluster/app.yaml:10: warning: Secret/flux-system/login is not in the repository; Preflux assumes that " +
				"it exists, with unknown values [assumed]",
		}},
		"nothing is assumed in a closed world": {
			files:       app(web(""), fromSecret),
			closedWorld: true,
			want: []string{
				"cluster/app.yaml:10: error: Kustomization/flux-system/app needs Secret/flux-system/login, " +
					"which does " +
					"not exist [dependency]",
			},
		},
		"a namespace that is not in Git": {files: app(fixture.ConfigMap("legacy", "web", ""), ""), want: []string{
			"app/all.yaml:4: warning: the repository does not create the namespace legacy; Preflux assumes that it " +
				"exists [assumed]",
		}},
	})
}
