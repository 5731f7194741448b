package object

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// screen finds the end of the block at the start of text, whose lines are
// indented further than parent, and reports whether it is safe to defer.
//
// It reads no values. It only recognises the plain layout that generators of
// CRDs write, and calls anything else unsafe: anchors, tags, repeated keys,
// ragged indentation and, if roundTrip is set, whatever kustomize reads
// otherwise than Kubernetes. The YAML library deals with those.
//
// On repositories of 60 to 70 releases, deferring saves about 30% of the CPU time
// and a tenth of the memory of a cold build, and 10 to 20% of the CPU time of a cold
// test. FuzzCutSchemas holds the result equal to the library's.
func screen(text string, parent int, roundTrip bool) (size int, safe bool) {
	s := screener{roundTrip: roundTrip, opens: true, levels: []level{{column: parent}}}
	safe = true
	for at := 0; at < len(text); {
		line, _, ended := strings.Cut(text[at:], "\n")
		indent := indentOf(line)
		if indent < len(line) && indent <= parent {
			break
		}
		if safe {
			// The block has to begin with a key, whose column is then its indentation.
			safe = (ended || !s.inBlockScalar()) && (at > 0 || indent < len(line) && line[indent] != '#') &&
				s.line(indent, line[indent:])
		}
		at = min(at+len(line)+1, len(text))
		size = at
	}
	return size, safe && s.endScalar() && len(s.levels) > 1 && !s.levels[1].list &&
		strings.HasSuffix(text[:size], "\n") && isPrintable(text[:size])
}

// isPrintable reports whether YAML takes each character of text as it is.
func isPrintable(text string) bool {
	var all byte
	for i := range len(text) {
		b := text[i]
		all |= b
		if b < ' ' && b != '\n' && b != '\t' || b == 0x7f {
			return false
		}
	}
	return all < utf8.RuneSelf || SurvivesYAML(text)
}

// A level is a map or list that is open.
type level struct {
	column int
	list   bool
	keys   int // where its keys begin in screener.keys
}

type screener struct {
	roundTrip bool
	levels    []level
	keys      []string
	opens     bool // the last entry has no value yet

	// The scalar that may go on in lines indented further than the innermost level.
	style  byte // its first character, 'p' if it is plain, or 0 if there is none
	closed bool // a quoted or flow scalar has ended
	margin int  // a block scalar's indentation, once known
}

func (s *screener) inBlockScalar() bool { return s.style == '|' || s.style == '>' }

func (s *screener) line(column int, text string) bool {
	if text == "" {
		// Blank lines that lead a block scalar, or hold part of it, do not survive kustomize.
		return !s.inBlockScalar() || s.margin > 0 && (column <= s.margin || s.style == '|')
	}
	if s.style != 0 && column > s.levels[len(s.levels)-1].column {
		return s.continues(column, text)
	}
	if !s.endScalar() || text[0] == '\t' {
		return false
	}
	if text[0] == '#' {
		return len(s.levels) > 1 && column >= s.levels[1].column
	}
	for strings.HasPrefix(text, "- ") {
		if !s.enter(column, true) {
			return false
		}
		skip := 1 + indentOf(text[1:])
		column, text, s.opens = column+skip, text[skip:], true
		if text == "" {
			return false
		}
	}
	key, value, isEntry := cutKey(text)
	if !isEntry {
		// A value on a line of its own, or an item.
		return s.opens && len(s.levels) > 1 && column > s.levels[len(s.levels)-1].column && s.value(text)
	}
	if !s.enter(column, false) || !s.key(key) {
		return false
	}
	s.opens = true
	return value == "" || s.value(value)
}

// enter finds or opens the level of an entry.
func (s *screener) enter(column int, list bool) bool {
	top := s.levels[len(s.levels)-1]
	if s.opens && (column > top.column || column == top.column && list && !top.list) {
		s.levels = append(s.levels, level{column: column, list: list, keys: len(s.keys)})
		return len(s.levels) < deepest
	}
	for top.column > column || top.column == column && top.list && !list {
		s.levels, s.keys = s.levels[:len(s.levels)-1], s.keys[:top.keys]
		top = s.levels[len(s.levels)-1]
	}
	return top.column == column && top.list == list
}

func cutKey(text string) (key, value string, found bool) {
	end := strings.IndexByte(text, ':')
	if quote := text[0]; quote == '"' || quote == '\'' {
		end = strings.IndexByte(text[1:], quote) + 2
	}
	if end < 1 || end >= len(text) || text[end] != ':' || end+1 < len(text) && text[end+1] != ' ' {
		return "", "", false
	}
	return text[:end], strings.Trim(text[end+1:], " "), true
}

