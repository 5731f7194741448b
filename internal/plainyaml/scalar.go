package plainyaml

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"
)

// beginsPlain reports whether a scalar without quotes may begin here.
func (r *reader) beginsPlain() bool {
	switch r.next() {
	case '-', '?', ':':
		return !isBlank(r.byteAt(r.at+1)) && r.byteAt(r.at+1) != '\t'
	case ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '\'', '"', '%', '@', '`', ' ', '\t', '\n':
		return false
	}
	return true
}

// mayEndPlain has the characters at which a scalar without quotes may end.
var mayEndPlain = [256]bool{'\n': true, '\t': true, ':': true, '#': true}

// endOfPlain returns where this line's part of a scalar without quotes ends: at a line
// break, a tab, a comment or the colon of a key.
func (r *reader) endOfPlain() int {
	for i := r.at; i < len(r.text); i++ {
		b := r.text[i]
		if !mayEndPlain[b] {
			continue
		}
		isInside := b == ':' && !isBlank(r.byteAt(i+1)) || b == '#' && i > 0 && r.text[i-1] != ' '
		if !isInside {
			return i
		}
	}
	return len(r.text)
}

func (r *reader) plainLine() string {
	start := r.at
	r.at = r.endOfPlain()
	return strings.TrimRight(r.text[start:r.at], " ")
}

func (r *reader) plainScalar(parent int) (any, bool) {
	if !r.beginsPlain() {
		return nil, false
	}
	text := r.plainLine()
	r.folded = r.folded[:0]
	for r.next() == '\n' {
		end := r.at
		breaks := r.skipBreaks()
		if r.at == len(r.text) || r.at-r.lineStart <= parent || r.next() == '#' {
			r.at = end
			break
		}
		if len(r.folded) == 0 {
			r.folded = append(r.folded, text...)
		}
		r.fold(breaks)
		r.folded = append(r.folded, r.plainLine()...)
	}
	switch {
	case !r.finishLine():
		return nil, false
	case len(r.folded) == 0:
		return r.resolve(text)
	case !isSurelyText(text):
		return r.resolve(string(r.folded))
	}
	return r.foldedText()
}

// skipBreaks goes from the end of a line past the indentation of the next that is not blank.
func (r *reader) skipBreaks() (count int) {
	for r.at < len(r.text) && r.next() == '\n' {
		count++
		r.at++
		r.lineStart = r.at
		r.skipSpaces()
	}
	return count
}

// fold adds what line breaks inside a scalar stand for.
func (r *reader) fold(breaks int) {
	if breaks == 1 {
		r.folded = append(r.folded, ' ')
	}
	r.addBreaks(breaks - 1)
}

func (r *reader) addBreaks(count int) {
	for range count {
		r.folded = append(r.folded, '\n')
	}
}

// foldedText returns the scalar that has been put together.
func (r *reader) foldedText() (any, bool) {
	// The libraries do not print such a text as they read it.
	if r.dialect == RoundTrip && bytes.IndexByte(r.folded, '\n') >= 0 && (isBlank(r.folded[0]) || r.folded[0] == '\t') {
		return nil, false
	}
	if r.discards {
		return "", true
	}
	return string(r.folded), true
}

func (r *reader) textValue(text string) any {
	if r.discards {
		return "" // This takes no allocation.
	}
	return text
}

// simplyQuoted reads a text in quotes that is on one line, and has no escapes.
func (r *reader) simplyQuoted() (string, bool) {
	quote, rest := r.next(), r.text[r.at+1:]
	for i := range len(rest) {
		if b := rest[i]; b == '\n' || b == '\\' && quote == '"' {
			break
		}
		if rest[i] != quote {
			continue
		}
		if quote == '\'' && strings.HasPrefix(rest[i:], "''") {
			break
		}
		r.at += i + 2
		return rest[:i], true
	}
	return "", false
}

func (r *reader) quoted(parent int) (any, bool) {
	if text, ok := r.simplyQuoted(); ok {
		return r.textValue(text), true
	}
	quote := r.next()
	r.at++
	r.folded = r.folded[:0]
	for ok := true; ok && r.at < len(r.text); {
		switch b := r.next(); {
		case b == '\'' && quote == '\'' && r.byteAt(r.at+1) == '\'':
			r.folded = append(r.folded, b)
			r.at += 2
		case b == quote:
			r.at++
			return r.foldedText()
		case b == '\\' && quote == '"':
			ok = r.escape(parent)
		case isBlank(b):
			ok = r.quotedSpace(parent)
		default:
			r.folded = append(r.folded, b)
			r.at++
			ok = b != '\t'
		}
	}
	return nil, false
}

