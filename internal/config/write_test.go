package config

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func TestTemplateKeepsTextAsText(t *testing.T) {
	awkward := []string{
		"a: b", "1.10", "null", "No", "# c", "x\nfailOn: warning", `"q' \`, "*a", "${X}", "é\u0085\u2028\x00\a", " a",
		"a, b]", "-",
	}
	want := []Cluster{{Path: "."}, {Path: "true", Name: "x\ny", SourceRoot: "a #b", Source: "Bucket/a/b"}}
	for _, text := range awkward {
		want[1].External = append(want[1].External, External{"Secret", text, text, awkward})
	}
	want[0].External = []External{{"Namespace", "", "a", nil}, {"ConfigMap", "a", "b", []string{}}}
	if got := mustLoad(t, string(Template(want))); !reflect.DeepEqual(got, &File{Version: 1, Clusters: want}) {
		t.Errorf("got %+v", got)
	}
}

func TestTemplateExamplesLoad(t *testing.T) {
	text := regexp.MustCompile(`(?m)^# ([a-z ])`).ReplaceAllString(string(Template(nil)), "$1")
	file := reflect.ValueOf(*mustLoad(t, text))
	for key, field := range fieldsOf(file.Type()) {
		if key != "clusters" && file.FieldByIndex(field.Index).IsZero() {
			t.Errorf("there is no example of %s", key)
		}
	}
}

func TestExtend(t *testing.T) {
	const item, old = "{kind: Secret, namespace: ns, name: s}", "{kind: Namespace, name: old}"
	clusters := []Cluster{
		{Path: "a", Settings: Settings{External: []External{{"Secret", "ns", "s", nil}}}}, {Path: "b"},
	}
	const both = "clusters:\n  - path: a\n    external:\n      - " + item + "\n  - path: b\n"
	// What is between « and » is to be added.
	for name, marked := range map[string]string{
		"empty":               "«" + both + "»",
		"only a comment":      "# mine«\n" + both + "»",
		"no clusters":         "# mine\nversion: 1 # one\n«" + both + "»\nfailOn: error\n",
		"no version":          "---\n«" + both + "»failOn: error\n",
		"declared at the top": "external: [" + item + "]\n",
		"declared with keys":  "clusters: [{path: ./a, external: [{kind: Secret, namespace: ns, name: s, keys: [k]}]}]",
		"no external": "clusters:\n- name: x\n  path: a # here\n«  external:\n    - " + item +
			"\n»\n- path: b\n",
		"null external": "clusters:\n- external:\n«    - " + item + "\n»  path: a\n",
		"block list": "clusters:\n  - path: a\n    external:\n«    - " + item + "\n»    # why\n    - " + old +
			"\n",
		"flow list":        "clusters: [{name: é, path: a, external: [«" + item + ", »" + old + "]}]",
		"empty flow list":  "clusters:\n  - path: a\n    external: [«" + item + "»] # none\n",
		"flow map":         "clusters:\n  - {«external: [" + item + "], »path: a}\n",
		"unlisted cluster": "clusters:\n«  - path: a\n    external:\n      - " + item + "\n»  - path: c\n",
	} {
		for _, saved := range []string{marked, "\uFEFF" + strings.ReplaceAll(marked, "\n", "\r\n")} {
			before := regexp.MustCompile(`«[^»]*»`).ReplaceAllString(saved, "")
			if saved != marked && strings.Contains(saved, "\n") && !strings.Contains(before, "\n") {
				continue // nothing shows the file's line ending
			}
			want := strings.NewReplacer("«", "", "»", "").Replace(saved)
			for _, from := range []string{before, want} {
				if got, err := Extend([]byte(from), clusters); err != nil || string(got) != want {
					t.Errorf("%s: got %q, %v\nwant %q", name, got, err, want)
				}
			}
		}
	}
}

func TestExtendLeavesSharedListsAlone(t *testing.T) {
	const text = "clusters:\n  - {path: a, external: &all []}\n  - {path: b, external: *all}\n"
	for _, path := range []string{"a", "b"} {
		_, err := Extend([]byte(text), []Cluster{
			{Path: path, Settings: Settings{External: []External{{Kind: "Namespace", Name: "new"}}}},
		})
		if err == nil || !strings.HasSuffix(err.Error(), "by hand:\n  - {kind: Namespace, name: new}") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