func (s *screener) key(key string) bool {
	if first := key[0]; first == '"' || first == '\'' {
		if len(key) < 2 || strings.Contains(key, `\`) {
			return false
		}
		key = key[1 : len(key)-1]
	} else if !isLetter(first) && first != '$' && first != '_' || isKeyword(key) || strings.ContainsAny(key, " \t") {
		return false
	}
	siblings := s.keys[s.levels[len(s.levels)-1].keys:]
	const mostKeys = 2000 // which keeps the search below from becoming slow
	if len(siblings) > mostKeys || slices.Contains(siblings, key) || !KeySurvivesYAML(key) {
		return false
	}
	s.keys = append(s.keys, key)
	return true
}

func (s *screener) value(text string) bool {
	text = strings.TrimRight(text, " ")
	s.opens, s.style, s.closed, s.margin = false, text[0], false, 0
	switch text[0] {
	case '|', '>':
		// Text that begins with a space has its indentation stated.
		if top := s.levels[len(s.levels)-1]; (text == "|2" || text == "|2-") && !s.roundTrip && !top.list {
			s.margin = top.column + 2
			return true
		}
		return len(text) == 1 || text[1:] == "-"
	case '"', '\'':
		return s.quoted(text[1:])
	case '{':
		s.closed = true
		return text == "{}"
	case '[':
		s.closed = true
		return s.flowList(text)
	}
	s.style = 'p'
	return s.plainStart(text) && isPlainText(text)
}

// flowList accepts a list of words on one line.
func (s *screener) flowList(text string) bool {
	items, closed := strings.CutSuffix(text[1:], "]")
	if !closed || items == "" {
		return closed
	}
	for item := range strings.SplitSeq(items, ",") {
		item = strings.Trim(item, " ")
		quoted := len(item) >= 2 && (item[0] == '"' || item[0] == '\'') && item[len(item)-1] == item[0]
		if quoted {
			item = item[1 : len(item)-1]
		}
		if strings.ContainsAny(item, "[]{}:#?\"'\\\t") || !quoted && (item == "" || !s.plainStart(item)) {
			return false
		}
	}
	return true
}

func (s *screener) plainStart(text string) bool {
	switch first := text[0]; {
	case strings.EqualFold(text[1:], ".inf"): // JSON has no infinity, of either sign.
		return false
	case isLetter(first):
		inList := s.style == '[' || s.levels[len(s.levels)-1].list
		// kustomize refuses a null in a list, and takes yes and no for text.
		return !s.roundTrip || !isKeyword(text) || text == "true" || text == "false" || text == "null" && !inList
	case first >= '0' && first <= '9':
		return !s.roundTrip || len(text) < 5 || text[4] != '-' // a date
	case first == '-':
		return len(text) > 1 && text[1] != ' ' && text[1] != '\t'
	case first == '.':
		return !strings.EqualFold(text, ".inf") && !strings.EqualFold(text, ".nan")
	default:
		return strings.IndexByte("^$(/_\\", first) >= 0 || first >= 0x80 ||
			len(text) > 2 && strings.IndexByte("<=+", first) >= 0
	}
}

func isPlainText(text string) bool {
	return text[0] != '#' && !strings.Contains(text, ": ") && !strings.HasSuffix(text, ":") &&
		!strings.Contains(text, " #") && !strings.Contains(text, "\t")
}

func (s *screener) continues(column int, text string) bool {
	switch s.style {
	case '|', '>':
		if s.margin == 0 {
			s.margin = column
			return text[0] != '\t' && column >= s.levels[1].column
		}
		// kustomize adds a line break before each indented line of a folded scalar.
		return column >= s.margin && (s.style == '|' || !s.roundTrip || column == s.margin && text[0] != '\t')
	case 'p':
		return isPlainText(text)
	}
	return !s.closed && s.quoted(strings.TrimRight(text, " "))
}

// quoted accepts a line of a quoted scalar, with nothing after the closing quote.
func (s *screener) quoted(text string) bool {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\' && s.style == '"':
			i++
			if i < len(text) && !isEscape(text[i:]) {
				return false
			}
		case text[i] != s.style:
		case s.style == '\'' && i+1 < len(text) && text[i+1] == '\'':
			i++
		default:
			s.closed = true
			return i == len(text)-1
		}
	}
	return true
}

// isEscape reports whether text may follow a backslash.
func isEscape(text string) bool {
	if text[0] != 'u' || len(text) < 5 {
		return strings.IndexByte(`\"nt r`, text[0]) >= 0
	}
	code, err := strconv.ParseUint(text[1:5], 16, 16)
	return err == nil && SurvivesYAML(string(rune(code))) // Half of a surrogate pair does not.
}

func (s *screener) endScalar() bool {
	open := (s.style == '"' || s.style == '\'') && !s.closed
	s.style = 0
	return !open
}

func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }

// isKeyword reports whether YAML 1.1 may read a word as a boolean or null.
func isKeyword(word string) bool {
	if len(word) > len("false") {
		return false
	}
	switch strings.ToLower(word) {
	case "y", "n", "yes", "no", "on", "off", "true", "false", "null":
		return true
	}
	return false
}
