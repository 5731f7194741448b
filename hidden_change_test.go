package preflux_test

import (
	"maps"
	"testing"

	"github.com/preflux/preflux"
)

func TestAnOldFailureHidesNoChange(t *testing.T) {
	const broken = "not: [closed\n"
	withVariables := kustomization("app", "./app", fromShared)
	for name, test := range map[string]struct {
		has     files
		edit    string
		touches bool
	}{
		"a later file":  {files{"app/a.yaml": broken}, "app/z.yaml", true},
		"another unit":  {files{"app/a.yaml": broken}, "other/z.yaml", false},
		"no unit's":     {files{"app/a.yaml": broken}, "far/z.yaml", false},
		"its variables": {files{"app/a.yaml": broken, "cluster/app.yaml": withVariables}, "shared/z.yaml", true},
		"a base of a base": {files{
			"app/a.yaml": broken, "app/kustomization.yaml": "resources: [a.yaml, ../near]",
			"near/kustomization.yaml": "resources: [../far/z.yaml]",
		}, "far/z.yaml", true},
		"a patch": {files{
			"app/kustomization.yaml": "resources: [gone.yaml]\npatches: [{path: ../far/z.yaml}]",
		}, "far/z.yaml", true},
		"a component of the spec": {files{
			"app/a.yaml": broken, "cluster/app.yaml": kustomization("app", "./app", "components: [../near]"),
			"near/kustomization.yaml": "kind: Component\nresources: [../far/z.yaml]",
		}, "far/z.yaml", true},
		"behind a broken kustomization file": {files{"app/kustomization.yaml": broken}, "far/z.yaml", true},
		"of a unit that it would define": {files{
			"app/a.yaml": broken, "app/child.yaml": kustomization("child", "./far", ""),
		}, "far/z.yaml", true},
		"of a unit that the broken file would define": {files{
			"app/child.yaml": kustomization("child", "./far", broken),
		}, "far/z.yaml", true},
		"without a source": {files{"cluster/lost.yaml": `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: lost, namespace: flux-system}
spec: {interval: 1h, prune: true, path: ./far, sourceRef: {kind: GitRepository, name: missing}}
`}, "far/z.yaml", true},
		"a template of a chart that does not load": {files{
			"cluster/release.yaml": release("app", localChart, ""), "charts/app/Chart.yaml": broken,
		}, "charts/app/templates/z.yaml", true},
		"beside a chart that does not load": {files{
			"cluster/release.yaml": release("app", localChart, ""), "charts/app/Chart.yaml": broken,
		}, "other/z.yaml", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repository := files{
				".preflux.yaml":      "path: cluster\n",
				"cluster/app.yaml":   kustomization("app", "./app", ""),
				"cluster/units.yaml": kustomization("other", "./other", "") + kustomization("shared", "./shared", ""),
				"app/z.yaml":         configMap("default", "app", "step: one"),
				"other/z.yaml":       configMap("default", "other", "step: one"),
				"far/z.yaml":         configMap("default", "far", "step: one"),
				"shared/z.yaml":      configMap("flux-system", "shared", "step: one"),

				"charts/app/templates/z.yaml": configMap("default", "chart", "step: one"),
			}
			maps.Copy(repository, test.has)
			options := preflux.Options{NoCache: true, PathOrig: repository.write(t, t.TempDir()) + "/cluster"}
			check := func(wantFailed bool) {
				t.Helper()
				options.Path = repository.write(t, t.TempDir()) + "/cluster"
				if d := must(preflux.Diff(t.Context(), options)); d.Failed != wantFailed ||
					wantFailed != (len(d.Uncompared) > 0) {
					t.Errorf("diff has Failed %t, and does not compare %v", d.Failed, d.Uncompared)
				}
				if report := must(preflux.Test(t.Context(), options)); report.Failed != wantFailed {
					t.Errorf("test gives:\n%s", printed(report))
				}
			}
			check(false)
			repository[test.edit] += "immutable: false\n"
			check(test.touches)
		})
	}
}
