package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

func TestFollowingAHintFixesTheFinding(t *testing.T) {
	blue := settings("colour: blue, logo: none")
	const removal = ", patch: '- {op: remove, path: /data}'}]"
	follow(t, map[string]advice{
		"a key": {
			app(reading("settings", "size")+blue, ""),
			"add the key there, or use one that it has: colour, logo", "key: size", "key: logo",
		},
		"a name": {app(reading("setings", "logo")+blue, ""), "did you mean settings?", "setings", "settings"},
		"a port": {
			app(ingress("web", "8080")+service("web", "storefront", "80"), ""),
			"add the port there, or use one that it has: 80, web", "8080", "80",
		},
		"the only Service": {
			app(ingress("web", "80")+service("web-main", "storefront", "80"), ""),
			"did you mean web-main? It is the only Service that Kustomization/flux-system/app makes",
			"name: web,", "name: web-main,",
		},
		"a selector": {
			app(service("web", "storefrnot", "80")+server("", ""), ""),
			"did you mean app: storefront, as in the Pods of Deployment/default/web?", "storefrnot", "storefront",
		},
		"a nested value": {
			nested("pod: {env: [a]}"), "did you mean pod.main.env?", "{env: [a]}", "{main: {env: [a]}}",
		},
		"a map for a text": {
			released(web("size: '{{ .Values.size }}'"), "values: {size: {a: b}}"),
			"write it as a string", "{a: b}", "large",
		},
		"a value to set": {
			released(server("", "")+manifest("v1", "Service", "web",
				"spec: {ports: [{port: 80}], type: ExternalName, externalName: '{{ .Values.externalName }}'}"),
				"values: {}"),
			"set externalName in the release's values", "values: {}", "values: {externalName: example.com}",
		},
		"a key of values": {
			released(web("a: b"), "valuesFrom: [{kind: ConfigMap, name: sizes}]").With(fixture.Files{
				"cluster/sizes.yaml": fixture.ConfigMap("default", "sizes", "web.yaml: 'size: huge'"),
			}),
			"valuesKey names the key: add the key there, or use one that it has: web.yaml",
			"ConfigMap, name: sizes}", "ConfigMap, name: sizes, valuesKey: web.yaml}",
		},
		"an idle expression": {
			app(web("a: b"), "healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: 'true'}]"),
			"set wait: true, or list the objects under healthChecks", "healthCheck", "wait: true\n  healthCheck",
		},
		"a boolean for a word": {
			kustomized(web("a: b"), "commonAnnotations: {kustomize.toolkit.fluxcd.io/prune: 'false'}"),
			"write kustomize.toolkit.fluxcd.io/prune: disabled", "'false'", "disabled",
		},
		"a target with the prefix": {
			kustomized(web("a: b"), "namePrefix: prod-\npatches: [{target: {name: prod-web}"+removal),
			"write name: web, since namePrefix and nameSuffix are added after the patch", "prod-web", "web",
		},
		"a target with the Kustomization's suffix": {
			app(web("a: b"), "nameSuffix: -eu\n  patches: [{target: {name: web-eu}"+removal),
			"write name: web, since namePrefix and nameSuffix are added after the patch", "web-eu", "web",
		},
		"a target with some of the prefixes": {
			app("", "patches: [{target: {kind: ConfigMap, name: a-web}"+removal).With(fixture.Files{
				"app/kustomization.yaml":   "resources: [../outer]\n",
				"outer/kustomization.yaml": "resources: [../inner]\nnamePrefix: b-\n",
				"inner/kustomization.yaml": "resources: [web.yaml]\nnamePrefix: a-\n",
				"inner/web.yaml":           web("a: b"),
			}),
			"there is ConfigMap/default/b-a-web: a target takes the name in the manifest, or the one with every " +
				"prefix and suffix that the bases add", "a-web", "b-a-web",
		},
	})
}

func TestAFindingPointsAtTheValueBehindAField(t *testing.T) {
	template := manifest("v1", "Service", "web",
		"spec: {ports: [{port: {{ add .Values.base .Values.offset }} }], type: {{ .Values.size }} }")
	files := released(template, "values:\n    size: NodePort\n    offset: 70000").
		With(fixture.Files{"chart/values.yaml": "base: 80\noffset: 0\nsize: ClusterIP\n"})
	found := judge(t, files).Findings
	if len(found) == 0 || found[0].Pos.File != "cluster/web.yaml" || found[0].Line != 11 {
		t.Errorf("got %+v, want an error at cluster/web.yaml:11", found)
	}
}

func TestASchemaErrorShowsTheNearestAlternative(t *testing.T) {
	const schema = `{"properties": {"disk": {"oneOf": [
		{"type": "string"},
		{"properties": {"type": {"const": "nfs"}}, "required": ["server"]},
		{"properties": {"type": {"const": "claim"}}, "required": ["size"]}]}}}`
	files := released(web("a: b"), "values: {disk: {type: claim}}").
		With(fixture.Files{"chart/values.schema.json": schema})
	expect(t, map[string]example{"a claim": {files: files, want: []string{
		"cluster/web.yaml:9: error: HelmRelease/default/web: the values do not meet the schema of chart web: " +
			"disk: missing property 'size' [chart]",
	}}})
}

func TestHintsAboutWhatHasNoEffect(t *testing.T) {
	const removal = "patches: [{target: {kind: ConfigMap, name: setings}, patch: '- {op: remove, path: /data}'}]"
	targeted := released(web("size: '{{ .Values.size }}'"),
		"valuesFrom: [{kind: ConfigMap, name: settings, valuesKey: size, targetPath: size}]\n  values: {size: a}").
		With(fixture.Files{"cluster/settings.yaml": settings("size: large")})
	followEach(t, map[string]guide{
		"a misspelt target": guided(kustomized(settings("a: b"), removal), "did you mean settings?",
			replacing("setings", "settings")),
		"a target like no other": guided(replaced(kustomized(web("a: b"), removal), "setings", "other"),
			"shows the objects in the build", replacing("other", "web")),
		"a value that hides targetPath": guided(targeted, "remove size from spec.values",
			replacing("values: {size: a}", "")),
	})
}

func TestHintsAboutWhatAChangeRemoves(t *testing.T) {
	reader, blue := reading("settings", "colour"), settings("colour: blue")
	front, pods := service("web", "storefront", "80"), server("", "")
	followEach(t, map[string]guide{
		"a ConfigMap": guided(app(reader, ""), "keep it, or remove the reference too",
			adding("app/all.yaml", blue), writing("app/all.yaml", pods)).with(basedOn(app(reader+blue, ""))),
		"a workload": guided(app(front+blue, ""), "keep the workload and its Pod labels",
			adding("app/all.yaml", pods), writing("app/all.yaml", blue)).with(basedOn(app(front+blue+pods, ""))),
	})
}
