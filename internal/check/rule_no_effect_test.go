package check_test

import (
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

func TestNoEffect(t *testing.T) {
	const expression = "healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: 'true'}]"
	checking := func(name string) string {
		return "healthChecks: [{apiVersion: v1, kind: ConfigMap, namespace: default, name: " + name + "}]"
	}
	expect(t, map[string]example{
		"an expression alone": {files: app(web("a: b"), expression), want: []string{
			"cluster/app.yaml:10: warning: healthCheckExprs of Kustomization/flux-system/app never run, because it " +
				"does not wait for any object [no-effect]",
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

func TestFollowingANoEffectHint(t *testing.T) {
	expression := func(kind string) string { return "healthCheckExprs: [{" + kind + ", current: 'true'}]\n  " }
	const ofDatabase = "apiVersion: example.com/v1, kind: Database"
	objects := web("a: b") + custom("example.com/v1", "Database", "main", "")
	const check = "healthChecks: [{apiVersion: v1, kind: ConfigMap, namespace: default, name: web}]"
	const ofWeb = "apiVersion: v1, kind: ConfigMap"
	follow(t, map[string]advice{
		"a kind that no check names": {
			app(objects, expression(ofDatabase)+check), "list the Database under healthChecks, or set wait: true",
			"healthChecks: [", "healthChecks: [{" + ofDatabase + ", namespace: default, name: main}, ",
		},
		"a misspelt kind": {
			app(objects, expression("apiVersion: example.com/v1, kind: DataBase")+"wait: true"),
			"did you mean kind: Database?", "DataBase", "Database",
		},
		"a misspelt group": {
			app(objects, expression("apiVersion: exmaple.com/v1, kind: Database")+"wait: true"),
			"did you mean the group example.com?", "exmaple", "example",
		},
		"a check beside wait": {
			app(web("a: b"), "wait: true\n  "+strings.Replace(check, "web", "other", 1)).
				With(fixture.Files{"cluster/other.yaml": fixture.ConfigMap("default", "other", "")}),
			"remove wait, and list every object to wait for under healthChecks", "wait: true", "",
		},
		"drift detection": {
			released(web("a: b"), "driftDetection: {ignore: [{paths: [/data]}]}"),
			"set mode: enabled, or mode: warn", "{ignore:", "{mode: warn, ignore:",
		},
		"disableWait": {
			released(web("a: b"), expression(ofWeb)+"install: {disableWait: true}\n  upgrade: {disableWait: true}"),
			"remove disableWait from install and upgrade", "disableWait: true", "",
		},
		"the legacy strategy": {
			released(web("a: b"), expression(ofWeb)+"waitStrategy: {name: legacy}"),
			"set waitStrategy.name: poller", "legacy", "poller",
		},
	})
	expect(t, map[string]example{"a shared list": {files: app(web("a: b"), expression(ofDatabase)+"wait: true")}})
}
