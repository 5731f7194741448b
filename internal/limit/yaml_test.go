package limit

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestCheckYAML(t *testing.T) {
	doubling := "a0: &a0 [x, x]\n"
	for i := range 70 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	nested := func(levels int) string { return strings.Repeat("[", levels) + "a" + strings.Repeat("]", levels) }
	dashes := strings.Repeat("- ", 1001) + "a"
	for name, c := range map[string]struct{ text, flag string }{
		"few aliases":            {"a: &a [1]\nb: *a\n", ""},
		"broken":                 {"a: &a [*b\n", ""},
		"wide":                   {strings.Repeat("- []\n", 2000), ""},
		"at the limit":           {nested(1000), ""},
		"past the limit":         {nested(1001), "max-nesting"},
		"past the parser's":      {nested(20_000), "max-nesting"},
		"block lists":            {dashes, "max-nesting"},
		"after a BOM":            {"\ufeff" + dashes, "max-nesting"},
		"after a return":         {"#\r" + dashes, "max-nesting"},
		"after a line separator": {"#\u2028" + dashes, "max-nesting"},
		"in UTF-16": {
			"\xff\xfe" + strings.Join(strings.Split(doubling, ""), "\x00") + "\x00", "max-nodes",
		},
		"doubling":            {doubling, "max-nodes"},
		"in a later document": {"a: b\n---\n" + doubling, "max-nodes"},
		"without aliases":     {strings.Repeat("- a\n", 5000), "max-nodes"},
		"in many documents":   {strings.Repeat("---\na: b\n", 2000), "max-nodes"},
		"marks in a text":     {"a: '" + strings.Repeat("a, ", 10_000) + "'", ""},
		"aliases of a long text": {
			"- &a " + strings.Repeat("a", 100_000) + strings.Repeat("\n- *a", 1000), "max-file-size",
		},
		"in its own anchor": {"a: &a [*a]", "max-nodes"},
	} {
		err, flag := Limits{Nodes: 5000}.OrDefault().CheckYAML("a.yaml", []byte(c.text)), ""
		if breach, ok := errors.AsType[*Error](err); ok && strings.Contains(breach.What, "a.yaml") {
			flag = breach.Flag
		}
		if flag != c.flag {
			t.Errorf("%s: got %v, want %q", name, err, c.flag)
		}
	}
}

// FuzzCheckYAML holds the tests that spare a parse to what a parse finds.
func FuzzCheckYAML(f *testing.F) {
	for _, seed := range []string{
		"a:\n- b:\n  - [c: {d: e}]\n", "- &a [1]\n- *a\n", "? - - a\r: - b", "---\n- - - - a\n", "[a: b, ? c, {d, e}]",
		"?",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var document yaml.Node
		if yaml.Unmarshal(data, &document) != nil {
			return
		}
		if len(document.Content) == 0 {
			return
		}
		size := SizeOf(document.Content[0])
		shallow, small := Default(), Default()
		shallow.Nesting, small.Nodes = size.Depth-1, int(size.Nodes)-1
		if size.Depth > 0 && shallow.CheckYAML("a", data) == nil {
			t.Errorf("%q: %d levels pass", data, size.Depth)
		}
		if small.CheckYAML("a", data) == nil {
			t.Errorf("%q: %d nodes pass", data, size.Nodes)
		}
	})
}
