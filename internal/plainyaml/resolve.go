package plainyaml

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
)

// resolve returns what a scalar without quotes stands for.
func (r *reader) resolve(text string) (any, bool) {
	switch {
	case isSurelyText(text):
		return r.textValue(text), true
	case text == "true", text == "false":
		return text == "true", true
	case text == "null":
		return nil, true
	case isDecimal(text):
		whole, _ := strconv.ParseInt(text, 10, 64) // It is too short to overflow.
		return r.number(whole), true
	}
	return r.resolveByLibrary(text)
}

func (r *reader) number(whole int64) any {
	if r.dialect == HelmValues {
		return float64(whole)
	}
	return whole
}

func (r *reader) resolveByLibrary(text string) (any, bool) {
	var items []any
	if text == "<<" || yamlv2.Unmarshal([]byte("- "+text), &items) != nil || len(items) != 1 {
		return nil, false
	}
	switch value := items[0].(type) {
	case nil:
		return nil, true
	case bool:
		// YAML 1.2 takes yes and no for text.
		return value, r.dialect != RoundTrip || strings.EqualFold(text, strconv.FormatBool(value))
	case string:
		return value, value == text && (r.dialect != RoundTrip || !mayBeDate(text))
	case int:
		return r.number(int64(value)), true
	case float64:
		if whole, isWhole := WholeNumber(value); isWhole && r.dialect != HelmValues {
			return whole, true
		}
		return value, math.Abs(value) < 1<<53
	}
	return nil, false
}

// isText reports whether a key without quotes is read as a string.
func (r *reader) isText(key string) bool {
	if isSurelyText(key) {
		return true
	}
	value, ok := r.resolve(key)
	_, isText := value.(string)
	return ok && isText
}

// isSurelyText reports whether no version of YAML takes a scalar without quotes for anything but a string.
func isSurelyText(text string) bool {
	switch first := text[0]; {
	case '0' <= first && first <= '9', first == '+', first == '-', first == '.':
		// These are all that a number, a date or an infinity can be written with.
		return strings.Trim(text, "0123456789+-.,:_ abcdefinotxzABCDEFINOTXZ") != ""
	case first == '~', first == '<':
		return len(text) > len("<<")
	}
	return !isKeyword(text)
}

// isKeyword reports whether YAML 1.1 may read a word as a boolean or null.
func isKeyword(word string) bool {
	if len(word) > len("false") || strings.IndexByte("ynotf", word[0]|0x20) < 0 {
		return false
	}
	switch strings.ToLower(word) {
	case "y", "n", "yes", "no", "on", "off", "true", "false", "null":
		return true
	}
	return false
}

func isDecimal(text string) bool {
	return len(text) < 16 && strings.Trim(text, "0123456789") == "" && (text[0] != '0' || len(text) == 1)
}

func mayBeDate(text string) bool { return len(text) > 4 && text[4] == '-' }

// WholeNumber returns the integer that a float's JSON is read as, if that is
// beyond doubt.
func WholeNumber(number float64) (int64, bool) {
	return int64(number), math.Abs(number) < 1<<53 && number == math.Trunc(number)
}

// Survives reports whether a string is certain to stay the same when its JSON is
// read as YAML, which refuses some characters and folds others.
func Survives(text string) bool {
	for i := range len(text) {
		if text[i] < 0x7f {
			continue
		}
		for _, r := range text[i:] {
			if r >= 0x7f && r < 0xa0 || r == 0x2028 || r == 0x2029 || r == 0xfeff ||
				r >= utf8.RuneError && r <= 0xffff {
				return false
			}
		}
		break
	}
	return true
}

// longestKey keeps a key's JSON shorter than the 1024 characters that YAML allows.
const longestKey = 1000 / 6

// KeySurvives is [Survives] for a key.
func KeySurvives(key string) bool { return len(key) < longestKey && key != "<<" && Survives(key) }

// isPrintable reports whether YAML takes each character of text as it is.
func isPrintable(text string) bool {
	for len(text) > 0 {
		// This tests eight bytes at once for one that is below a space or above a tilde.
		const ones, tops = 0x0101010101010101, 0x8080808080808080
		for len(text) >= 8 {
			word := uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 |
				uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
			if ((word-' '*ones)|(word+ones)|word)&tops != 0 {
				break
			}
			text = text[8:]
		}
		text = skipUsual(text)
		if text == "" {
			break
		}
		_, size := utf8.DecodeRuneInString(text)
		if b := text[0]; b != '\n' && b != '\t' && (b < ' ' || !Survives(text[:size])) {
			return false
		}
		text = text[size:]
	}
	return true
}

// skipUsual removes the printable ASCII characters with which a text begins.
func skipUsual(text string) string {
	for len(text) > 0 && ' ' <= text[0] && text[0] <= '~' {
		text = text[1:]
	}
	return text
}
