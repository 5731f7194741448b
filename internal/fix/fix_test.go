package fix

import (
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// isSubsequence reports whether after is before with something inserted.
func isSubsequence(before, after string) bool {
	for i := range len(before) {
		_, rest, found := strings.Cut(after, before[i:i+1])
		if !found {
			return false
		}
		after = rest
	}
	return true
}

// An edit only ever inserts, stays on its line, and shows nothing of a hidden file.
func FuzzApply(f *testing.F) {
	f.Add("data: {a: \"${TAG}\", b: '${TAG}'}\r\n", "${TAG}", uint8(check.Quote), 1, 11, 1)
	f.Add("run: |\n  echo ${X} $${X}", "${X}", uint8(check.Escape), 2, 0, 0)
	f.Add("\ufeffa: é$${X}\xff\n", "${X}", uint8(check.Quote), 1, 6, 0)
	f.Add("a: \xff", "\ufffd", uint8(check.Escape), 1, 0, 0)
	f.Add("configurations:\n# why\n  - other.yaml\n", "a/b", uint8(check.AddVarReference), 0, 0, 0)
	f.Add("configurations: []\r\nnote: |\r\n  text", "", uint8(check.AddVarReference), 0, 0, 0)
	f.Fuzz(func(t *testing.T, text, value string, kind uint8, line, column, choice int) {
		const name = "app/kustomization.yaml"
		remedy := &check.Remedy{Kind: check.RemedyKind(kind % 3), Text: value, File: name, Field: object.Path{value}}
		finding := check.Finding{Remedy: remedy}
		finding.Pos = result.Pos{File: name, Line: line, Column: column}
		data, edited := Apply(tree.Files(map[string][]byte{name: []byte(text)}), finding, choice)[name]
		if !edited {
			return
		}
		after := string(data)
		if !isSubsequence(text, after) {
			t.Fatalf("%q became %q", text, after)
		}
		if remedy.Kind != check.AddVarReference {
			old, current := strings.Split(text, "\n"), strings.Split(after, "\n")
			current[line-1] = old[line-1]
			if strings.Join(current, "\n") != text {
				t.Fatalf("another line than %d changed: %q became %q", line, text, after)
			}
		}
		censor := &Censor{inputs: map[string]bool{name: true}}
		shownBefore, shownAfter := censor.Texts(name, text, after)
		for shown := range strings.Lines(shownBefore + shownAfter) {
			if !strings.HasPrefix(strings.TrimPrefix(shown, "(edited) "), "(line ") {
				t.Fatalf("%q is shown", shown)
			}
		}
		if shownBefore == shownAfter && text != after {
			t.Fatalf("the edit of %q is not seen", text)
		}
	})
}
