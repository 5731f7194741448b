package check_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/object"
)

// noise returns bytes that do not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
	return string(data)
}

func TestHintsAboutCharts(t *testing.T) {
	sized := web("size: '{{ .Values.size }}'")
	withSchema := func(schema, values string) fixture.Files {
		return released(sized, values).With(fixture.Files{"chart/values.schema.json": schema})
	}
	valuesFiles := replaced(released(sized, ""), "./chart,", "./chart, valuesFiles: [large.yaml],").
		With(fixture.Files{"chart/large.yaml": "size: large\n"})
	fromConfigMap := func(data, more string) fixture.Files {
		return released(sized, "valuesFrom: [{kind: ConfigMap, name: settings"+more+"}]").
			With(fixture.Files{"cluster/settings.yaml": settings(data)})
	}
	const unvalidated = "install: {disableSchemaValidation: true}\n  upgrade: {disableSchemaValidation: true}"
	const bare = "data:\n  size: {{ .Values.size }}"
	followEach(t, map[string]guide{
		"no chart": guided(fixture.Files{"cluster/web.yaml": manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease",
			"web", "spec: {interval: 1h}")}, "set either spec.chartRef", func(s *scene) {
			s.files = released(sized,
				"")
		}),
		"another directory": guided(replaced(released(sized, ""), "./chart", "./web"),
			"the directory that has the Chart.yaml", replacing("./web", "./chart")),
		"a values file in the chart": guided(valuesFiles, "from the root of the source",
			replacing("[large.yaml]", "[chart/large.yaml]")),
		"no values.yaml": guided(replaced(valuesFiles, "[large", "[chart/large"), "add a values.yaml",
			writing("chart/values.yaml", "")).with(deleting("chart/values.yaml")),
		"a large file": guided(released(sized, "").With(fixture.Files{"chart/big": strings.Repeat("x", 6<<20)}),
			"list it in the chart's .helmignore", writing("chart/.helmignore", "big\n")),
		"a large release": guided(released(sized, "").With(fixture.Files{"chart/noise": noise(1_200_000)}),
			"leave large files out of the chart", writing("chart/.helmignore", "noise\n")),
		"another Kubernetes": guided(released(sized, ""), "pass --kube-version",
			passing(func(job *engine.Job) { job.KubeVersion = "1.35.0" })).
			with(adding("chart/Chart.yaml", "kubeVersion: '>=1.35.0'\n")),
		"a release name": guided(released(sized, "releaseName: Web"), "lower-case", replacing("Web", "web")),
		"a required value": guided(released(web(`a: '{{ required "" .Values.host }}'`), "values: {}"),
			"set host in the release's values", replacing("values: {}", "values: {host: a}")),
		"a value below nothing": guided(released(web("a: '{{ .Values.db.host }}'"), "values: {}"),
			"set db.host in the release's values", replacing("values: {}", "values: {db: {host: a}}")),
		"a value of another type": guided(
			withSchema(`{"properties": {"size": {"type": "string"}}}`, "values: {size: 2}"),
			"change size in the release's values, or remove it", replacing("size: 2", "size: '2'"),
			replacing("size: 2", "")),
		"a key that the schema needs": guided(withSchema(`{"required": ["host"]}`, "values: {}"),
			"add the missing key under spec.values", replacing("values: {}", "values: {host: a}")),
		"a broken schema": guided(withSchema(`{"type": 1}`, "# more"), "set disableSchemaValidation: true",
			replacing("# more", unvalidated)),
		"an object twice": guided(released(sized, "").With(fixture.Files{"chart/templates/again.yaml": sized}),
			"rename or disable one of them", writing("chart/templates/again.yaml", settings("a: b"))),
		"a label that is a number": guided(released(
			"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n  labels:\n    size: {{ .Values.size }}\n",
			"values: {size: 1}"), "put quotes inside the value",
			replacing("size: 1", `size: "'1'"`), replacing(".size }}", ".size | quote }}")),
		"a value that is printed bare": guided(released(manifest("v1", "ConfigMap", "web", bare), "values: {size: 1}"),
			"the chart prints size without quotes", replacing("size: 1", `size: "'1'"`)),
		"a value that is printed as YAML": guided(
			released(web("size: {{ toYaml .Values.size }} "), "values: {size: 1}"),
			"put the value in quotes", replacing("size: 1", "size: '1'")),
		"a revision in a label": guided(replaced(
			released(strings.Replace(sized, "{name", "{labels: {v: '{{ .Chart.Version }}'}, name", 1), ""),
			"./chart,", "./chart, reconcileStrategy: Revision,"), "Flux adds + and the revision",
			replacing(".Chart.Version", `.Chart.Version | replace "+" "_"`)).
			with(passing(func(job *engine.Job) { job.Commit = func() string { return strings.Repeat("a", 40) } })),
		"values that are not a map": guided(fromConfigMap("values.yaml: large", ""), "write a YAML map of values",
			replacing("yaml: large", "yaml: 'size: large'"),
			replacing("name: settings}", "name: settings, targetPath: size}")),
		"a value with commas": guided(fromConfigMap("values.yaml: 'a,b'", ", targetPath: size"), "literal: true",
			replacing("Path: size", "Path: size, literal: true")),
		"an object that is there": guided(released(sized, "install: {disableTakeOwnership: true}"),
			"or remove disableTakeOwnership", replacing("disableTakeOwnership: true", "")).with(supplying(web("a: b"))),
		"values in the cluster": guided(released(web(`a: '{{ required "" .Values.host }}'`),
			"valuesFrom: [{kind: Secret, name: login}]"), "pass the manifest of Secret/default/login with --supply",
			supplying(manifest("v1", "Secret", "login", "stringData: {values.yaml: 'host: a'}"))).
			with(external(object.ID{Kind: "Secret", Namespace: "default", Name: "login"})),
		"an API in the cluster": guided(released(
			`{{ if not (.Capabilities.APIVersions.Has "example.com/v1") }}{{ fail "no API" }}{{ end }}`+"\n"+sized, ""),
			"pass --api-versions example.com/v1", apiVersions("example.com/v1")),
	})
}

