package check_test

import "testing"

func TestImmutable(t *testing.T) {
	class := func(expands string) string {
		return "---\napiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: slow}\n" +
			"provisioner: example.com/disk\nallowVolumeExpansion: " + expands + "\n"
	}
	expectOfMerge(t, map[string]change{
		"another class": {
			app(claim("slow", "1Gi"), ""), app(claim("fast", "1Gi"), ""),
			[]string{
				"app/all.yaml:7: error: PersistentVolumeClaim/default/data: spec.storageClassName cannot be " +
					"changed [immutable]",
			},
		},
		"a class that expands": {
			app(claim("slow", "1Gi")+class("true"), ""), app(claim("slow", "2Gi")+class("true"), ""), nil,
		},
		"a class that does not": {
			app(claim("slow", "1Gi")+class("false"), ""), app(claim("slow", "2Gi")+class("false"), ""),
			[]string{
				"app/all.yaml:8: error: PersistentVolumeClaim/default/data cannot grow: StorageClass/slow does not " +
					"allow volume expansion [immutable]",
			},
		},
	})
}
