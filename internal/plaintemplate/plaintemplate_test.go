package plaintemplate

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v4/pkg/chart/common"
)

type word string

type maintainer struct {
	Name   string
	Extra  any
	hidden int
}

func (m *maintainer) Greet(whom string) string { return fmt.Sprint(m.Name, m.hidden, whom) }

func (m *maintainer) String() string { return "maintainer " + m.Name }

// data has every sort of value that a chart can meet, and a few that it cannot.
func data() common.Values {
	return common.Values{
		"text": "a b", "empty": "", "yes": true, "no": false, "none": nil, "whole": 2, "long": int64(3), "real": 1.5,
		"list":  []any{"b", nil, 1, map[string]any{"text": "inner", "none": nil}, []any{}},
		"texts": []string{"b", "a"}, "bytes": []byte("ab"), "word": word("w"), "time": time.Duration(2),
		"dict":   map[string]any{"text": "t", "none": nil, "dict": map[string]any{"whole": 0}, "list": []any{"x"}},
		"values": common.Values{"text": "v", "AsMap": "a key", "dict": map[string]any(nil)},
		"labels": map[string]string{"text": "l", "a": "b"}, "numbered": map[int]any{1: "one"},
		"pointer": &maintainer{Name: "p"}, "struct": maintainer{Name: "s", Extra: "e"},
		"structs": []maintainer{{Name: "first"}}, "missing": (*maintainer)(nil),
	}
}

func functions() template.FuncMap {
	all := sprig.TxtFuncMap()
	maps.Copy(all, template.FuncMap{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "nothing": func() any { return nil },
		"scale": func(by float64, d time.Duration) float64 { return by * d.Seconds() },
	})
	return all
}

// bothWays returns what the library and the runner print, and whether each got to the end.
func bothWays(text string, funcs template.FuncMap) (want, got string, succeeds, isTaken bool) {
	parsed, err := template.New("test").Option("missingkey=zero").Funcs(funcs).Parse(text)
	if err != nil {
		return "", "", false, false
	}
	var library, ours strings.Builder
	succeeds = parsed.Execute(&library, data()) == nil
	isTaken = NewRunner(func(name string) any { return funcs[name] }).Execute(parsed, &ours, data()) == nil
	return library.String(), ours.String(), succeeds, isTaken
}

func TestWhatChartsDoIsNotDeclined(t *testing.T) {
	for _, text := range []string{
		`{{ .text }} {{ .none }} {{ .absent }} {{ .real }} {{ .list }} {{ .values.text }} {{ (.none).a.b }}`,
		`{{ range $key, $item := .dict }}{{ $key }}={{ $item }}{{ $_ := unset $.dict "text" }}{{ end }}`,
		`{{ range .list }}{{ if not . }}{{ continue }}{{ else if eq (kindOf .) "map" }}{{ break }}{{ end }}` +
			`{{ . }}{{ end }}`,
		`{{ range .none }}a{{ else }}b{{ end }}{{ range 2 }}{{ . }}{{ end }}{{ range .labels }}{{ . }}{{ end }}`,
		`{{ $a := 1 }}{{ with .dict }}{{ $a = .text }}{{ $a := 3 }}{{ end }}{{ $a }}`,
		`{{ and .text .none (fail "not reached") }} {{ .text | or .no .empty }} {{ gt (len .list) 1 }}`,
		`{{ index .dict "list" 0 }} {{ index .labels "absent" }} {{ list | toJson }} {{ hasKey (.none) "a" }}`,
		`{{ .pointer.Greet "you" }} {{ .struct.Name }} {{ index .structs 0 }} {{ .values.AsMap.text }}`,
		`{{ $first := index .texts 0 }}{{ sortAlpha .texts }} {{ $first }} {{ scale 2 3000000000 }}`,
		`{{ define "inner" }}{{ $ }}{{ end }}{{ template "inner" .text }}{{ template "inner" }}`,
	} {
		want, got, succeeds, isTaken := bothWays(text, functions())
		if !succeeds || !isTaken || got != want {
			t.Errorf("%s\ngives %q (%t), and text/template %q (%t)", text, got, isTaken, want, succeeds)
		}
	}
}

func TestFailuresAreDeclined(t *testing.T) {
	for _, text := range []string{
		`{{ .none.a }}`, `{{ hasKey .none "a" }}`, `{{ fail "no" }}`, `{{ div 1 0 }}`, `{{ .pointer.hidden }}`,
		`{{ range .list }}{{ .a }}{{ end }}`, `{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`,
	} {
		if _, _, succeeds, isTaken := bothWays(text, functions()); succeeds || isTaken {
			t.Errorf("%s: text/template succeeds: %t; the runner succeeds: %t", text, succeeds, isTaken)
		}
	}
}

