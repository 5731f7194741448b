package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

func TestLayout(t *testing.T) {
	all := samples()
	for _, name := range strings.Fields(`test.text test.github test.junit diff.text diff.brief diff.diff diff.markdown explain.text
		graph.text graph.mermaid graph.dot all.text hr.text sources.text clusters.text clusters.json`) {
		golden(t, name, output(t, all[name]))
	}
	for name, want := range map[string]string{
		"images.json":      "[\n  \"nginx:1\",\n  \"web:2\"\n]\n",
		"images.yaml":      "- nginx:1\n- web:2\n",
		"hr.name":          "web/web\n",
		"diff-images.json": "[\n  \"r.example/web:2\"\n]\n",
		"diff-images.text": "r.example/web:2\n",
	} {
		if got := output(t, all[name]); got != want {
			t.Errorf("%s is %q", name, got)
		}
	}
}

func decoded(t *testing.T, write func(io.Writer) error) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(output(t, write)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestFieldsForPrograms(t *testing.T) {
	all := samples()
	const location = "runs 0 results 0 locations 0 physicalLocation "
	for name, fields := range map[string]map[string]any{
		"test.json": {
			"clusters 0 units 3 status": "failed", "findings 0 line": 6.0,
			"findings 0 notes 0 file": "clusters/apps.yaml", "findings 2 line": nil,
		},
		"diff.json": {
			"changes 0 status": "changed", "changes 0 unit": "HelmRelease/web/web", "changes 0 old data count": "1",
			"changes 0 new data count": 1.0,
			"changes 3 status":         "added", "changes 3 old": nil, "changes 3 namespace": "",
			"findings 0 rule": "substitution-type",
		},
		"test.sarif": {
			"version": "2.1.0", "runs 0 results 0 level": "error", location + "region startLine": 6.0,
			location + "artifactLocation uri": "apps/web/config.yaml", "runs 0 results 2": nil,
			"runs 0 results 1 locations 0 physicalLocation artifactLocation uri": "clusters/prod",
		},
	} {
		value := decoded(t, all[name])
		for path, want := range fields {
			if got, _ := object.Get(value, strings.Fields(path)...); got != want {
				t.Errorf("%s: %s is %v, want %v", name, path, got, want)
			}
		}
	}
}

func TestEmptyResults(t *testing.T) {
	for name, write := range writers(&result.Report{}, &result.Comparison{}, nil, Style{}) {
		command, format, _ := strings.Cut(name, ".")
		switch got := output(t, write); {
		case format == "json" || format == "sarif" || format == "yaml":
			if !strings.Contains(got, "[]") || strings.Contains(got, "null") {
				t.Errorf("%s is %s", name, got)
			}
		case name == "test.text" && got != "0 passed; assumed nothing\n":
			t.Errorf("%s is %q", name, got)
		case strings.HasPrefix(command, "diff") && (got == "") == (format == "html" || format == "junit"):
			t.Errorf("%s is %q", name, got)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestErrors(t *testing.T) {
	for name, write := range samples() {
		if err := write(fullDisk{}); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("%s returns %v", name, err)
		}
	}
	if err := Build(io.Discard, "toml", &result.Build{}); err == nil ||
		err.Error() != `build has no format "toml": choose from yaml, json` {
		t.Errorf("an unknown format gives %v", err)
	}
}

func TestBuild(t *testing.T) {
	build := &result.Build{Units: []result.Rendered{
		{Objects: []*object.Object{obj("kind: A")}, YAML: [][]byte{[]byte("kind: A\n")}},
		{},
		{Objects: []*object.Object{obj(`kind: "B\x9b"`)}, YAML: [][]byte{[]byte("kind: B")}},
	}}
	for _, test := range []struct {
		format string
		build  *result.Build
		want   string
	}{
		{"yaml", build, "---\nkind: A\n---\nkind: B\n"},
		{"json", build, "[\n{\"kind\":\"A\"},\n{\"kind\":\"B\\u009b\"}\n]\n"},
		{"yaml", &result.Build{}, ""},
		{"json", &result.Build{}, "[]\n"},
	} {
		if got := output(t, func(w io.Writer) error { return Build(w, test.format, test.build) }); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestEdits(t *testing.T) {
	edits := []result.Edit{
		{File: "a.yaml", Before: "a: 1\r\nb: 2\r\n", After: "a: 1\r\nb: '2'\r\n"},
		{File: "same.yaml", Before: "a\n", After: "a\n"},
	}
	const want = "--- a/a.yaml\n+++ b/a.yaml\n@@ -1,2 +1,2 @@\n a: 1\r\n-b: 2\r\n+b: '2'\r\n"
	if got := output(t, func(w io.Writer) error { return Edits(w, edits, Style{}) }); got != want {
		t.Errorf("got %q", got)
	}
}

func TestSnippets(t *testing.T) {
	for _, test := range []struct {
		line   string
		column int
		want   string
	}{
		{"- key: value # why", 3, "  1 | - key: value # why\n    |   ^~~\n"},
		{"- key: two words # why\r", 8, "  1 | - key: two words # why\n    |        ^~~~~~~~~\n"},
		{"日本:\t'a b' c", 5, "  1 | 日本: 'a b' c\n    |       ^~~~~\n"},
		{"a: b", 0, "  1 | a: b\n"},
		{"a:", 9, "  1 | a:\n    |   ^\n"},
		{
			strings.Repeat("a", 99) + "${X}" + strings.Repeat("b", 99), 100,
			"  1 | …aaaaaaaaaaa${X}bbbbbbb…\n    |             ^~~~\n",
		},
	} {
		findings := []result.Finding{{Pos: result.Pos{File: "f", Line: 1, Column: test.column}, Snippet: test.line}}
		_, got, _ := strings.Cut(output(t, func(w io.Writer) error {
			return Findings(w, findings, Style{Width: 30})
		}), "\n")
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestSharedChangeIsShownOnce(t *testing.T) {
	r := sampleDiff()
	for _, change := range slices.Clone(r.Changes) {
		change.Cluster = "clusters/test"
		r.Changes = append(r.Changes, change)
	}
	got := output(t, func(w io.Writer) error { return Diff(w, "brief", r, Style{}) })
	if strings.Count(got, "~ Deployment/web/web") != 1 ||
		!strings.Contains(got, "\nHelmRelease/web/web in clusters/prod, clusters/test\n") {
		t.Errorf("got %s", got)
	}
}

func manyFindings(n int) (findings []result.Finding) {
	for i := range n {
		f := typeDrift("c")
		f.Line, f.Message = i+1, strings.Repeat("é", 3000)
		if i < n/2 {
			f.Severity = result.Warning
		}
		findings = append(findings, f)
	}
	return findings
}

func TestAnnotationLimits(t *testing.T) {
	got := output(t, func(w io.Writer) error {
		return Test(w, "github", &result.Report{Findings: manyFindings(30)}, Style{})
	})
	if strings.Count(got, "::error ") != 10 || strings.Count(got, "::warning ") != 10 ||
		!strings.Contains(got, "no room for 10 more findings") {
		t.Error("the annotations are not limited to ten of a level")
	}
	if first, _, _ := strings.Cut(got, "\n"); len(first) > longestAnnotation+200 || !utf8.ValidString(first) {
		t.Errorf("an annotation has %d bytes", len(first))
	}
}

func TestCommentFits(t *testing.T) {
	configMap := func(name, data string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {a: %q}}", name, data)
	}
	var crowd []string
	for i := range 3000 {
		crowd = append(crowd, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: p%d}, spec: {containers: "+
			"[{image: 'i%[1]d:1'}]}}", i))
	}
	crowded := compared(crowd, nil)
	crowded.Findings = manyFindings(200)
	for name, test := range map[string]struct {
		comparison *result.Comparison
		want       []string
	}{
		"one long diff": {compared(nil, []string{
			configMap("a", strings.Repeat("é line\n", 150_000)), configMap("z", "small"),
		}),
			[]string{"a: small", "leaves out the end of 1 long diff."}},
		"one long line": {
			compared(nil, []string{configMap("a", strings.Repeat("`", 1_100_000))}), []string{"the end of 1 long diff"},
		},
		"many of all": {
			crowded, []string{
				"```text\napps/web/config.yaml:101:9: error", " of the entries of Warnings; ",
				"#### Images", "<details>",
			},
		},
	} {
		for format, limit := range map[string]int{"github": 65536, "gitlab": 1_000_000} {
			got := output(t, func(w io.Writer) error { return Diff(w, format, test.comparison, Style{}) })
			if len(got) > limit || len(got) < limit/2 || !utf8.ValidString(got) ||
				!strings.HasPrefix(got, "<!-- preflux -->\n") {
				t.Errorf("%s for %s: %d bytes", name, format, len(got))
			}
			for _, want := range test.want {
				if !strings.Contains(got, want) {
					t.Errorf("%s for %s lacks %q, and ends %q", name, format, want, got[len(got)-200:])
				}
			}
		}
	}
}