func TestHintsAboutUnknownVariables(t *testing.T) {
	login := inFlux("v1", "Secret", "login", "stringData: {USER: me}")
	declared := external(object.ID{Kind: "Secret", Namespace: "flux-system", Name: "login"})
	const from = "postBuild: {substituteFrom: [{kind: Secret, name: login}]}"
	followEach(t, map[string]guide{
		"a value": guided(app(web("a: '${USER}'"), from), "pass the ConfigMap or Secret that holds it",
			supplying(login)).with(declared),
		"a default": guided(app(web("a: '${USER:=nobody}'"), from), "postBuild.substituteFrom with --supply",
			supplying(login)).with(declared),
		"a path": guided(app(fixture.Kustomization("user", "./${USER}", ""), from).
			With(fixture.Files{"me/web.yaml": web("a: b")}), "that holds USER with --supply", supplying(login)).
			with(declared),
	})
}

func TestAFindingPointsAtTheItemOfAList(t *testing.T) {
	template := server("ports: [{{ range .Values.listeners }}{containerPort: {{ add .base 1 }}, name: {{ lower .id "+
		"}} }, {{ end }}]", "")
	for name, one := range map[string]struct {
		items string
		line  int
	}{
		"a computed value":  {"- id: a\n    base: 80\n  - id: b\n    base: 70000\n  - id: c\n    base: 90", 14},
		"a converted value": {"- id: a\n    base: 80\n  - base: 90\n    id: B_B", 14},
		"nothing in common": {"- {id: a, base: 80}\n  - {id: '', base: 70000}", 12},
	} {
		values := strings.ReplaceAll("values:\n  listeners:\n  "+one.items, "\n", "\n  ")
		found := judge(t, released(template, values)).Findings
		if len(found) != 1 || found[0].File != "cluster/web.yaml" || found[0].Line != one.line {
			t.Errorf("%s: got %+v, want one finding at cluster/web.yaml:%d", name, found, one.line)
		}
	}
}

// withSubchart returns a release whose chart has the subchart db, with one template.
func withSubchart(template, more string) fixture.Files {
	return released("", more).With(fixture.Files{
		"chart/charts/db/Chart.yaml":         "apiVersion: v2\nname: db\nversion: 1.0.0\n",
		"chart/charts/db/templates/all.yaml": template,
	})
}

func TestHintsNameTheValueThatATemplateFailsOn(t *testing.T) {
	const helper = `{{ define "user" }}{{ required "" .Values.user }}{{ end }}`
	const refusing = `{{ if ne .Values.size "small" }}{{ fail (printf "no size %q" .Values.size) }}{{ end }}`
	followEach(t, map[string]guide{
		"missing in a subchart": guided(withSubchart(web("a: '{{ .Values.login.user }}'"), "values: {}"),
			"set db.login.user in the release's values", replacing("values: {}", "values: {db: {login: {user: me}}}")),
		"missing in a subchart's helper": guided(withSubchart(web(`a: {{ include "user" . }} `), "values: {}").
			With(fixture.Files{"chart/charts/db/templates/_user.tpl": helper}),
			"set db.user in the release's values", replacing("values: {}", "values: {db: {user: me}}")),
		"mistyped in a subchart": guided(withSubchart(web("a: '{{ b64enc .Values.user }}'"), "values: {db: {user: 1}}"),
			"change db.user in the release's values", replacing("user: 1", "user: '1'")),
		"misspelt": guided(released(web("a: '{{ toJson .Values.db }}'"), "values: {db: {hots: a}}").With(fixture.Files{
			"chart/values.schema.json": `{"properties": {"db": {"required": ["host"], "properties": {"host": {}}, ` +
				`"additionalProperties": false}}}`,
		}), "change db.hots", replacing("hots", "host")),
		"quoted by the chart": guided(released(refusing+"\n"+web("a: b"), "values: {size: huge}"),
			"change size in the release's values", replacing("size: huge", "")),
	})
}

func TestASchemaErrorJoinsAlternativesThatAreEquallyNear(t *testing.T) {
	const schema = `{"properties": {"size": {"anyOf": [{"type": "string"}, {"type": "integer"}]}, ` +
		`"kind": {"oneOf": [{"const": "a"}, {"const": "b"}]}}}`
	files := released(web("a: b"),
		"values: {size: [1], kind: c}").With(fixture.Files{"chart/values.schema.json": schema})
	expect(t, map[string]example{"a type and a constant": {files: files, want: []string{
		"cluster/web.yaml:9: error: HelmRelease/default/web: the values do not meet the schema of chart web: " +
			"kind: value must be 'a' or 'b'; size: got array, want string or integer [chart]",
	}}})
}
