package preflux_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/preflux/preflux"
)

func TestFindingsHaveTrueLinesInFilesAsPeopleSaveThem(t *testing.T) {
	text := configMap("default", "first", "a: b") + "---\n\n---\n# a comment\n" + configMap("default", "second", "a: 1")
	const wrongType, dropped = "error schema cluster/all.yaml:14", "warning dropped-field cluster/all.yaml:1"
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
	for name, test := range map[string]struct{ text, want string }{
		"LF":     {text, wrongType},
		"CRLF":   {strings.ReplaceAll(text, "\n", "\r\n"), wrongType},
		"BOM":    {"\ufeff" + text, wrongType},
		"CR":     {strings.ReplaceAll(text, "\n", "\r"), dropped},
		"UTF-16": {string(wide), dropped},
	} {
		report := must(preflux.Test(t.Context(), preflux.Options{
			Path: files{"cluster/all.yaml": test.text, ".preflux.yaml": ""}.write(t, t.TempDir()), NoCache: true,
		}))
		var got []string
		for _, f := range report.Findings {
			got = append(got, fmt.Sprintf("%s %s %s:%d", f.Severity, f.Rule, f.File, f.Line))
		}
		if strings.Join(got, "; ") != test.want {
			t.Errorf("%s: got %q, want %s", name, got, test.want)
		}
	}
}
