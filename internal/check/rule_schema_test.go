package check_test

import "testing"

func TestSchema(t *testing.T) {
	expect(t, map[string]example{
		"a valid object": {files: app(web("a: b"), "")},
		"a key that is refused": {
			files: app(web("a/b: c"), ""),
			want: []string{
				"app/all.yaml:5: error: ConfigMap/default/web: data.a/b is not a valid key: it must have letters, " +
					"digits, '-', '_' and '.' [schema]",
			},
		},
		"an API that is gone": {
			files: app("apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: a, namespace: default}\n", ""),
			want: []string{
				"app/all.yaml:1: error: CronJob/default/a: the cluster (Kubernetes 1.34.3) does not serve CronJob in " +
					"batch/v1beta1 [schema]",
			},
		},
	})
}