// quotedSpace reads spaces and line breaks inside quotes.
func (r *reader) quotedSpace(parent int) bool {
	start := r.at
	r.skipSpaces()
	if r.next() != '\n' {
		r.folded = append(r.folded, r.text[start:r.at]...)
		return true
	}
	r.fold(r.skipBreaks())
	return r.at-r.lineStart > max(parent, 0)
}

func (r *reader) escape(parent int) bool {
	const names, meanings = `\"nrt `, "\\\"\n\r\t "
	r.at++
	if i := strings.IndexByte(names, r.next()); i >= 0 {
		r.folded = append(r.folded, meanings[i])
		r.at++
		return true
	}
	if r.next() == '\n' {
		r.addBreaks(r.skipBreaks() - 1)
		return r.at-r.lineStart > max(parent, 0)
	}
	digits := map[byte]int{'u': 4, 'U': 8}[r.next()]
	if digits == 0 || r.at+1+digits > len(r.text) {
		return false
	}
	code, err := strconv.ParseUint(r.text[r.at+1:r.at+1+digits], 16, 31)
	r.at += 1 + digits
	r.folded = utf8.AppendRune(r.folded, rune(code))
	return err == nil && Survives(string(rune(code))) // What is no character, such as half of a pair, does not.
}

// A blockHeader is the line that begins a block scalar.
type blockHeader struct {
	folds    bool
	chomping byte // '-', '+' or 0
	indent   int  // the column of the text
}

func (r *reader) blockHeader(parent int) (header blockHeader, ok bool) {
	header.folds = r.next() == '>'
	r.at++
	if b := r.next(); '1' <= b && b <= '9' {
		header.indent = parent + int(b-'0')
		r.at++
	}
	if b := r.next(); b == '-' || b == '+' {
		header.chomping = b
		r.at++
	}
	if !r.endsLine() {
		return header, false
	}
	r.at = min(r.endOfLine()+1, len(r.text))
	if header.indent > 0 {
		return header, true
	}
	// The first line that is not blank gives the indentation.
	longest := 0
	for line := range strings.Lines(r.text[r.at:]) {
		indent := IndentOf(line)
		if indent < len(line) && line[indent] != '\n' {
			header.indent = max(indent, parent+1)
			return header, line[indent] != '\t' && longest <= header.indent
		}
		longest = max(longest, indent)
	}
	header.indent = max(longest, parent+1)
	return header, true
}

func (r *reader) blockScalar(parent int) (any, bool) {
	header, ok := r.blockHeader(parent)
	if !ok {
		return nil, false
	}
	r.folded = r.folded[:0]
	breaks, wasFlush, isRagged := 0, false, false
	for r.at < len(r.text) {
		end := r.endOfLine()
		line := r.text[r.at:end]
		indent := min(IndentOf(line), header.indent)
		if indent < len(line) && indent < header.indent {
			break
		}
		if line = line[indent:]; line != "" {
			isFlush := line[0] != ' ' && line[0] != '\t'
			if header.folds && wasFlush && isFlush {
				r.fold(breaks)
			} else {
				r.addBreaks(breaks)
			}
			r.folded = append(r.folded, line...)
			breaks, wasFlush, isRagged = 0, isFlush, isRagged || !isFlush
		}
		if end < len(r.text) {
			breaks++
		}
		r.at = end + 1
	}
	if header.chomping == '+' {
		r.addBreaks(breaks)
	} else if header.chomping == 0 && len(r.folded) > 0 {
		r.addBreaks(min(breaks, 1))
	}
	// kustomize adds line breaks to these each time that it prints them.
	isRefolded := header.folds && (isRagged || header.chomping == '+')
	// What follows a checked block would add to the kept line breaks.
	if r.dialect == RoundTrip && isRefolded || r.discards && header.chomping == '+' {
		return nil, false
	}
	value, ok := r.foldedText()
	return value, ok && r.findContent()
}