func TestRandomTemplatesPrintWhatTheLibraryPrints(t *testing.T) {
	const count = 15_000
	g, funcs, taken := generator{rand.New(rand.NewPCG(1, 2))}, functions(), 0
	// Binding all of sprig to each template would take most of the time.
	maps.DeleteFunc(funcs, func(name string, _ any) bool { return !strings.Contains(calls, "|"+name+" ") })
	for range count {
		text := `{{ define "inner" }}{{ $a := . }}{{ $b := 0 }}` + g.statement(0, false) + `{{ end }}` +
			`{{ $a := .dict }}{{ $b := .list }}` + g.statement(g.IntN(3), false)
		want, got, succeeds, isTaken := bothWays(text, funcs)
		if isTaken && (!succeeds || got != want) {
			t.Fatalf("%s\ngives %q, and text/template %q (%t)", text, got, want, succeeds)
		}
		if isTaken {
			taken++
		}
	}
	if taken < count/10 {
		t.Errorf("only %d of %d templates were compared", taken, count)
	}
}

// calls are the functions that the generator uses, with an underscore for each argument.
const calls = `|and _ _|or _ _ _|and _|not _|len _|index _ _|index _ _ _|eq _ _|ne _ _|lt _ _|ge _ _|default _ _` +
	`|hasKey _ "text"|get _ "none"|set $a "new" 1|unset $a "text"|dict "text" _|list _ _|list |toJson _|typeOf _` +
	`|empty _|append _ _|concat _ _|int _|toString _|splitList " " _|hasPrefix _ _|replace " " _ _` +
	`|kindIs "map" _|quote _|upper _|indent 2 _|trunc _ "abc"|ternary _ _ _|merge (dict) _|first _|dig "text" _ _` +
	`|sortAlpha _|printf "%v" _|print _ _|nothing |scale _ _|trimPrefix _ _|until _|$.pointer.Greet _|$a.text _`

type generator struct{ *rand.Rand }

func (g generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) operand(depth int) string {
	top := strings.Fields(`text empty yes no none absent whole long real list texts bytes word time dict values labels
		numbered pointer.Name struct structs missing pointer.Extra`)
	field := "." + g.oneOf("text", "none", "dict", "list", "Name", "Extra", "AsMap", "String", "hidden")
	switch g.IntN(12) {
	case 0:
		return g.oneOf(`"text"`, `""`, "0", "1", "-1", "1.0", "1e1", "0x1", "'a'", "010", "true", "false", "nil")
	case 1, 2:
		return g.oneOf(".", "$a", "$b", "nothing")
	case 3:
		return g.oneOf("", "$a", "$b", "nothing", "$."+g.oneOf(top...)) + field
	case 4, 5:
		if depth > 0 {
			return "(" + g.pipeline(depth-1) + ")" + g.oneOf("", "", field)
		}
	}
	return "$." + g.oneOf(top...)
}

func (g generator) call(depth int, isPiped bool) string {
	text := g.oneOf(strings.Split(calls, "|")[1:]...)
	if isPiped {
		text = strings.TrimSuffix(text, "_")
	}
	for strings.Contains(text, "_") {
		text = strings.Replace(text, "_", g.operand(depth), 1)
	}
	return text
}

func (g generator) pipeline(depth int) string {
	switch g.IntN(4) {
	case 0:
		return g.call(depth, false)
	case 1:
		return g.operand(depth) + " | " + g.call(depth, true)
	}
	return g.operand(depth)
}

func (g generator) statement(depth int, inLoop bool) string {
	action := func(prefixes ...string) string { return "{{ " + g.oneOf(prefixes...) + g.pipeline(2) + " }}" }
	if depth == 0 {
		if inLoop && g.IntN(6) == 0 {
			return g.oneOf("{{ break }}", "{{ continue }}")
		}
		return action("", "", "", "$a := ", "$b = ") + g.oneOf("", "", ",", "{{ $a }}", "{{ . }}")
	}
	body := func(inLoop bool) string { return g.statement(depth-1, inLoop) + g.statement(0, inLoop) }
	end := g.oneOf("", "{{ else }}"+body(inLoop)) + "{{ end }}"
	switch g.IntN(5) {
	case 0, 1:
		return action("if ", "with ", "if $a := ", "with $b = ") + body(inLoop) + end
	case 2:
		return action("range ", "range $a := ", "range $a, $b := ", "range $b = ", "range $b, $a = ") + body(true) + end
	case 3:
		return action(`template "inner" `)
	}
	return g.statement(0, inLoop)
}
