package secrecy

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// The functions here read YAML line by line, because what they are given may be
// a template, or may not parse. Where they cannot tell, they take a line to hold
// a secret.

var (
	entryPattern = regexp.MustCompile(`^(\s*(?:-\s+)*)["']?([\w./-]+)["']?\s*:(?:\s+|$)`)
	plainKind    = regexp.MustCompile(`^["']?(\w+)["']?\s*,?\s*(?:#.*)?$`)
	secretKind   = regexp.MustCompile(`kind["']?\s*:\s*(?:[&!]\S*\s+)?["']?Secret\b`)
	inlineData   = regexp.MustCompile(`[{,]\s*["']?(?:stringData|data|` + literalsKey + `)["']?\s*:\s*`)
	literals     = regexp.MustCompile(`^` + literalsKey + `$`)
	generator    = regexp.MustCompile(`(?i)secrets?[_-]?gen`)
	inlineValue  = regexp.MustCompile(`\bvalue["']?\s*:\s*`)
	dataPointer  = regexp.MustCompile(`path["']?\s*:\s*["']?/(stringData|data)\b`)
)

// literalsKey matches the key of a generator's literals, also if it is misspelt. An error then points at it.
const literalsKey = `[Ll]it\w*`

// Sensitive returns a function that reports whether the document of a file's line, counted from 0,
// may hold a secret. The whole document counts, since a value may be indented wrongly.
func Sensitive(lines []string) func(line int) bool {
	verdicts := make([]func() bool, 0, len(lines))
	for _, document := range documents(lines) {
		verdict := sync.OnceValue(func() bool { return isSensitive(document) })
		for range document {
			verdicts = append(verdicts, verdict)
		}
	}
	return func(line int) bool { return verdicts[line]() }
}

func isSensitive(document []string) bool {
	text := strings.Join(document, "\n")
	if !isPrintable(document) || holdsSecret(text) {
		return true
	}
	// A manifest or a patch may be written in one quoted string.
	return strings.Contains(text, `\n`) && holdsSecret(strings.NewReplacer(`\n`, "\n", `\"`, `"`).Replace(text))
}

func holdsSecret(document string) bool {
	if !mayHoldSecret(document, false) {
		return false
	}
	// A generator's NAME=VALUE may have lost its key, or be under the wrong one.
	if strings.Contains(document, "=") && !strings.Contains(document, "files") && namesGenerator(document) {
		return true
	}
	return slices.Max(readDocument(strings.Split(document, "\n"), false)) >= 0
}

// namesGenerator looks for a part of the pattern first, since one that ignores case is slow to search for.
func namesGenerator(text string) bool {
	return strings.Contains(strings.ToLower(text), "gen") && generator.MatchString(text)
}

// SensitiveInPatch is [Sensitive] for a patch that selects no Secret, so that its
// pointers into data say nothing.
func SensitiveInPatch(lines []string) func(line int) bool {
	without := make([]string, len(lines))
	for i, line := range lines {
		without[i] = dataPointer.ReplaceAllString(line, "path: /")
	}
	return Sensitive(without)
}

// WrittenIn returns the secrets that are written in a YAML text. patchesSecret
// says that the text is a patch that may be for a Secret.
func WrittenIn(text string, patchesSecret bool) []string {
	var view View
	view.hideInText(text, patchesSecret)
	return view.Secrets
}

// isPrintable is false for text in another encoding, which no pattern would match.
func isPrintable(lines []string) bool {
	for _, line := range lines {
		isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\t' }
		if !utf8.ValidString(line) || strings.ContainsFunc(line, isControl) {
			return false
		}
	}
	return true
}

func mayHoldSecret(text string, patchesSecret bool) bool {
	mentionsSecret := strings.Contains(text, "ecret") || strings.Contains(text, "stringData")
	return patchesSecret || mentionsSecret || strings.Contains(text, "/data") && strings.Contains(text, "value")
}

func documents(lines []string) [][]string {
	var all [][]string
	start := 0
	for i, line := range lines {
		if i > start && strings.HasPrefix(line, "---") {
			all = append(all, lines[start:i])
			start = i
		}
	}
	return append(all, lines[start:])
}

// secretColumns returns for each line where its secret begins, or -1.
func secretColumns(lines []string, patchesSecret bool) []int {
	columns := make([]int, 0, len(lines))
	for _, document := range documents(lines) {
		columns = append(columns, readDocument(document, patchesSecret)...)
	}
	return columns
}

// An entry is a line that begins with a key.
type entry struct {
	key         string
	column      int // of the key
	valueColumn int
	in          *mapping
}

// A mapping is what the entries of one map say of it.
type mapping struct {
	column      int
	hasKind     bool
	isSecret    bool // or its kind is not spelt out
	hasMetadata bool
}

