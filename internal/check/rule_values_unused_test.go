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
					"spec.values sets it too and wins [values-unused]",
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
