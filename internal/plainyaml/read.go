// Package plainyaml reads and writes the plain YAML that most manifests are, several
// times as fast as the YAML libraries.
//
// [Read], [Check] and [Write] either give exactly the library's result or decline, and
// the caller then asks the library. They decline anchors, tags, repeated keys, several
// documents, all that is not valid, and whatever else is rare. So no error message comes
// from here. The tests hold each function to the libraries.
//
// On repositories of 60 to 110 releases, reading and writing here saves about a sixth of
// the CPU time of a cold run, and checking the schemas of CRDs without reading them a third.
package plainyaml

import (
	"slices"
	"strings"
)

// A Dialect says whose reading of a document is wanted.
type Dialect uint8

// The dialects.
const (
	// Kubernetes reads YAML 1.1. Whole numbers are int64, and others float64.
	Kubernetes Dialect = iota
	// HelmValues is like Kubernetes, but every number is a float64.
	HelmValues
	// RoundTrip is like Kubernetes, but declines what changes if kustomize, which reads
	// YAML 1.2, first parses and prints it.
	RoundTrip
)

// deepest is how far maps and lists may nest.
const deepest = 100

// Read returns the map or list that a document is, or nil if it is empty. The
// strings in the result share the document's memory.
func Read(document string, dialect Dialect) (value any, ok bool) {
	r := &reader{text: document, dialect: dialect}
	r.skipDocumentStart()
	if !isPrintable(document) || !r.findContent() {
		return nil, false
	}
	if r.column == atEnd {
		return nil, true
	}
	if !r.atItem() && !r.atKey() && r.next() != '{' && r.next() != '[' {
		return nil, false
	}
	value, ok = r.node(-1)
	return value, ok && r.column == atEnd
}

// Check reports whether [Read] would accept a block as a map. It builds no values. The
// first line has to hold a key, and no comment may be indented less than that, so the
// block can be moved to another column.
func Check(block string, dialect Dialect) bool {
	r := &reader{text: block, dialect: dialect, discards: true, margin: IndentOf(block)}
	if !isPrintable(block) || !r.findContent() || r.lineStart > 0 || r.column == atEnd || !r.atKey() {
		return false
	}
	_, ok := r.mapping()
	return ok && r.column == atEnd
}

// A reader is a position in a document. Its methods that read a node end at the first
// content of a later line.
type reader struct {
	text    string
	dialect Dialect
	// discards says that values are checked and not built.
	discards bool
	// margin is the least column at which a comment may begin.
	margin int

	at, lineStart int
	// column is where the node at hand begins, or atEnd.
	column int
	depth  int

	keys   []string // of the open maps, if values are discarded
	folded []byte   // the scalar at hand, if it is not just a part of the text
}

const atEnd = -1

// next returns the byte at hand. The text seems to end in line breaks.
func (r *reader) next() byte { return r.byteAt(r.at) }

func (r *reader) byteAt(i int) byte {
	if i >= len(r.text) {
		return '\n'
	}
	return r.text[i]
}

func (r *reader) endOfLine() int {
	if i := strings.IndexByte(r.text[r.at:], '\n'); i >= 0 {
		return r.at + i
	}
	return len(r.text)
}

func (r *reader) skipSpaces() { r.at += IndentOf(r.text[r.at:]) }

// IndentOf counts the spaces with which a text begins.
func IndentOf(text string) (n int) {
	for len(text)-n >= 8 && text[n:n+8] == "        " {
		n += 8
	}
	for n < len(text) && text[n] == ' ' {
		n++
	}
	return n
}

// skipDocumentStart goes past the marker with which a text may begin, and the comments above that.
func (r *reader) skipDocumentStart() {
	for r.next() == '#' {
		r.at = r.endOfLine() + 1
	}
	if r.at < len(r.text) && strings.HasPrefix(r.text[r.at:], "---\n") {
		r.at += len("---\n")
	}
}

// findContent goes from the start of a line to the next thing that is not a comment.
func (r *reader) findContent() bool {
	for r.at < len(r.text) {
		r.lineStart = r.at
		r.skipSpaces()
		r.column = r.at - r.lineStart
		switch r.next() {
		case '\n':
			r.at++
		case '#':
			if r.column < r.margin {
				return false
			}
			r.at = r.endOfLine() + 1
		case '\t':
			return false
		default:
			rest := r.text[r.at:]
			return r.column > 0 || !strings.HasPrefix(rest, "---") && !strings.HasPrefix(rest, "...")
		}
	}
	r.at, r.column = len(r.text), atEnd
	return true
}