// readEntries returns the entry on each line, or nil.
func readEntries(lines []string) []*entry {
	entries := make([]*entry, len(lines))
	var open []*mapping
	for i, line := range lines {
		if strings.TrimSpace(line) == "---" {
			open = nil
		}
		match := entryPattern.FindStringSubmatchIndex(line)
		if match == nil {
			continue
		}
		e := &entry{key: line[match[4]:match[5]], column: match[3], valueColumn: match[1]}
		beginsItem := strings.Contains(line[:e.column], "-")
		for len(open) > 0 {
			if top := open[len(open)-1]; top.column < e.column || top.column == e.column && !beginsItem {
				break
			}
			open = open[:len(open)-1]
		}
		if len(open) == 0 || open[len(open)-1].column < e.column {
			open = append(open, &mapping{column: e.column})
		}
		e.in = open[len(open)-1]
		e.in.note(e.key, strings.TrimSpace(line[e.valueColumn:]))
		entries[i] = e
	}
	return entries
}

func (m *mapping) note(key, value string) {
	switch key {
	case "kind":
		kind := plainKind.FindStringSubmatch(value)
		m.hasKind = true
		m.isSecret = m.isSecret || kind == nil || strings.EqualFold(kind[1], "Secret")
	case "metadata":
		m.hasMetadata = true
	}
}

// A documentReader has what a whole document says of the entries in it.
type documentReader struct {
	aboutSecret bool // it names a Secret, or patches one
	patchesData bool // it is a JSON patch that may set a Secret's data
	generates   bool
}

func readDocument(lines []string, patchesSecret bool) []int {
	text := strings.Join(lines, "\n")
	reader := documentReader{
		aboutSecret: patchesSecret || secretKind.MatchString(text) || strings.Contains(text, "stringData"),
		generates:   namesGenerator(text),
	}
	// A patch that does not say what it is for may be for a Secret.
	reader.patchesData = dataPointer.MatchString(text) && (reader.aboutSecret || !strings.Contains(text, "kind"))

	columns := make([]int, len(lines))
	entries := readEntries(lines)
	for i := 0; i < len(lines); {
		column, blockColumn := reader.secretOn(lines[i], entries[i])
		columns[i] = column
		// Only the keys of a map are public. A scalar's own lines may look like them.
		opensMap := entries[i] != nil && isDataKey(entries[i].key) && column == len(lines[i])
		i++
		if column >= 0 {
			i += hideBlock(lines[i:], entries[i:], columns[i:], blockColumn, opensMap)
		}
	}
	return columns
}

// secretOn returns where a secret begins on a line, or -1, and the column beyond
// which the lines that follow belong to it.
func (r documentReader) secretOn(line string, e *entry) (column, blockColumn int) {
	if e != nil && r.holdsSecret(e) {
		return e.valueColumn, e.column
	}
	if !r.aboutSecret && !r.generates && !r.patchesData {
		return -1, 0
	}
	if found := inlineData.FindStringIndex(line); found != nil && (r.aboutSecret || r.generates) {
		if strings.Count(line, "{") > strings.Count(line, "}") {
			return found[1], -1 // Braces, not indentation, say where it ends.
		}
		return found[1], indentOf(line)
	}
	if found := inlineValue.FindStringIndex(line); found != nil && r.patchesData {
		return found[1], indentOf(line)
	}
	return -1, 0
}

func (r documentReader) holdsSecret(e *entry) bool {
	switch e.key {
	case "stringData":
		return true
	case LastApplied:
		return r.aboutSecret
	case "value":
		return r.patchesData
	case "data":
		return e.in.isSecret || !e.in.hasKind && r.aboutSecret
	case "apiVersion", "kind", "metadata", "type", "immutable", "spec":
		return false
	}
	return r.generates && literals.MatchString(e.key) || e.in.isSecret && e.in.hasMetadata
}

// hideBlock marks the lines that belong to an entry, but for the keys of a map,
// and returns their number.
func hideBlock(lines []string, entries []*entry, columns []int, parentColumn int, isMap bool) int {
	keyColumn := -1
	for i, line := range lines {
		content := strings.TrimSpace(line)
		isAside := content == "" || strings.HasPrefix(content, "#") || isTemplateAction(content)
		isItem := indentOf(line) == parentColumn && strings.HasPrefix(content, "- ")
		if !isAside && !isItem && indentOf(line) <= parentColumn {
			return i
		}
		if keyColumn < 0 && !isAside {
			keyColumn = indentOf(line)
		}
		columns[i] = indentOf(line)
		if e := entries[i]; isMap && e != nil && e.column == keyColumn {
			columns[i] = e.valueColumn
		}
	}
	return len(lines)
}

func isTemplateAction(content string) bool {
	return strings.HasPrefix(content, "<<") || strings.HasPrefix(content, "{{")
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
