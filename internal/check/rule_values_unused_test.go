package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// The recordings are values-unused-misspelt-key and values-unused-targetpath-loses.
func TestValuesUnused(t *testing.T) {
	const from = "valuesFrom: [{kind: ConfigMap, name: sizes, valuesKey: web, targetPath: size}]"
	template := web("size: '{{ .Values.size }}'")
	sizes := fixture.Files{"cluster/sizes.yaml": fixture.ConfigMap("default", "sizes", "web: huge")}
	expect(t, map[string]example{
		"a misspelt key": {files: released(template, "values: {szie: large}"), want: []string{
			"cluster/web.yaml:9: warning: chart web never reads the value szie [values-unused]",
		}},
		"the right key": {files: released(template, "values: {size: large}")},
		"a targetPath that loses": {
			files: released(template, from+"\n  values: {size: large}").With(sizes),
			want: []string{
				"cluster/web.yaml:9: warning: the value of size from ConfigMap/default/sizes is not used, because " +
					"spec.values overrides it [values-unused]",
			},
		},
		"a targetPath alone": {files: released(template, from).With(sizes)},
	})
}

// nested returns a release of a chart that reads some values by name, and hands on others.
func nested(values string) fixture.Files {
	template := web(`tag: "{{ .Values.image.tag }}{{ .Values.image.digest }}", ` +
		`env: {{ toJson .Values.pod.main.env | quote }}, labels: {{ toJson .Values.pod.labels | quote }}, ` +
		`size: "{{ with .Values.disk }}{{ .storageSpec }}{{ end }}", ` +
		`host: "{{ if .Values.web.on }}{{ .Values.web.host }}{{ end }}"`)
	return released(template, "values: {"+values+"}").With(fixture.Files{
		"chart/values.yaml": "image: {tag: v1}\npod: {labels: {tier: front}, main: {env: []}}\n" +
			"disk: {storageSpec: none}\nweb: {'on': false, host: a}\n",
	})
}

func TestNestedValuesUnused(t *testing.T) {
	unread := func(at string) []string {
		return []string{"cluster/web.yaml:9: warning: chart web never reads the value " + at + " [values-unused]"}
	}
	expect(t, map[string]example{
		"declared":                {files: nested("image: {tag: v2}")},
		"read, but not declared":  {files: nested("image: {digest: abc}")},
		"neither":                 {files: nested("image: {flavour: slim}"), want: unread("image.flavour")},
		"a level too high":        {files: nested("pod: {env: [a]}"), want: unread("pod.env")},
		"in both places":          {files: nested("pod: {env: [a], main: {env: [a]}}")},
		"a typo below with":       {files: nested("disk: {storagespec: big}"), want: unread("disk.storagespec")},
		"a typo that is rendered": {files: nested("pod: {labels: {teir: back}}")},
		"a part that is off":      {files: nested("web: {host: b}")},
	})
}

func TestAChangeSetsAValueWithoutEffect(t *testing.T) {
	idle := func(at string) []string {
		return []string{
			"cluster/web.yaml:9: warning: the value " + at + " has no effect on what chart web renders [values-unused]",
		}
	}
	expectOfMerge(t, map[string]change{
		"below with":            {nested(""), nested("disk: {storageSpec: big, class: fast}"), idle("disk.class")},
		"a part that is off":    {nested("web: {host: b}"), nested("web: {host: c}"), idle("web.host")},
		"the chart's default":   {nested(""), nested("image: {tag: v1}"), nil},
		"one that was idle too": {nested("web: {host: b}"), nested("web: {host: b}, image: {tag: v2}"), nil},
	})
}

// umbrella returns a release of a chart with the subchart postgres, under the alias db.
func umbrella(values string) fixture.Files {
	template := web(`a: "{{ .Values.server.resources }}{{ .Values.server.enabled }}{{ .Values.server.port }}"`)
	return released(template, "values: {"+values+"}").With(fixture.Files{
		"chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n" +
			"dependencies: [{name: postgres, alias: db, version: 1.0.0, condition: db.enabled}]\n",
		"chart/values.yaml":                 "server: {resources: none, enabled: true, port: 80}\n",
		"chart/values.schema.json":          `{"properties": {"server": {"properties": {"resources": {}}}}}`,
		"chart/charts/postgres/Chart.yaml":  "apiVersion: v2\nname: postgres\nversion: 1.0.0\n",
		"chart/charts/postgres/values.yaml": "auth: {user: admin}\nglobal: {imageRegistry: a}\n",
		"chart/charts/postgres/templates/all.yaml": fixture.ConfigMap("default", "db",
			`a: "{{ .Values.auth.user }}{{ .Values.global.imageRegistry }}"`),
	})
}

