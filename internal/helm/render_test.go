package helm

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/objecttest"
)

// printing returns a chart that puts what a template prints in a ConfigMap.
func printing(template string) files {
	return configMap(`got: {{ include "got" . | b64enc | quote }}`).
		with("templates/_got.tpl", `{{ define "got" }}`+template+`{{ end }}`)
}

func TestTemplatesMatchStockHelm(t *testing.T) {
	const spec = `values: {text: "{{ .Release.Name }}", none: null, nested: {b: [1, 2.5, 10000000, "1.10", "on", ""], a: {line: "x\ny\n"}}}`
	for line := range strings.Lines(`toYaml .Values.missing
toYaml .Chart
toYaml .Release
toYaml (list (float64 1e6) 1000000 (until 2) (splitList "," "a,b"))
toYaml (dict "a" (b64dec "/w=="))
toYaml (dict "a" (float64 "NaN"))
toJson (float64 "NaN")
mustToJson (float64 "NaN")
toRawJson (dict "a" "<")
toYamlPretty .Values.nested
toToml .Values.nested.a | fromToml
durationSeconds "90s"
mustToDuration "soon"
fromYaml "a: ["
fromYaml "" | toJson
fromYaml "null" | toJson
list (fromYaml "") (fromYaml "\x00fromYaml")
fromYamlArray "a: b"
fromJson "[" | toJson
fromJsonArray "[1e6]"
list (set (fromYaml "a: 1") "b" 2) (fromYaml "a: 1")
list (set (deepCopy .Values.nested).a "line" 1) .Values.nested
deepCopy .Values.missing
deepCopy .Values | typeOf
(deepCopy .).Files.Get "extra.txt"
(deepCopy .).Capabilities.APIVersions.Has "v1"
(merge (dict "Capabilities" .Capabilities) .).Capabilities.KubeVersion.Minor
(mergeOverwrite (deepCopy .) (deepCopy .)).Capabilities.APIVersions
tpl .Values.text .
tpl "plain <no value>" .
tpl "" .
tpl "{{/* nothing */}}" .
tpl " {{/* nothing */}} " .
tpl "{{ tpl \"\" . }}" .
tpl "{{ if . }}{{ tpl \"{{/* nothing */}}\" 0 }}x{{ end }}" 1
tpl "{{ .Values.missing }}" . | len
tpl "{{ define \"own\" }}a{{ end }}" .
tpl "{{ define \"own\" }}a{{ end }}{{ include \"own\" . }}{{ tpl \"{{ template \\\"own\\\" }}\" . }}" .
list (tpl "{{ define \"name\" }}new{{ end }}{{ include \"name\" . }}" .) (include "name" .)
list (tpl "{{ define \"own\" }}a{{ end }}" .) (include "own" .)
tpl "{{ nothing }}" .
include "name" .Values.missing | len
include "missing" .
include "empty" .
include "demo/templates/_more.tpl" .
required "no" .Values.none
required "no" 0
regexMatch "(" "a"
regexFind "(" "a"
regexReplaceAll "a(b)" "cab" "${1}x"
lookup "v1" "Secret" "apps" "none"
date "2006" (toDate "2006" "2020" | dateModify "24h")
dateInZone "15:04" 3600 "UTC"
.Files.Glob "*.txt" | toYaml
.Template
.Subcharts
.Capabilities
.Capabilities | toYaml
.Capabilities | toYamlPretty
.Capabilities | toToml
.Capabilities | kindOf
.Capabilities.KubeVersion
.Capabilities.KubeVersion.GitVersion
.Capabilities.HelmVersion.Version
.Capabilities.APIVersions
has "v1" .Capabilities.APIVersions
list (.Capabilities.APIVersions.Has "apps/v1") ($.Capabilities.APIVersions.Has "b/v1") ("v1" | (.Capabilities).APIVersions.Has)
.Values.missing.APIVersions.Has "v1"
.Values.missing
.Values.none
.Values.nested.b
index .Values "missing"
first (list)
nil`) {
		t.Run(strings.TrimSpace(line), func(t *testing.T) {
			matchesStock(t, printing("{{ "+line+" }}").with("extra.txt", "extra\n").
				with("templates/_more.tpl",
					`more{{ define "name" }}old{{ . | kindOf }}{{ end }}{{ define "empty" }}{{ end }}`), spec)
		})
	}
}

func TestDataFunctionsMatchStockHelm(t *testing.T) {
	chart := printing(`{{ toYaml .Values.v }} {{ toYaml .Values.v | fromYaml }} {{ deepCopy .Values | toJson }} {{ .Values }}` +
		`{{ $m := fromYaml .Values.text }}{{ omit $m "Error" }} {{ hasKey $m "Error" }} {{ fromYamlArray (toYaml (list .Values.v)) }}`)
	objecttest.Check(t, 150, func(t *rapid.T) {
		values := map[string]any{"v": objecttest.Value(t, 2), "text": objecttest.YAML(t, "", 1)}
		defaults := objecttest.Pick(t, "", "---\n", "\ufeff") + objecttest.YAML(t, "", 1) +
			objecttest.Pick(t, "", "---\nk0: z\n", "z: |\n  z")
		defaults = strings.ReplaceAll(defaults, "\n", objecttest.Pick(t, "\n", "\r\n"))
		// The escapes keep JSON from being changed when it is read as YAML.
		text := strings.NewReplacer("\x7f", `\u007f`, "\u0085", `\u0085`).Replace(string(must(json.Marshal(values))))
		matchesStock(t, chart.with("values.yaml", defaults), "values: "+text)
	})
}

