package check_test

import "testing"

func TestValuesType(t *testing.T) {
	printing := web("size: '{{ .Values.size }}'")
	encoding := manifest("v1", "Secret", "web", "data: {size: {{ .Values.size | toString | b64enc }} }")
	warned := func(form, holder, text string) []string {
		return []string{
			"cluster/web.yaml:9: warning: the value size is a " + form + ", but chart web expects a string, so " +
				holder + "/default/web holds " + text + " [values-type]",
		}
	}
	expect(t, map[string]example{
		"a map":  {files: released(printing, "values: {size: {a: b}}"), want: warned("map", "ConfigMap", "map[…]")},
		"a list": {files: released(printing, "values: {size: [a, b]}"), want: warned("list", "ConfigMap", "[…]")},

		"in a Secret": {files: released(encoding, "values: {size: {a: b}}"), want: warned("map", "Secret", "map[…]")},
		"as JSON":     {files: released(web("size: '{{ toJson .Values.size }}'"), "values: {size: {a: b}}")},
		"Go code":     {files: released(printing, "values: {size: 'map[string]int'}")},
	})
}