// library returns a release of a chart that, like app-template, hands all of its values to a library chart.
func library(values string) fixture.Files {
	return released(`{{ include "all" (mustDeepCopy .Values) }}`, "values: {"+values+"}").With(fixture.Files{
		"chart/values.yaml":              "persistence: {}\n",
		"chart/charts/common/Chart.yaml": "apiVersion: v2\nname: common\nversion: 1.0.0\ntype: library\n",
		"chart/charts/common/templates/_all.tpl": `{{ define "all" }}` + "\n" +
			web(`a: {{ list .persistence (dig "route" "host" "" .AsMap) | toJson | quote }}`) + "{{ end }}",
	})
}

func TestFollowingAValuesHint(t *testing.T) {
	follow(t, map[string]advice{
		"a subchart's value at the top": {
			umbrella("auth: {user: shop}"), "did you mean db.auth?",
			"{auth: {user: shop}}", "{db: {auth: {user: shop}}}",
		},
		"a subchart's name for its alias": {
			umbrella("postgres: {auth: {user: shop}}"), "did you mean db?", "{postgres:", "{db:",
		},
		"a typo in a subchart": {umbrella("db: {auht: {user: shop}}"), "did you mean db.auth?", "auht", "auth"},
		"a global typo": {
			umbrella("global: {imageRegsitry: b}"), "did you mean global.imageRegistry?", "Regsitry", "Registry",
		},
		"too high, though the schema has the word": {
			umbrella("resources: large"), "did you mean server.resources?",
			"{resources: large}", "{server: {resources: large}}",
		},
		"a number that is like another": {
			umbrella("db: {auth: {user: 1}}, port: 1"), "did you mean server.port?", "port: 1", "server: {port: 1}",
		},
		"a typo for a library": {
			library("persistance: {size: 1Gi}"), "did you mean persistence?", "persistance", "persistence",
		},
		"a Secret's key for a string": {
			released(web("size: '{{ .Values.size }}'"), "values: {size: {secretKeyRef: {name: sizes, key: web}}}").
				With(fixture.Files{"cluster/sizes.yaml": manifest("v1", "Secret", "sizes", "stringData: {web: huge}")}),
			"to take it from a Secret, use spec.valuesFrom with valuesKey and targetPath: size",
			"values: {size: {secretKeyRef: {name: sizes, key: web}}}",
			"valuesFrom: [{kind: Secret, name: sizes, valuesKey: web, targetPath: size}]",
		},
	})
}

func TestValuesThatAreUsed(t *testing.T) {
	through := func(expression, values string) example {
		return example{files: released(web("a: {{ "+expression+" | toJson | quote }}"), "values: {"+values+"}").
			With(fixture.Files{"chart/values.yaml": "app: {name: a, ports: {http: 80}}\n"})}
	}
	expect(t, map[string]example{
		"a subchart's":       {files: umbrella("db: {auth: {user: shop}}")},
		"one that is off":    {files: umbrella("db: {enabled: false, anything: a}")},
		"a shared global":    {files: umbrella("global: {clusterName: a}")},
		"an anchor":          {files: umbrella("port: &port 8080, server: {port: *port}")},
		"a library's by dig": {files: library("route: {host: a}")},
		"any for a library":  {files: library("extra: {a: b}")},
		"index":              through(`index .Values "app" "names"`, "app: {names: b}"),
		"a computed key":     through(`index .Values.app (print "name" "s")`, "app: {names: b}"),
		"a variable":         through(`$v := .Values }}{{ $v.app.names`, "app: {names: b}"),
		"a map's keys":       through(`keys .Values.app.ports | sortAlpha`, "app: {ports: {https: 1}}"),
		"parentheses":        through(`((.Values).app).names`, "app: {names: b}"),
		"tpl":                through(`tpl .Values.app.name .`, "app: {name: '{{ .Values.apps }}'}, apps: b"),
	})
}

func TestAChangeLeavesTheOnlyValueThatIsTestedFor(t *testing.T) {
	template := web(`debug: "{{ eq .Values.size "debug" }}"`)
	expectOfMerge(t, map[string]change{
		"a level": {released(template, "values: {size: debug}"), released(template, "values: {size: info}"), nil},
	})
}