func TestChartsMatchStockHelm(t *testing.T) {
	const parent = "apiVersion: v2\nname: demo\nversion: 1.0.0\ndependencies:\n" +
		"- {name: sub, version: 1.0.0, condition: sub.enabled, import-values: [{child: own, parent: imported}]}\n- " +
		"{name: sub, version: 1.0.0, alias: twin, tags: [extra]}\n"
	sub := files{
		"Chart.yaml":         "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
		"values.yaml":        "own: {a: 1}\nport: 80\n",
		"values.schema.json": `{"properties": {"port": {"type": "integer", "maximum": 100}, "any": {"$ref": "urn:any"}}}`,
		"templates/_h.tpl":   `{{ define "who" }}sub{{ end }}`,
		"templates/cm.yaml":  `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Chart.Name }} }, data: {a: {{ list .Values (include "who" .) .Template | toJson | quote }} } }{{ $_ := set .Values.own "a" (add1 .Values.own.a) }}`,
	}
	for name, extra := range map[string]files{
		"packed subchart": {
			"charts/more.tgz": string(files{"templates/_h.tpl": `{{ define "who" }}more{{ end }}`}.archive()),
		},
		"plain": {},
		"own definition": {
			"templates/_a.tpl": `{{ define "who" }}a{{ end }}`, "templates/_b.tpl": `{{ define "who" }}b{{ end }}`,
		},
		"stray files": {
			"charts/_old/Chart.yaml": "[", "charts/sub.tgz.prov": "x", "templates/NOTES.txt": "{{ .Release.Name }}: [",
		},
		"stray chart":   {"charts/README.md": "x"},
		"failing notes": {"templates/NOTES.txt": `{{ fail "no" }}`},
		"schema": {
			"values.schema.json": `{"properties": {"global": {"properties": {"a": {"anyOf": [{"type": "string"}, {"const": 2}]}}}}}`,
		},
		"closed schema":  {"values.schema.json": `{"additionalProperties": false}`},
		"false schema":   {"values.schema.json": `false`},
		"empty schema":   {"values.schema.json": ``},
		"broken schema":  {"values.schema.json": `{"type": 1}`},
		"blank template": {"templates/blank.yaml": "", "templates/defs.yaml": `{{ define "d" }}{{ end }}`},
	} {
		t.Run(name, func(t *testing.T) {
			chart := printing(`{{ .Values }} {{ include "who" . }} {{ keys .Subcharts | sortAlpha }} {{ .Files }}`).
				with("Chart.yaml", parent)
			for file, text := range sub {
				chart["charts/sub/"+file] = text
			}
			for file, text := range extra {
				chart[file] = text
			}
			renders := false
			for _, values := range []string{
				"{}", "{sub: {enabled: false}, global: {a: 1}}", "{tags: {extra: false}, sub: {port: null}}",
				"{twin: {port: 101}}", "{sub: 1}", "{sub: null}",
			} {
				renders = matchesStock(t, chart, "values: "+values) || renders
			}
			if name == "plain" && !renders {
				t.Error("the chart never renders")
			}
		})
	}
}

func TestHasAsksOnlyForWhatItNames(t *testing.T) {
	request := requestFor(configMap(`a: "{{ .Capabilities.APIVersions.Has "b/v1" }}"`).inTree(), "{}")
	cluster := &fakeCluster{apis: []string{"b/v1"}}
	request.Cluster = cluster
	if got := dataOf(t, request)["a"]; got != "true" || !slices.Equal(cluster.asked, []string{"has b/v1"}) {
		t.Errorf("got %v after asking %q", got, cluster.asked)
	}
}

func TestRendersLeaveNothingBehind(t *testing.T) {
	chart := configMap(`a: "{{ .Values.own.n }}{{ .Values.given.n }}{{ (index .Values.list 0).n }}{{ (index .Values.givenList 0).n }}"`,
		`{{ range list .Values.own .Values.given (index .Values.list 0) (index .Values.givenList 0) }}{{ $_ := set . "n" 2 }}{{ end }}`)
	request := requestFor(chart.with("values.yaml", "{own: {'n': 1}, list: [{'n': 1}]}\n").packaged(),
		"values: {given: {'n': 1}, givenList: [{'n': 1}]}")
	renderer := NewRenderer(limit.Default())
	for range 2 {
		if got := must(renderer.Render(t.Context(), request)).Objects[0]; !got.Contains(`"1111"`) {
			t.Errorf("got %s", got.JSON())
		}
	}
}

func TestFailureNamesItsStage(t *testing.T) {
	for name, c := range map[string]struct {
		chart files
		want  Stage
	}{
		"no version":       {configMap("a: b").with("Chart.yaml", "apiVersion: v2\nname: demo\n"), Load},
		"required by rule": {configMap("a: b").with("values.schema.json", `{"required": ["host"]}`), Schema},
		"required by call": {configMap(`a: {{ required "no host" .Values.host }}`), Template},
		"broken YAML":      {configMap("a: ["), Manifest},
		"endless tpl": {
			configMap("a: {{ tpl .Values.again . }}").with("values.yaml", `again: "{{ tpl .Values.again . }}"`), Limit,
		},
	} {
		if failure := failureOf(t, requestFor(c.chart.inTree(), "{}")); failure.Stage != c.want {
			t.Errorf("%s: stage %d, want %d: %v", name, failure.Stage, c.want, failure)
		}
	}
}
