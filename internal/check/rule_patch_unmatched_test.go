package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// The recordings are patch-unmatched-typo and quiet-blanket-patch.
func TestPatchUnmatched(t *testing.T) {
	patches := func(target string) string {
		return "patches: [{target: {" + target + "}, patch: '- {op: remove, path: /data}'}]"
	}
	patched := func(target string) fixture.Files { return kustomized(web("a: b"), patches(target)) }
	expect(t, map[string]example{
		"a misspelt name": {files: patched("kind: ConfigMap, name: wbe"), want: []string{
			"app/kustomization.yaml:2: warning: this patch does nothing: its target, the ConfigMap wbe, is not in " +
				"the build [patch-unmatched]",
		}},
		"the right name":            {files: patched("kind: ConfigMap, name: web")},
		"a kind alone":              {files: patched("kind: Deployment")},
		"one of Flux's controllers": {files: patched("name: helm-controller")},
		"a post-renderer": {
			files: released(web("a: b"), "postRenderers: [{kustomize: {"+patches("name: wbe")+"}}]"),
			want: []string{
				"cluster/web.yaml:9: warning: this patch does nothing: chart web renders no object wbe " +
					"[patch-unmatched]",
			},
		},
	})
}