// endsLine skips spaces, and reports whether the line has no more than a comment left.
func (r *reader) endsLine() bool {
	r.skipSpaces()
	return r.next() == '\n' || r.next() == '#' && r.text[r.at-1] == ' '
}

// finishLine goes on to the next content, unless this line has more.
func (r *reader) finishLine() bool {
	if !r.endsLine() {
		return false
	}
	r.at = r.endOfLine() + 1
	return r.findContent()
}

func isBlank(b byte) bool { return b == ' ' || b == '\n' }

func (r *reader) atItem() bool { return r.next() == '-' && isBlank(r.byteAt(r.at+1)) }

func (r *reader) atKey() bool {
	start := r.at
	_, isKey := r.key()
	r.at = start
	return isKey
}

// node reads whatever is at hand. parent is the column of the map or list that holds it.
func (r *reader) node(parent int) (any, bool) {
	switch {
	case r.atItem():
		return r.list()
	case r.atKey():
		return r.mapping()
	}
	return r.inline(parent)
}

// inline reads a value that may stand on the line of its key.
func (r *reader) inline(parent int) (any, bool) {
	switch r.next() {
	case '|', '>':
		return r.blockScalar(parent)
	case '"', '\'', '[', '{':
		value, ok := r.flow(parent)
		return value, ok && r.finishLine()
	}
	return r.plainScalar(parent)
}

func (r *reader) list() (any, bool) {
	column, items := r.column, []any{}
	r.depth++
	for r.column == column && r.atItem() && r.depth < deepest {
		r.at++
		item, ok := r.item(column)
		if !ok {
			return nil, false
		}
		if !r.discards {
			items = append(items, item)
		}
	}
	r.depth--
	return items, r.column <= column && r.depth+1 < deepest
}

// item reads what follows a dash.
func (r *reader) item(column int) (item any, ok bool) {
	if !r.endsLine() {
		r.column = r.at - r.lineStart
	} else if !r.finishLine() {
		return nil, false
	}
	if r.column > column {
		if item, ok = r.node(column); !ok {
			return nil, false
		}
	}
	return item, r.mayBeItem(item)
}

// mayBeItem is false for a null in a round trip, since kustomize refuses that.
func (r *reader) mayBeItem(value any) bool { return value != nil || r.dialect != RoundTrip }

func (r *reader) mapping() (any, bool) {
	column, entries := r.column, r.openMap()
	for r.column == column {
		key, ok := r.key()
		if !ok || r.depth >= deepest {
			return nil, false
		}
		value, ok := r.value(column)
		if !ok || !r.add(&entries, key, value) {
			return nil, false
		}
	}
	return r.closeMap(entries), r.column < column
}

// value reads what follows a key.
func (r *reader) value(column int) (any, bool) {
	switch {
	case !r.endsLine():
		return r.inline(column)
	case !r.finishLine():
		return nil, false
	case r.column > column || r.column == column && r.atItem():
		return r.node(column)
	}
	return nil, true
}

// An openMap is one whose entries are being read.
type openMap struct {
	fields   map[string]any
	firstKey int // in reader.keys
}

func (r *reader) openMap() openMap {
	r.depth++
	if r.discards {
		return openMap{firstKey: len(r.keys)}
	}
	return openMap{fields: map[string]any{}}
}

// add reports whether the key is new to the map.
func (r *reader) add(m *openMap, key string, value any) bool {
	if m.fields == nil { // Values are discarded.
		const mostSearched = 100
		siblings := r.keys[m.firstKey:]
		if len(siblings) < mostSearched {
			r.keys = append(r.keys, key)
			return !slices.Contains(siblings, key)
		}
		m.fields = map[string]any{}
		for _, sibling := range siblings {
			m.fields[sibling] = nil
		}
	}
	before := len(m.fields)
	m.fields[key] = value
	return len(m.fields) > before
}

func (r *reader) closeMap(m openMap) map[string]any {
	r.depth--
	r.keys = r.keys[:m.firstKey]
	return m.fields
}

// key reads a key that is a text, and its colon.
func (r *reader) key() (key string, ok bool) {
	if first := r.next(); first == '"' || first == '\'' {
		key, ok = r.simplyQuoted()
	} else {
		key = r.text[r.at:r.endOfPlain()]
		ok = r.beginsPlain() && !strings.HasSuffix(key, " ") && r.isText(key)
		r.at += len(key)
	}
	if !ok || r.next() != ':' || !isBlank(r.byteAt(r.at+1)) || !isUsualKey(key) {
		return "", false
	}
	r.at++
	return key, true
}

func isUsualKey(key string) bool { return key != "" && len(key) < longestKey && key != "<<" }
