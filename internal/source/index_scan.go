package source

import (
	"bytes"
	"slices"
	"time"
	"unicode"
	"unicode/utf8"
)

// How far Helm indents a chart's name, the fields of an entry, and those of a field.
const (
	chartDepth = 2
	entryDepth = 4
	innerDepth = 6
)

// A shape is what Helm takes as a field's value.
type shape uint8

const (
	unknownShape shape = iota
	textShape
	flagShape
	timeShape
	textListShape
	textMapShape
	maintainersShape
	dependenciesShape
)

// shapeOf returns the shape of a key in a list of the given shape, or else in an entry.
func shapeOf(within shape, key []byte) shape {
	switch within {
	case maintainersShape:
		switch string(key) {
		case "name", "email", "url":
			return textShape
		}
	case dependenciesShape:
		switch string(key) {
		case "name", "version", "repository", "condition", "alias":
			return textShape
		case "enabled":
			return flagShape
		case "tags":
			return textListShape
		}
	case textMapShape:
		return textShape
	default:
		switch string(key) {
		case "name", "home", "version", "description", "icon", "apiVersion", "condition", "tags", "appVersion",
			"kubeVersion", "type", "digest", "checksum", "engine", "tillerVersion", "url":
			return textShape
		case "deprecated", "removed":
			return flagShape
		case "created":
			return timeShape
		case "sources", "keywords", "urls":
			return textListShape
		case "annotations":
			return textMapShape
		case "maintainers":
			return maintainersShape
		case "dependencies":
			return dependenciesShape
		}
	}
	return unknownShape
}

// An entryScanner recognises the entries that are sure to parse: those that have only
// Helm's fields, in the forms that Helm writes most. It leaves the rest to the parser.
type entryScanner struct {
	entry, inner mapping
}

// A mapping is an entry, or its annotations, a maintainer or a dependency.
type mapping struct {
	keys [][]byte
	// open is the shape of the last key's value, if further lines may belong to that.
	open shape
	// isBlock says that the value is text after a "|", and blockDepth how far that is indented.
	isBlock    bool
	blockDepth int
}

func (s *entryScanner) isSound(entry []byte) bool {
	if !isPrintable(entry) {
		return false
	}
	s.entry.keys = s.entry.keys[:0]
	for line := range bytes.Lines(entry) {
		depth, content := cutIndent(line)
		isEmpty := depth == 0 && len(content) == 0
		if !isEmpty && (len(content) == 0 || !s.accepts(depth, content)) {
			return false
		}
	}
	return true
}

// isPrintable refuses what YAML forbids, and also tabs and unusual line breaks.
func isPrintable(text []byte) bool {
	for i := 0; i < len(text); i++ {
		c := text[i]
		if ' ' <= c && c <= '~' || c == '\n' || bytes.HasPrefix(text[i:], []byte("\r\n")) {
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError || !unicode.IsGraphic(r) {
			return false
		}
		i += size - 1
	}
	return true
}

func (s *entryScanner) accepts(depth int, content []byte) bool {
	item, isItem := bytes.CutPrefix(content, []byte("- "))
	hasFields := s.entry.open == maintainersShape || s.entry.open == dependenciesShape
	switch {
	case depth == chartDepth && isItem:
		s.inner = mapping{keys: s.inner.keys[:0]}
		return s.entry.add(unknownShape, item)
	case depth < entryDepth || len(s.entry.keys) == 0:
		return false
	case depth == entryDepth && !isItem:
		s.inner = mapping{keys: s.inner.keys[:0]}
		return s.entry.add(unknownShape, content)
	case depth == entryDepth && hasFields:
		s.inner.keys = s.inner.keys[:0]
		return s.inner.add(s.entry.open, item)
	case !hasFields && s.entry.open != textMapShape:
		return s.entry.continues(depth-entryDepth, content)
	case depth < innerDepth || hasFields && len(s.inner.keys) == 0:
		return false
	case depth == innerDepth && !isItem:
		return s.inner.add(s.entry.open, content)
	}
	return s.inner.continues(depth-innerDepth, content)
}

// add takes a line with a key.
func (m *mapping) add(within shape, content []byte) bool {
	key, value, isKey := cutKey(content)
	if !isKey || slices.ContainsFunc(m.keys, func(other []byte) bool { return bytes.Equal(other, key) }) ||
		len(m.keys) > 100 { // The search above is for short lists.
		return false
	}
	*m = mapping{keys: append(m.keys, key)}
	switch expected := shapeOf(within, key); expected {
	case unknownShape:
		return false
	case flagShape:
		return string(value) == "true" || string(value) == "false"
	case timeShape:
		if isQuoted(value) {
			value = value[1 : len(value)-1]
		}
		return new(time.Time).UnmarshalText(value) == nil
	case textShape:
		if isQuoted(value) {
			return true
		}
		m.open, m.isBlock = textShape, string(value) == "|" || string(value) == "|-"
		return m.isBlock || isString(value) && isPlain(value)
	default:
		if len(value) == 0 {
			m.open = expected
		}
		return len(value) == 0 || expected != textMapShape && string(value) == "[]"
	}
}

// continues takes a line below the last key, and indented from it by depth: an item of
// its list, or more of its text.
func (m *mapping) continues(depth int, content []byte) bool {
	switch {
	case m.open == textListShape:
		item, isItem := bytes.CutPrefix(content, []byte("- "))
		return depth == 0 && isItem && (isQuoted(item) || isString(item) && isPlain(item))
	case m.open != textShape || depth == 0:
		return false
	case !m.isBlock:
		return content[0] != '#' && isPlain(content)
	case m.blockDepth == 0:
		m.blockDepth = depth
	}
	return depth >= m.blockDepth
}

// isPlain reports whether text without quotes holds neither a key nor a comment.
func isPlain(text []byte) bool {
	return !bytes.Contains(text, []byte(": ")) && !bytes.HasSuffix(text, []byte(":")) &&
		!bytes.Contains(text, []byte(" #"))
}

// isQuoted reports whether a value is all within one pair of quotes, with no escapes.
func isQuoted(value []byte) bool {
	return len(value) >= 2 && (value[0] == '"' || value[0] == '\'') &&
		bytes.IndexByte(value[1:], value[0]) == len(value)-2 && bytes.IndexByte(value, '\\') < 0
}
