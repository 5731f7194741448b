// Package mask hides the values of Secrets in text and in objects.
//
// Give [New] the values, then pass all that is to be shown through
// [Masker.Text] or [Masker.Fields]. A value is found in the forms that
// substitution, templates and error messages give it, too. What replaces it says
// nothing of its length or content.
package mask

import (
	"strings"
)

// Hidden takes the place of a secret. [Changed] tells two sides apart with
// Before and After.
const (
	Hidden = "***"
	Before = Hidden + " (before)"
	After  = Hidden + " (after)"
)

// A Masker hides secrets. It is safe for concurrent use, and a nil *Masker knows
// none.
type Masker struct {
	starts  [256]bool
	needles map[string][]needle // by headOf
}

// A needle is one form of a secret, with its ASCII letters in lower case and one
// space for each run of white space.
type needle struct {
	form
	mark string
}

// New returns a masker for the secrets, or nil if there are none.
func New(secrets []string) *Masker { return Changed(secrets, secrets) }

// Changed returns a masker for both sides of a diff. It writes [Before] or
// [After] for a secret that only one side has.
func Changed(before, after []string) *Masker {
	const inBefore, inAfter = 1, 2
	sides := map[string]int{}
	for _, secret := range before {
		sides[secret] |= inBefore
	}
	for _, secret := range after {
		sides[secret] |= inAfter
	}
	formSides := map[form]int{}
	for secret, side := range sides {
		for _, f := range formsOf(secret) {
			f.text = strings.Join(strings.FieldsFunc(lower(f.text), func(r rune) bool { return r < 0x80 && isSpace(byte(r)) }), " ")
			formSides[f] |= side
		}
	}
	if len(formSides) == 0 {
		return nil
	}
	m := &Masker{needles: map[string][]needle{}}
	marks := map[int]string{inBefore: Before, inAfter: After, inBefore | inAfter: Hidden}
	for f, side := range formSides {
		m.starts[f.text[0]] = true
		m.needles[headOf(f.text)] = append(m.needles[headOf(f.text)], needle{f, marks[side]})
	}
	return m
}

const headSize = 4

func headOf(text string) string {
	head, _, _ := strings.Cut(text[:min(len(text), headSize)], " ")
	return head
}

// lower keeps every byte where it is, which strings.ToLower does not.
func lower(text string) string {
	folded := []byte(text)
	for i, b := range folded {
		if 'A' <= b && b <= 'Z' {
			folded[i] = b + 'a' - 'A'
		}
	}
	return string(folded)
}

// A span is a stretch of text to hide.
type span struct {
	start, end int
	mark       string
}

// Text returns text with every secret hidden. One of fewer than six bytes is
// hidden only where it is a whole word.
func (m *Masker) Text(text string) string {
	if m == nil {
		return text
	}
	folded := lower(text)
	var spans []span
	for at := range len(folded) {
		if !m.starts[folded[at]] {
			continue
		}
		for size := 1; size <= headSize && at+size <= len(folded); size++ {
			for _, n := range m.needles[folded[at:at+size]] {
				if found, ok := n.find(folded, at); ok {
					spans = merge(spans, found)
				}
			}
		}
	}
	if spans == nil {
		return text
	}
	var masked strings.Builder
	done := 0
	for _, s := range spans {
		masked.WriteString(text[done:s.start] + s.mark)
		done = s.end
	}
	return masked.String() + text[done:]
}

// merge adds a span, which takes in those that it overlaps.
func merge(spans []span, next span) []span {
	for len(spans) > 0 && next.start < spans[len(spans)-1].end {
		last := spans[len(spans)-1]
		// The order of the marks is arbitrary, but does not depend on the needles'.
		next = span{min(last.start, next.start), max(last.end, next.end), max(last.mark, next.mark)}
		spans = spans[:len(spans)-1]
	}
	return append(spans, next)
}

// find reports whether the needle begins at a place in text.
func (n needle) find(text string, start int) (_ span, found bool) {
	end := start
	for i := range len(n.text) {
		switch {
		case n.text[i] == ' ' && end < len(text) && isSpace(text[end]):
			// YAML folds a long line at a space, and indents the rest.
			for end < len(text) && isSpace(text[end]) {
				end++
			}
		case end < len(text) && text[end] == n.text[i]:
			end++
		default:
			return span{}, false
		}
	}
	switch {
	case n.encoded:
		// The characters around it hold some of its bits.
		for start > 0 && isBase64(text[start-1]) {
			start--
		}
		for end < len(text) && (isBase64(text[end]) || text[end] == '=') {
			end++
		}
	case len(n.text) < shortest && (start > 0 && isWord(text[start-1]) && !endsInEscape(text[:start]) || end < len(text) && isWord(text[end])):
		return span{}, false
	}
	return span{start, end, n.mark}, true
}

func endsInEscape(text string) bool { return len(text) > 1 && text[len(text)-2] == '\\' }

func isSpace(b byte) bool  { return b == ' ' || b == '\n' || b == '\r' || b == '\t' }
func isWord(b byte) bool   { return 'a' <= b && b <= 'z' || '0' <= b && b <= '9' }
func isBase64(b byte) bool { return isWord(b) || b == '+' || b == '/' }
