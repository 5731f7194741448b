package helm

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"
	"sigs.k8s.io/yaml"
)

func TestFunctionsMatchStockHelm(t *testing.T) {
	const spec = `values: {text: "{{ .Release.Name }}", nested: {b: [1, 2.5, 10000000, "1.10", "on", ""], a: {line: "x\ny\n"}}}`
	for _, expression := range []string{
		`toYaml .Values.nested`,
		`toYaml .Values.missing`,
		`toYaml .Values.nested | fromYaml | toJson`,
		`fromYaml "a: [" | toJson`,
		`fromYaml "a: yes\nb: 010\nc: 1e3" | toJson`,
		`list (set (deepCopy .Values.nested).a "line" 1) .Values.nested | toJson`,
		`tpl .Values.text .`,
		`tpl "plain <no value>" .`,
		`.Files.Get "extra.txt"`,
	} {
		t.Run(expression, func(t *testing.T) {
			chart := configMap("got: {{ "+expression+" | quote }}").with("extra.txt", "extra\n")
			stock := must(loader.LoadArchive(bytes.NewReader(chart.archive())))
			values := must(util.ToRenderValues(stock, releaseOf(spec).GetValues(), common.ReleaseOptions{Name: "web"}, nil))
			var want struct{ Data map[string]any }
			check(t, yaml.Unmarshal([]byte(must(engine.Render(stock, values))["demo/templates/cm.yaml"]), &want))

			for form, source := range map[string]Chart{"directory": chart.inTree(), "archive": chart.packaged()} {
				if diff := cmp.Diff(want.Data, dataOf(t, requestFor(source, spec))); diff != "" {
					t.Errorf("%s: -Helm +ours:\n%s", form, diff)
				}
			}
		})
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
		"endless tpl":      {configMap("a: {{ tpl .Values.again . }}").with("values.yaml", `again: "{{ tpl .Values.again . }}"`), Limit},
	} {
		if failure := failureOf(t, requestFor(c.chart.inTree(), "{}")); failure.Stage != c.want {
			t.Errorf("%s: stage %d, want %d: %v", name, failure.Stage, c.want, failure)
		}
	}
}
