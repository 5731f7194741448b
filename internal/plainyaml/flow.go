package plainyaml

import "strings"

// flow reads a value in brackets, in braces or in quotes, or a word inside the first two.
// Unlike the other methods, it ends right after that.
func (r *reader) flow(parent int) (any, bool) {
	switch r.next() {
	case '"', '\'':
		return r.quoted(parent)
	case '[':
		return r.flowList(parent)
	case '{':
		return r.flowMap(parent)
	}
	word, ok := r.flowWord()
	if !ok {
		return nil, false
	}
	return r.resolve(word)
}

// endsFlowWord also has the characters on which the libraries may differ.
var endsFlowWord = [256]bool{
	',': true, '[': true, ']': true, '{': true, '}': true, ':': true, '#': true, '?': true, '\t': true, '\n': true,
}

// flowWord reads a scalar without quotes.
func (r *reader) flowWord() (string, bool) {
	rest := r.text[r.at:]
	end := 0
	for end < len(rest) && !endsFlowWord[rest[end]] {
		end++
	}
	if end == 0 || !r.beginsPlain() {
		return "", false
	}
	word := strings.TrimRight(rest[:end], " ")
	r.at += len(word)
	return word, word != "-"
}

// skipFlowSpace skips spaces and line breaks.
func (r *reader) skipFlowSpace(parent int) bool {
	r.skipSpaces()
	for r.next() == '\n' {
		if r.at >= len(r.text) {
			return false
		}
		r.at++
		r.lineStart = r.at
		r.skipSpaces()
		if r.next() != '\n' && r.at-r.lineStart <= max(parent, r.margin, 0) {
			return false
		}
	}
	return true
}

// flowEntries calls entry for each of a flow collection's, up to the closing character.
func (r *reader) flowEntries(parent int, closer byte, entry func() bool) bool {
	r.at++
	for r.depth < deepest && r.skipFlowSpace(parent) {
		if r.next() == closer {
			r.at++
			return true
		}
		if !entry() || !r.skipFlowSpace(parent) {
			return false
		}
		if r.next() == ',' {
			r.at++
		} else if r.next() != closer {
			return false
		}
	}
	return false
}

func (r *reader) flowList(parent int) (any, bool) {
	items := []any{}
	r.depth++
	ok := r.flowEntries(parent, ']', func() bool {
		item, ok := r.flow(parent)
		items = append(items, item)
		return ok && r.mayBeItem(item)
	})
	r.depth--
	return items, ok
}

func (r *reader) flowMap(parent int) (any, bool) {
	entries := r.openMap()
	ok := r.flowEntries(parent, '}', func() bool {
		key, ok := r.flowKey()
		if !ok || !r.skipFlowSpace(parent) {
			return false
		}
		value, ok := r.flow(parent)
		return ok && r.add(&entries, key, value)
	})
	return r.closeMap(entries), ok
}

func (r *reader) flowKey() (key string, ok bool) {
	if first := r.next(); first == '"' || first == '\'' {
		key, ok = r.simplyQuoted()
	} else {
		key, ok = r.flowWord()
		ok = ok && r.isText(key) && r.byteAt(r.at+1) == ' '
	}
	if !ok || r.next() != ':' || !isUsualKey(key) {
		return "", false
	}
	r.at++
	return key, true
}
