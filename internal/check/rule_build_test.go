package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// The recordings are path-errors, duplicates-in-one-build and build-json-patch-missing-path.
func TestBuild(t *testing.T) {
	patched := func(patch string) fixture.Files {
		return kustomized(web("a: a"), "patches: [{target: {name: web}, patch: '"+patch+"'}]")
	}
	expect(t, map[string]example{
		"a path that does not exist": {
			files: fixture.Files{"cluster/app.yaml": fixture.Kustomization("app", "./app", "")},
			want: []string{
				"cluster/app.yaml:9: error: app does not exist [build]",
			},
		},
		"a resource that does not exist": {files: kustomized(web(""), "components: [../gone]"), want: []string{
			"app/kustomization.yaml:2: error: gone does not exist [build]",
		}},
		"one object twice": {files: kustomized(web("")+web(""), ""), want: []string{
			"app/all.yaml:9: error: ConfigMap/web is in this build twice, in one namespace [build]",
		}},
		"a patch below a missing field": {
			files: patched("- {op: add, path: /spec/a, value: b}"),
			want: []string{
				"app/kustomization.yaml:2: error: this entry of patches cannot be applied: add operation does not " +
					"apply: doc is missing path: \"/spec/a\": missing value [build]",
			},
		},
		"a patch that does not parse": {files: patched("[{op: remove, path: /data}]"), want: []string{
			"app/kustomization.yaml:2: error: this entry of patches cannot be applied: unable to parse SM or JSON " +
				"patch [build]",
		}},
		"a patch that applies": {files: patched("- {op: add, path: /data/b, value: b}")},
	})
}
