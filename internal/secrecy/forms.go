package secrecy

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/preflux/preflux/object"
)

// shortest is the length from which text is unlikely to be part of another word.
const shortest = 6

// A form is one way in which a secret can appear.
type form struct {
	text    string
	encoded bool // it is part of a longer run of base64
}

func formsOf(secret string) (forms []form) {
	parts := partsOf(secret)
	slices.Sort(parts)
	for _, part := range slices.Compact(parts) {
		trimmed := strings.TrimSpace(part)
		if trimmed == "" {
			continue
		}
		for _, text := range spellings(trimmed) {
			forms = append(forms, form{text: text})
		}
		forms = append(forms, form{text: base64.StdEncoding.EncodeToString([]byte(part))})
		for _, core := range object.Base64Cores(trimmed) {
			if len(core) < shortest {
				continue
			}
			forms = append(forms, form{core, true}, form{strings.NewReplacer("+", "-", "/", "_").Replace(core), true})
		}
	}
	return forms
}

// partsOf returns a secret, and the pieces of it that can turn up alone.
func partsOf(secret string) []string {
	// Flux deletes a variable's newlines.
	parts := []string{secret, strings.ReplaceAll(secret, "\n", "")}
	if strings.Contains(strings.TrimSpace(secret), "\n") {
		for line := range strings.Lines(secret) {
			if strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
				parts = append(parts, strings.TrimSpace(line))
			}
		}
	}
	// Substitution reads a value as YAML, which drops quotes, comments and digits;
	// valuesFrom hands a chart each value of a document.
	switch value, _ := object.DecodeYAML([]byte(secret)); value.(type) {
	case nil, bool:
	case map[string]any, []any:
		object.Leaves(value, func(_ object.Path, leaf any) {
			// A switch or a count is no secret, and would hide every other one.
			if text, isText := leaf.(string); isText && len(text) < len(secret) {
				parts = append(parts, partsOf(text)...)
			} else if number := scalarText(leaf); len(number) >= 4 && unicode.IsDigit(rune(number[1])) {
				parts = append(parts, number)
			}
		})
	default:
		parts = append(parts, scalarText(value))
	}
	if strings.Contains(secret, `\`) {
		unescaped, _ := object.DecodeYAML([]byte(`"` + secret + `"`))
		parts = append(parts, object.String(unescaped))
	}
	return parts
}

func scalarText(value any) string {
	if number, isFloat := value.(float64); isFloat {
		text, _ := json.Marshal(number) // Infinities give nothing.
		return string(text)
	}
	return fmt.Sprint(value)
}

// spellings returns text as it is, and as the usual kinds of quoting write it.
func spellings(text string) []string {
	inner := func(quoted []byte) string { return string(quoted[1 : len(quoted)-1]) }
	htmlSafe, _ := json.Marshal(text) // A string always encodes.
	plain, _ := object.EncodeJSON(text)
	quoted := inner(strconv.AppendQuote(nil, text))
	return []string{
		text, strings.ToLower(text), strings.ToUpper(text),
		inner(htmlSafe), inner(plain), quoted, inner(strconv.AppendQuote(nil, quoted)),
		inner(strconv.AppendQuoteToASCII(nil, text)),
		strings.ReplaceAll(text, "'", "''"), url.QueryEscape(text), url.PathEscape(text),
	}
}
