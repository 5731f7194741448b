package secrecy

import (
	"iter"
	"slices"
	"strings"
	"unicode"
)

// HideText returns a text with [Hidden] in place of what its shadow lacks, and
// the parts that it took out. A line that differs keeps only the whole words
// with which the shadow's line begins and ends too.
func HideText(real, shadow string) (shown string, secrets []string) {
	if real == shadow {
		return real, nil
	}
	realLines, shadowLines := strings.Split(real, "\n"), strings.Split(shadow, "\n")
	inReal, inShadow := setOf(realLines), setOf(shadowLines)
	partners := slices.DeleteFunc(shadowLines, func(line string) bool { return inReal[line] })
	var lines []string
	for _, line := range realLines {
		if inShadow[line] || line == "" {
			lines = append(lines, line)
			continue
		}
		partner := ""
		if len(partners) > 0 {
			partner, partners = partners[0], partners[1:]
		}
		before, secret, after := splitAtDifference(line, partner)
		if secret == "" {
			lines = append(lines, line)
			continue
		}
		secrets = append(secrets, secret)
		// How many lines a secret has is not told either.
		hidden := before + Hidden + after
		if len(lines) == 0 || lines[len(lines)-1] != hidden || strings.TrimSpace(hidden) != Hidden {
			lines = append(lines, hidden)
		}
	}
	return strings.Join(lines, "\n"), secrets
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

func splitAtDifference(line, partner string) (before, middle, after string) {
	own, other := tokens(line), tokens(partner)
	start, end := 0, len(line)
	for len(own) > 0 && len(other) > 0 && own[0] == other[0] {
		start += len(own[0])
		own, other = own[1:], other[1:]
	}
	for len(own) > 0 && len(other) > 0 && own[len(own)-1] == other[len(other)-1] {
		end -= len(own[len(own)-1])
		own, other = own[:len(own)-1], other[:len(other)-1]
	}
	return line[:start], line[start:end], line[end:]
}

// tokens cuts a text into words and single signs.
func tokens(text string) []string {
	var all []string
	start := 0
	inWord := false
	for i, r := range text {
		if i > 0 && !(inWord && isWordRune(r)) {
			all = append(all, text[start:i])
			start = i
		}
		inWord = isWordRune(r)
	}
	if text != "" {
		all = append(all, text[start:])
	}
	return all
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func words(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool { return !isWordRune(r) })
}

// A Vocabulary is the words of texts that hold no secret.
type Vocabulary map[string]bool

// Learn adds the words of a text.
func (v Vocabulary) Learn(text string) {
	for word := range words(text) {
		v[word] = true
	}
}

// Forget removes the words of a text.
func (v Vocabulary) Forget(text string) {
	for word := range words(text) {
		delete(v, word)
	}
}

// Covers reports whether a text has words, and all of them are in the vocabulary.
func (v Vocabulary) Covers(text string) bool {
	covered := false
	for word := range words(text) {
		if !v[word] {
			return false
		}
		covered = true
	}
	return covered
}

// HideMessage returns the message with which a render failed, less the words that
// are neither in the message of the shadow's failure nor public.
func HideMessage(real, shadow string, isPublic func(string) bool) string {
	inShadow := setOf(strings.Fields(shadow))
	var shown []string
	for word := range strings.FieldsSeq(real) {
		switch {
		case inShadow[word] || isPublic(word):
			shown = append(shown, word)
		case len(shown) == 0 || shown[len(shown)-1] != Hidden:
			shown = append(shown, Hidden)
		}
	}
	return strings.Join(shown, " ")
}
