package check_test

import "testing"

func TestPrune(t *testing.T) {
	const volume = "its volume, unless the StorageClass has reclaimPolicy: Retain [prune]"
	data := claim("slow", "1Gi")
	expectOfMerge(t, map[string]change{
		"no data": {app(data+web("a: b"), ""), app(data, ""), nil},
		"a claim": {
			app(data+web("a: b"), ""), app(web("a: b"), ""),
			[]string{
				"app/all.yaml:4: warning: merging deletes PersistentVolumeClaim default/data, and with it " + volume,
			},
		},
		"force": {
			app(data, "force: true"), app(claim("fast", "1Gi"), "force: true"),
			[]string{
				"app/all.yaml:7: warning: the API server refuses the update of PersistentVolumeClaim default/data, " +
					"so force deletes it, and with it " + volume,
			},
		},
		"a renamed release": {
			released(data, ""), released(data, "releaseName: site"),
			[]string{
				"cluster/web.yaml:9: warning: changing spec.releaseName uninstalls the release of HelmRelease " +
					"default/web and installs another, which deletes PersistentVolumeClaim default/data [prune]",
			},
		},
	})
}
