package secrecy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Scrubber removes secrets from messages. It is immutable and safe for
// concurrent use. The zero value hides only the logins in URLs.
type Scrubber struct {
	finders      []func() *finder
	quoted       []string // in lower case; a library may quote any part of these
	public       []string
	isPublic     []func(word string) bool
	replacements []string // pairs
}

// Hiding returns a scrubber of secrets.
func Hiding(secrets ...string) Scrubber {
	if len(secrets) == 0 {
		return Scrubber{}
	}
	return Scrubber{finders: []func() *finder{sync.OnceValue(func() *finder { return newFinder(secrets) })}}
}

// HidingParts is like [Hiding], for the message of a library that read the
// secrets and may quote any part of them.
func HidingParts(secrets ...string) Scrubber {
	s := Hiding(secrets...)
	if len(secrets) > 0 {
		s.quoted = []string{lower(strings.Join(secrets, "\n"))}
	}
	return s
}

// Keeping returns a scrubber that leaves texts which are known to be public,
// though a secret may look like a part of one.
func Keeping(public ...string) Scrubber {
	return Scrubber{public: slices.DeleteFunc(slices.Clone(public), func(text string) bool { return text == "" })}
}

// KeepingWords is like [Keeping], for the words between spaces that isPublic accepts.
func KeepingWords(isPublic func(word string) bool) Scrubber {
	return Scrubber{isPublic: []func(string) bool{isPublic}}
}

// Replacing returns a scrubber of one text whose public form is known.
func Replacing(real, shown string) Scrubber {
	if real == shown || real == "" {
		return Scrubber{}
	}
	return Scrubber{replacements: []string{real, shown}}
}

// And returns a scrubber that does the work of s and the others.
func (s Scrubber) And(others ...Scrubber) Scrubber {
	for _, other := range others {
		s.finders = slices.Concat(s.finders, other.finders)
		s.quoted = slices.Concat(s.quoted, other.quoted)
		s.public = slices.Concat(s.public, other.public)
		s.isPublic = slices.Concat(s.isPublic, other.isPublic)
		s.replacements = slices.Concat(s.replacements, other.replacements)
	}
	return s
}

// Text returns a message without the secrets.
func (s Scrubber) Text(text string) string {
	for pair := range slices.Chunk(s.replacements, 2) {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	spans := s.quotedParts(text)
	for _, finder := range s.finders {
		spans = append(spans, finder().find(text)...)
	}
	spans = slices.DeleteFunc(spans, func(found span) bool { return s.keeps(text, found) })
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })

	var shown strings.Builder
	done := 0
	for i, found := range spans {
		if i == 0 || found.start > done {
			shown.WriteString(text[done:found.start] + Hidden)
		}
		done = max(done, found.end)
	}
	return HideLogins(shown.String() + text[done:])
}

var (
	longWord     = regexp.MustCompile(`[\pL\pN]{4,}`)
	ordinaryWord = regexp.MustCompile(`^[A-Za-z][a-z]{0,9}$`)
	quotation    = regexp.MustCompile("\"[^\"]*\"|`[^`]*`|\\B'[^']*'|\\[[^\\]]*\\]")
)

// quotedParts finds the words that are parts of secrets. An ordinary word
// outside any quotes is taken for the library's own.
func (s Scrubber) quotedParts(text string) []span {
	if len(s.quoted) == 0 {
		return nil
	}
	quotations := quotation.FindAllStringIndex(text, -1)
	var spans []span
	for _, at := range longWord.FindAllStringIndex(text, -1) {
		word := text[at[0]:at[1]]
		isQuoted := slices.ContainsFunc(quotations, func(q []int) bool { return q[0] < at[0] && at[1] < q[1] })
		isPart := slices.ContainsFunc(s.quoted, func(secrets string) bool {
			return strings.Contains(secrets, lower(word))
		})
		if isPart && (isQuoted || !ordinaryWord.MatchString(word)) {
			spans = append(spans, span{at[0], at[1]})
		}
	}
	return spans
}

// keeps reports whether a span lies within something public.
func (s Scrubber) keeps(text string, found span) bool {
	for _, public := range s.public {
		from, to := max(found.end-len(public), 0), min(found.start+len(public), len(text))
		if from <= found.start && strings.Contains(text[from:to], public) {
			return true
		}
	}
	if len(s.isPublic) == 0 || strings.ContainsAny(text[found.start:found.end], " \n") {
		return false
	}
	start := strings.LastIndexAny(text[:found.start], " \n") + 1
	rest, _, _ := strings.Cut(text[found.end:], " ")
	word := strings.Trim(text[start:found.end]+rest, `"'(),.:;?`)
	if !strings.Contains(word, text[found.start:found.end]) {
		return false
	}
	return slices.ContainsFunc(s.isPublic, func(isPublic func(string) bool) bool { return isPublic(word) })
}
