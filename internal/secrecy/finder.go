package secrecy

import "strings"

// A finder finds secrets in text, in the forms that messages give them too.
type finder struct {
	starts [256]bool
	forms  map[string][]form // by headOf; in lower case, with one space for each run of white space
}

func newFinder(secrets []string) *finder {
	f := &finder{forms: map[string][]form{}}
	seen := map[form]bool{}
	for secret := range setOf(secrets) {
		for _, one := range formsOf(secret) {
			parts := strings.FieldsFunc(lower(one.text), func(r rune) bool { return r < 0x80 && isSpace(byte(r)) })
			one.text = strings.Join(parts, " ")
			if one.text != "" && !seen[one] {
				seen[one] = true
				f.starts[one.text[0]] = true
				f.forms[headOf(one.text)] = append(f.forms[headOf(one.text)], one)
			}
		}
	}
	return f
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

// A span is a stretch of text.
type span struct{ start, end int }

// find returns where the secrets are. One of fewer than six bytes counts only
// where it is a whole word.
func (f *finder) find(text string) []span {
	folded := lower(text)
	var spans []span
	for at := range len(folded) {
		if !f.starts[folded[at]] {
			continue
		}
		for size := 1; size <= headSize && at+size <= len(folded); size++ {
			for _, one := range f.forms[folded[at:at+size]] {
				if found, ok := one.at(folded, at); ok {
					spans = append(spans, found)
				}
			}
		}
	}
	return spans
}

// at reports whether the form begins at a place in text.
func (f form) at(text string, start int) (_ span, found bool) {
	end := start
	for i := range len(f.text) {
		switch {
		case f.text[i] == ' ' && end < len(text) && isSpace(text[end]):
			// YAML folds a long line at a space, and indents the rest.
			for end < len(text) && isSpace(text[end]) {
				end++
			}
		case end < len(text) && text[end] == f.text[i]:
			end++
		default:
			return span{}, false
		}
	}
	if f.encoded {
		// The characters around it hold some of its bits.
		for start > 0 && isBase64(text[start-1]) {
			start--
		}
		for end < len(text) && (isBase64(text[end]) || text[end] == '=') {
			end++
		}
		return span{start, end}, true
	}
	joinedBefore := start > 0 && isWord(text[start-1]) && !endsInEscape(text[:start])
	joinedAfter := end < len(text) && isWord(text[end])
	return span{start, end}, len(f.text) >= shortest || !joinedBefore && !joinedAfter
}

func endsInEscape(text string) bool { return len(text) > 1 && text[len(text)-2] == '\\' }

func isSpace(b byte) bool  { return b == ' ' || b == '\n' || b == '\r' || b == '\t' }
func isWord(b byte) bool   { return 'a' <= b && b <= 'z' || '0' <= b && b <= '9' }
func isBase64(b byte) bool { return isWord(b) || b == '+' || b == '/' }
