package plainyaml

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
)

// Write returns the bytes that sigs.k8s.io/yaml makes of a JSON-shaped map or list.
func Write(value any) (document []byte, ok bool) {
	w := &writer{out: make([]byte, 0, 512)}
	switch value := value.(type) {
	case map[string]any:
		ok = len(value) > 0 && w.mapping(value, 0)
	case []any:
		ok = len(value) > 0 && w.list(value, 0)
	}
	return w.out, ok
}

// A writer's methods that write a node begin where it belongs, and end after a line break.
type writer struct {
	out       []byte
	lineStart int
}

const (
	step = 2 // of indentation
	// width is the column after which the library breaks a text at the next space.
	width = 80
	// longestSimpleKey is the length past which the library writes a key on a line of its own.
	longestSimpleKey = 128
)

func (w *writer) endLine() {
	w.out = append(w.out, '\n')
	w.lineStart = len(w.out)
}

// indent adds spaces up to a column.
func (w *writer) indent(column int) {
	for len(w.out)-w.lineStart < column {
		w.out = append(w.out, ' ')
	}
}

func (w *writer) mapping(fields map[string]any, column int) bool {
	keys, ok := sortedKeys(fields)
	if !ok || column > step*deepest {
		return false
	}
	for _, key := range keys {
		w.indent(column)
		if len(key) > longestSimpleKey || !isUsualKey(key) || !w.line(key, 0) {
			return false
		}
		w.out = append(w.out, ':')
		if !w.value(fields[key], column) {
			return false
		}
	}
	return true
}

// value writes what follows a key at a column.
func (w *writer) value(value any, column int) bool {
	if fields, _ := value.(map[string]any); len(fields) > 0 {
		w.endLine()
		return w.mapping(fields, column+step)
	}
	if items, _ := value.([]any); len(items) > 0 {
		w.endLine()
		return w.list(items, column)
	}
	w.out = append(w.out, ' ')
	return w.leaf(value, column+step)
}

func (w *writer) list(items []any, column int) bool {
	for _, item := range items {
		w.indent(column)
		w.out = append(w.out, "- "...)
		if column > step*deepest || !w.item(item, column+step) {
			return false
		}
	}
	return true
}

func (w *writer) item(item any, column int) bool {
	if fields, _ := item.(map[string]any); len(fields) > 0 {
		return w.mapping(fields, column)
	}
	if items, _ := item.([]any); len(items) > 0 {
		return w.list(items, column)
	}
	return w.leaf(item, column)
}

// leaf writes a scalar, or an empty map or list. Further lines begin at column.
func (w *writer) leaf(value any, column int) bool {
	text, isText := value.(string)
	if strings.Contains(text, "\n") {
		return w.block(text, column)
	}
	defer w.endLine()
	if isText {
		return w.line(text, column)
	}
	word, ok := wordFor(value)
	w.out = append(w.out, word...)
	return ok
}

func wordFor(value any) (string, bool) {
	switch value := value.(type) {
	case nil:
		return "null", true
	case bool:
		return strconv.FormatBool(value), true
	case int:
		return strconv.Itoa(value), true
	case int64:
		return strconv.FormatInt(value, 10), true
	case float64:
		if whole, isWhole := WholeNumber(value); isWhole {
			return strconv.FormatInt(whole, 10), true
		}
		return strconv.FormatFloat(value, 'g', -1, 64), math.Abs(value) < 1<<53
	case map[string]any:
		if value == nil {
			return "null", true
		}
		return "{}", true
	case []any:
		if value == nil {
			return "null", true
		}
		return "[]", true
	}
	return "", false
}

// line writes a text that has no line break. A long one goes on at column, unless that is 0.
func (w *writer) line(text string, column int) bool {
	switch {
	case text == "", text == "true", text == "false", isDecimal(text):
		w.out = append(append(append(w.out, '"'), text...), '"')
	case !isUnescaped(text) || strings.Contains(text, "\n"):
		return false
	case !isSurelyText(text):
		// Without a space it is the same in any place, so the library can write it.
		word, err := yamlv2.Marshal(text)
		w.out = append(w.out, strings.TrimSuffix(string(word), "\n")...)
		return err == nil && !strings.Contains(text, " ")
	case needsQuotes(text):
		w.out = append(w.out, '\'')
		w.wrap(strings.ReplaceAll(text, "'", "''"), column)
		w.out = append(w.out, '\'')
	default:
		w.wrap(text, column)
	}
	return true
}

// wrap writes a text, and breaks it at each single space that is past the width.
func (w *writer) wrap(text string, column int) {
	if column == 0 || len(w.out)-w.lineStart+len(text) <= width {
		w.out = append(w.out, text...)
		return
	}
	at := utf8.RuneCount(w.out[w.lineStart:])
	for i, r := range text {
		isSingleSpace := r == ' ' && i > 0 && i < len(text)-1 && text[i-1] != ' ' && text[i+1] != ' '
		if isSingleSpace && at > width {
			w.endLine()
			w.indent(column)
			at = column
			continue
		}
		w.out = utf8.AppendRune(w.out, r)
		at++
	}
}

func needsQuotes(text string) bool {
	start := reader{text: text}
	return !start.beginsPlain() || start.endOfPlain() < len(text) || strings.HasSuffix(text, " ") ||
		strings.HasPrefix(text, "---") || strings.HasPrefix(text, "...")
}

// isUnescaped reports whether the library writes each character of a text as it is.
func isUnescaped(text string) bool {
	for _, r := range skipUsual(text) {
		isUsual := ' ' <= r && r <= '~' || r == '\n' || 0xa0 <= r && r < 0xd800 && r != 0x2028 && r != 0x2029
		if !isUsual {
			return false
		}
	}
	return true
}

// block writes a text of several lines as a literal block.
func (w *writer) block(text string, column int) bool {
	hasLooseSpace := strings.HasSuffix(text, " ") || strings.Contains(text, " \n")
	if hasLooseSpace || text == "\n" || strings.HasSuffix(text, "\n\n") || !isUnescaped(text) {
		return false
	}
	w.out = append(w.out, '|')
	if isBlank(text[0]) {
		w.out = append(w.out, '0'+step)
	}
	text, endsLine := strings.CutSuffix(text, "\n")
	if !endsLine {
		w.out = append(w.out, '-')
	}
	w.endLine()
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" {
			w.indent(column)
			w.out = append(w.out, line...)
		}
		w.endLine()
	}
	return true
}

// sortedKeys has the library's order, in which letters come after all else. It declines
// where that would compare numbers inside the keys.
func sortedKeys(fields map[string]any) (keys []string, ok bool) {
	keys = slices.AppendSeq(make([]string, 0, len(fields)), maps.Keys(fields))
	ok = true
	slices.SortFunc(keys, func(a, b string) int {
		for i := range min(len(a), len(b)) {
			x, y := a[i], b[i]
			if x == y {
				continue
			}
			ok = ok && x < utf8.RuneSelf && y < utf8.RuneSelf
			switch {
			case isLetter(x) && !isLetter(y):
				return 1
			case isLetter(y) && !isLetter(x):
				return -1
			}
			ok = ok && !isDigit(x) && !isDigit(y)
			return cmp.Compare(x, y)
		}
		return cmp.Compare(len(a), len(b))
	})
	return keys, ok
}

func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }
func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
