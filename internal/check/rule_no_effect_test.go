package check_test

import "testing"

func TestNoEffect(t *testing.T) {
	const expression = "healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: 'true'}]"
	checking := func(name string) string {
		return "healthChecks: [{apiVersion: v1, kind: ConfigMap, namespace: default, name: " + name + "}]"
	}
	expect(t, map[string]example{
		"an expression alone": {files: app(web("a: b"), expression), want: []string{
			"cluster/app.yaml:10: warning: healthCheckExprs of Kustomization/flux-system/app never run, because it " +
				"waits for nothing [no-effect]",
		}},
		"with wait":                 {files: app(web("a: b"), expression+"\n  wait: true")},
		"with a health check":       {files: app(web("a: b"), expression+"\n  "+checking("web"))},
		"a check that wait repeats": {files: app(web("a: b"), checking("web")+"\n  wait: true")},
		"a check that wait turns off": {files: app(web("a: b"), checking("other")+"\n  wait: true"), want: []string{
			"cluster/app.yaml:10: warning: Kustomization/flux-system/app does not wait for the ConfigMap other, " +
				"because wait: true turns off healthChecks [no-effect]",
		}},
		"drift detection without a mode": {
			files: released(web("a: b"), "driftDetection: {ignore: [{paths: [/data]}]}"),
			want: []string{
				"cluster/web.yaml:9: warning: driftDetection of HelmRelease/default/web is off, because it has no " +
					"mode [no-effect]",
			},
		},
	})
}
