// Package fix turns remedies into edits of files.
//
// Call [Apply]. It works on text, so comments, layout and line ends stay as they
// are. The caller renders the result, and asks [Harmless] whether to keep it. A
// [Censor] makes it fit to be shown.
package fix

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/tree"
)

// Apply returns the files that a finding's remedy changes or makes, or nil if
// the text is not as the finding has it.
//
// A value may stand on its line several times. Choice says which to take, from 0;
// past the last, the result is nil.
func Apply(files tree.Tree, f check.Finding, choice int) map[string][]byte {
	if f.Remedy.Kind != check.Quote && choice > 0 {
		return nil
	}
	if f.Remedy.Kind == check.AddVarReference {
		return addVarReference(files, f.Remedy)
	}
	data, _ := files.ReadFile(f.File)
	lines := strings.SplitAfter(string(data), "\n")
	if !isLiteral(f.Remedy.Text) || f.Line < 1 || f.Line > len(lines) {
		return nil
	}
	line := lines[f.Line-1]
	switch f.Remedy.Kind {
	case check.Quote:
		lines[f.Line-1] = quote(line, f.Remedy.Text, f.Column, choice)
	case check.MigrateAPI:
		lines[f.Line-1] = migrate(line, f.Remedy)
	case check.RenameField:
		lines[f.Line-1] = rename(line, f.Remedy, f.Column)
	default:
		lines[f.Line-1] = escape(line, f.Remedy.Text)
	}
	if lines[f.Line-1] == line {
		return nil
	}
	return map[string][]byte{f.File: []byte(strings.Join(lines, ""))}
}

// isLiteral reports whether a regular expression can match exactly this text. To
// one, the replacement character stands for any byte that is not UTF-8.
func isLiteral(text string) bool { return text != "" && !strings.ContainsRune(text, utf8.RuneError) }

// withDollars matches a text, and the dollars that carry it past outer layers.
func withDollars(text string) *regexp.Regexp {
	return regexp.MustCompile(`\$*` + regexp.QuoteMeta(text))
}

// escape doubles the dollars, since each layer of substitution halves them. It
// leaves an occurrence that is already escaped further than another.
func escape(line, expression string) string {
	pattern := withDollars(expression)
	found := pattern.FindAllString(line, -1)
	if len(found) == 0 {
		return line
	}
	least := slices.MinFunc(found, func(a, b string) int { return len(a) - len(b) })
	return pattern.ReplaceAllStringFunc(line, func(match string) string {
		if match != least {
			return match
		}
		return match[:len(match)-len(expression)+1] + match
	})
}

// quote wraps one of the occurrences of a value that reach the given column.
func quote(line, value string, column, choice int) string {
	for _, match := range withDollars(value).FindAllStringIndex(line, -1) {
		before, written, after := line[:match[0]], line[match[0]:match[1]], line[match[1]:]
		if len([]rune(before+written)) < column {
			continue
		}
		if choice > 0 {
			choice--
			continue
		}
		mark := '\''
		if strings.HasSuffix(before, "'") {
			mark = '"'
		}
		dollars := written[:len(written)-len(value)]
		wrapper := dollars + strings.Split(postbuild.Quoted("\x00", mark), "\x00")[0]
		return before + wrapper + written + wrapper + after
	}
	return line
}

const configurationFile = "varreference.yaml"

var (
	blockConfigurations = regexp.MustCompile(`(?m)^configurations:[^\n\[]*\n(?:\s*#.*\n)*( *)-`)
	flowConfigurations  = regexp.MustCompile(`(?m)^configurations: *\[`)
)

func addVarReference(files tree.Tree, remedy *check.Remedy) map[string][]byte {
	data, _ := files.ReadFile(remedy.File)
	text, newline := string(data), "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	ended := func(text string) string { return strings.TrimSuffix(text, newline) + newline }
	name := path.Join(path.Dir(remedy.File), configurationFile)
	entries, err := files.ReadFile(name)
	if err != nil {
		entries = []byte("varReference:")
	}
	entry := fmt.Sprintf("  - kind: %q%s    path: %q%[2]s", remedy.ObjectKind, newline, check.VarPath(remedy.Field))
	if !strings.HasPrefix(string(entries), "varReference:") || strings.Contains(string(entries), entry) {
		return nil
	}
	changed := map[string][]byte{name: []byte(ended(string(entries)) + entry)}
	block := blockConfigurations.FindStringSubmatchIndex(text)
	flow := flowConfigurations.FindStringIndex(text)
	switch {
	case strings.Contains(text, configurationFile):
	case block != nil:
		changed[remedy.File] = []byte(text[:block[3]] + "- " + configurationFile + newline + text[block[2]:])
	case flow != nil:
		changed[remedy.File] = []byte(text[:flow[1]] + configurationFile + ", " + text[flow[1]:])
	default:
		changed[remedy.File] = []byte(ended(text) + "configurations:" + newline + "  - " + configurationFile + newline)
	}
	return changed
}
