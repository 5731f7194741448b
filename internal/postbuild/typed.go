package postbuild

import (
	"strings"

	"github.com/preflux/preflux/object"
)

// applyTyped substitutes inside each parsed string, so that nothing around an
// expression can change and a string stays a string.
func (s *Substitution) applyTyped(fields map[string]any, sites []site) map[string]any {
	for _, site := range sites {
		text := s.inScalar(site.text)
		var value any = text
		if isWholeExpression(site) {
			if isQuoted(text) {
				// The quotes were put there to get a string past Flux's parser.
				value = text[1 : len(text)-1]
			} else if !hasSpaceBetween(site) && s.Typed(fields, site.path, text) &&
				s.Limits.CheckYAML("a value", []byte(text)) == nil {
				if parsed, err := object.DecodeYAML([]byte(text)); err == nil {
					value = parsed
				}
			}
		}
		object.Set(fields, site.path, value)
	}
	return s.inKeys(fields).(map[string]any)
}

func isWholeExpression(site site) bool {
	last := len(site.expressions) - 1
	return last >= 0 && site.expressions[0].Start == 0 && site.expressions[last].End == len(site.text)
}

// hasSpaceBetween reports whether YAML could take the text between a field's
// expressions for its own syntax, as in "${A} # ${B}".
func hasSpaceBetween(site site) bool {
	for i, e := range site.expressions[1:] {
		if strings.ContainsAny(site.text[site.expressions[i].End:e.Start], " \t\n") {
			return true
		}
	}
	return false
}

func (s *Substitution) inScalar(text string) string {
	var result strings.Builder
	at := 0
	for _, e := range Expressions(text) {
		dollar := e.End - len(e.Text)
		if e.Escaped {
			result.WriteString(text[at : dollar-1])
			result.WriteString(e.Text)
		} else {
			value, _, err := s.expand(e.Text, func(value string) string { return strings.TrimRight(value, "\n") })
			if err != nil {
				value = s.placeholder("")
			}
			result.WriteString(text[at:dollar])
			result.WriteString(value)
		}
		at = e.End
	}
	return result.String() + text[at:]
}

func (s *Substitution) inKeys(value any) any {
	switch container := value.(type) {
	case map[string]any:
		renamed := make(map[string]any, len(container))
		for key, item := range container {
			renamed[s.inScalar(key)] = s.inKeys(item)
		}
		return renamed
	case []any:
		for i, item := range container {
			container[i] = s.inKeys(item)
		}
	}
	return value
}
