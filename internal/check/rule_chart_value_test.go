package check_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/fixture"
)

// valuesOf returns spec.values with the given lines, the first of which is line 10 of the release's file.
func valuesOf(lines ...string) string { return "values:\n    " + strings.Join(lines, "\n    ") }

func TestAFailingChartPointsAtTheValueResponsible(t *testing.T) {
	data := func(lines ...string) string {
		return manifest("v1", "ConfigMap", "web", "data:\n  "+strings.Join(lines, "\n  "))
	}
	const (
		refusing = `{{ if gt (int .Values.replicas) 1 }}{{ fail "it cannot run twice" }}{{ end }}` + "\n"
		needing  = `{{ $_ := required "give a name" .Values.name }}` + "\n"
		title    = "title: {{ .Values.title }}"
	)
	var many []string
	for i := range 500 {
		many = append(many, fmt.Sprintf("key%d: 'a b'", i))
	}
	for name, one := range map[string]struct {
		template string
		values   []string
		at       string
	}{
		"fail":                   {refusing, []string{"a: b", "replicas: 2", "size: large"}, "cluster/web.yaml:11"},
		"after a required value": {needing + refusing, []string{"name: a", "replicas: 2"}, "cluster/web.yaml:11"},
		"the first of two failures": {
			refusing + `{{ if .Values.old }}{{ fail "that is gone" }}{{ end }}`,
			[]string{"old: a", "replicas: 2"}, "cluster/web.yaml:11",
		},
		"broken YAML": {data(title), []string{"size: large", "title: 'a: b'"}, "cluster/web.yaml:11"},
		"behind a switch": {
			"{{ if .Values.enabled }}\n" + data(title) + "{{ end }}",
			[]string{"enabled: true", "title: 'a: b'"}, "cluster/web.yaml:11",
		},
		"an item": {
			data("{{- range .Values.lines }}", "{{ .key }}: {{ .text }}", "{{- end }}"),
			[]string{"lines:", "- {key: a, text: b}", "- {key: c, text: '[d'}", "- {key: e, text: f}"},
			"cluster/web.yaml:12",
		},
		"two that hide each other": {
			data(title, "owner: {{ .Values.owner }}"), []string{"title: 'a: b'", "owner: 'c: d'"},
			"cluster/web.yaml:10",
		},
		"one of many": {
			data(`title: {{ get .Values "key377" | replace " " ": " }}`), many, "cluster/web.yaml:387",
		},
		"no value": {`{{ fail "never" }}`, []string{"size: large"}, "chart/templates/all.yaml:1"},
		"a value that only fails earlier when it is gone": {
			needing + `{{ fail "never" }}`, []string{"name: a"}, "chart/templates/all.yaml:2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			found := linesOf(judge(t, released(one.template, valuesOf(one.values...))))
			if len(found) != 1 || !strings.HasPrefix(found[0], one.at+":") {
				t.Errorf("got %q, want one finding at %s", found, one.at)
			}
		})
	}

	const guarded = `{{ if and .Values.public (not .Values.host) }}{{ fail "it needs a host" }}{{ end }}` + "\n"
	followEach(t, map[string]guide{
		"hint for fail": guided(released(refusing+web("a: b"), "values: {replicas: 2}"),
			"change replicas in the release's values", replacing("replicas: 2", "replicas: 1")),
		"hint for YAML": guided(released(data("title: a{{ .Values.title }}"), "values: {title: 'a: b'}"),
			"a bad manifest from title", replacing("'a: b'", "b"), replacing("title: 'a: b'", "")),
		"hint for a switch": guided(released(guarded+web("a: b"), "values: {public: true}"), "public turns on",
			replacing("public: true", "public: false"), replacing("public: true", "public: true, host: a")),
	})
}

func TestAValueOfASubchartIsNamedByItsAlias(t *testing.T) {
	const helper = `{{ define "user" }}{{ required "" .Values.user }}{{ end }}`
	aliased := func(template, values string) fixture.Files {
		return withSubchart(template, values).With(fixture.Files{
			"chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n" +
				"dependencies: [{name: db, version: 1.0.0, alias: store}]\n",
			"chart/charts/db/templates/_user.tpl": helper,
		})
	}
	const none = "values: {}"
	named := replacing(none, "values: {store: {user: me}}")
	below := aliased(web("a: '{{ .Values.login.user }}'"), none)
	withLogin := replacing(none, "values: {store: {login: {user: me}}}")
	twice := replaced(aliased(fixture.ConfigMap("default", "'{{ .Chart.Name }}'", `a: {{ include "user" . }} `),
		"values: {store: {user: me}}"), "alias: store}", "alias: store}, {name: db, version: 1.0.0, alias: cache}")
	byParent := func(data string) fixture.Files {
		template := web(`a: {{ include "user" ` + data + " }} ")
		return aliased("", none).With(fixture.Files{"chart/templates/all.yaml": template})
	}
	followEach(t, map[string]guide{
		"in a template": guided(below, "set store.login.user in", withLogin),
		"in a helper":   guided(aliased(web(`a: {{ include "user" . }} `), none), "set store.user in", named),
		"of two aliases": guided(twice, "set cache.user in",
			replacing("{user: me}", "{user: me}, cache: {user: me}")),
		"the parent's scope": guided(byParent("."), "set user in", replacing(none, "values: {user: me}")),
		"the subchart's":     guided(byParent(".Subcharts.store"), "set store.user in", named),
		"a global": guided(aliased(web(`a: {{ required "" .Values.global.user }} `), none), "set global.user in",
			replacing(none, "values: {global: {user: me}}")),
		"mistyped": guided(aliased(web("a: '{{ b64enc .Values.user }}'"), "values: {store: {user: 1}}"),
			"change store.user in", replacing("user: 1", "user: '1'")),
	})
}

func TestAValueThatTheChartsSchemaRefusesIsReportedOnce(t *testing.T) {
	const schema = `{"required": ["externalName"], "properties": {"port": {"maximum": 65535}, ` +
		`"affinity": {"additionalProperties": false}}}`
	template := manifest("v1", "Service", "web", "spec: {ports: [{port: {{ .Values.port }}, protocol: "+
		`{{ .Values.protocol }} }], type: ExternalName, externalName: '{{ .Values.externalName }}', `+
		"sessionAffinityConfig: {{ toJson .Values.affinity }} }")
	for name, one := range map[string]struct {
		values string
		want   []string
	}{
		"a value":        {"values: {externalName: a.test, port: 70000}", []string{"chart"}},
		"a missing key":  {"values: {port: 80}", []string{"chart"}},
		"an unknown key": {"values: {externalName: a.test, affinity: {colour: red}}", []string{"chart"}},
		"another cause":  {"values: {protocol: HTTP}", []string{"chart", "schema"}},
		"silenced":       {"values: {externalName: a.test, port: 70000} # preflux: ignore chart", []string{"schema"}},
	} {
		files := released(template, one.values).With(fixture.Files{
			"chart/values.schema.json": schema, "chart/values.yaml": "port: 80\nprotocol: TCP\naffinity: {}\n",
		})
		verdict := judge(t, files)
		var rules []string
		for _, f := range verdict.Findings {
			rules = append(rules, f.Rule)
		}
		slices.Sort(rules)
		if !cmp.Equal(rules, one.want) {
			t.Errorf("%s: got %q, want findings of %q", name, linesOf(verdict), one.want)
		}
	}
}
