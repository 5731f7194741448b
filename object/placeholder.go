package object

import (
	"encoding/base64"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const placeholderPrefix = "unknown--"

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// Placeholder returns the text that is rendered in place of the unknown value of
// a variable or key. It is a valid DNS label, with room for a prefix or suffix.
func Placeholder(name string) string {
	const longest = 30
	label := notInLabel.ReplaceAllString(strings.ToLower(name), "-")
	label = strings.Trim(label[:min(len(label), longest)], "-")
	if label == "" {
		label = "value"
	}
	return placeholderPrefix + label
}

// PlaceholderLabel returns what a placeholder keeps of the name that it was made from.
func PlaceholderLabel(placeholder string) string {
	return strings.TrimPrefix(placeholder, placeholderPrefix)
}

// Placeholders are the texts that Preflux itself put in place of unknown values,
// sorted. They travel with the objects and values that they went into. The same
// text anywhere else is ordinary text, whoever typed it.
type Placeholders []string

// With returns the union of p and more. It does not modify p.
func (p Placeholders) With(more ...string) Placeholders {
	if len(more) == 0 {
		return p
	}
	if len(more) == 1 {
		at, found := slices.BinarySearch(p, more[0])
		if found {
			return p
		}
		return slices.Concat(p[:at], more, p[at:])
	}
	all := slices.Concat(p, more)
	slices.Sort(all)
	return slices.Compact(all)
}

// Is reports whether a text is one of the placeholders and nothing else.
func (p Placeholders) Is(text string) bool {
	_, found := slices.BinarySearch(p, text)
	return found
}

// In reports whether a text holds one of the placeholders.
func (p Placeholders) In(text string) bool {
	for range p.writtenIn(text) {
		return true
	}
	return false
}

// writtenIn yields each occurrence of a placeholder in a text. Its time does not grow with their number.
func (p Placeholders) writtenIn(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for len(p) > 0 {
			start := strings.Index(text, placeholderPrefix)
			if start < 0 {
				return
			}
			text = text[start:]
			// One placeholder may be the start of another.
			for end := len(placeholderPrefix); end <= len(text); end++ {
				i, found := slices.BinarySearch(p, text[:end])
				if i == len(p) || !strings.HasPrefix(p[i], text[:end]) {
					break
				}
				if found && !yield(p[i]) {
					return
				}
			}
			text = text[1:]
		}
	}
}

// Inside reports whether any key or string of a JSON-shaped value holds one.
func (p Placeholders) Inside(value any) bool {
	if len(p) == 0 {
		return false
	}
	switch value := value.(type) {
	case string:
		return p.In(value)
	case []any:
		return slices.ContainsFunc(value, p.Inside)
	case map[string]any:
		for key, field := range value {
			if p.In(key) || p.Inside(field) {
				return true
			}
		}
	}
	return false
}

// Within returns those of the placeholders that a text holds, as they are or in base64.
func (p Placeholders) Within(text string) Placeholders {
	found := slices.Collect(p.writtenIn(text))
	isInText := func(core string) bool { return strings.Contains(text, core) }
	if len(p) > 0 && slices.ContainsFunc(prefixCores(), isInText) {
		for _, placeholder := range p {
			if slices.ContainsFunc(Base64Cores(placeholder), isInText) {
				found = append(found, placeholder)
			}
		}
	}
	return Placeholders(nil).With(found...)
}

var prefixCores = sync.OnceValue(func() []string { return Base64Cores(placeholderPrefix) })

// Base64Cores returns the characters of base64 that a text alone decides, for
// each of the three offsets at which it can lie in what is encoded.
func Base64Cores(text string) []string {
	cores := make([]string, 3)
	for offset := range cores {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), text...))
		first, end := (offset*8+5)/6, (offset+len(text))*8/6
		cores[offset] = encoded[min(first, end):end]
	}
	return cores
}

// Holding returns the object, marked with those of the placeholders that are in it.
func (o *Object) Holding(candidates Placeholders) *Object {
	if len(candidates) == 0 {
		return o
	}
	found := candidates.Within(string(o.json))
	if len(found) == 0 {
		return o
	}
	marked := o.clone()
	marked.Placeholders = o.Placeholders.With(found...)
	return marked
}
