package secrecy

import (
	"strconv"
	"strings"
)

// Scramble returns a text that differs from a secret in its length and in every
// character but the separators inside it. Those stay, so that a template can
// still split a host name or parse a URL. A number stays a number.
func Scramble(secret string) string {
	var scrambled strings.Builder
	for line := range strings.Lines(secret) {
		text := strings.TrimRight(line, "\r\n")
		scrambled.WriteString(scrambleLine(text))
		scrambled.WriteString(line[len(text):])
	}
	return scrambled.String()
}

func scrambleLine(line string) string {
	runes := []rune(line)
	for i, r := range runes {
		inside := i > 0 && i < len(runes)-1
		if !inside || !strings.ContainsRune(" .:/@-_=", r) {
			runes[i] = another(r)
		}
	}
	if len(runes) > 0 {
		runes = append(runes, runes[len(runes)-1])
	}
	return string(runes)
}

// another returns a letter for a letter or a sign, and a digit for a digit. It
// gives no zero, which could lead a number.
func another(r rune) rune {
	const step = 7 // far enough to change the first character of the base64 too
	switch {
	case 'a' <= r && r <= 'z':
		return 'a' + (r-'a'+step)%26
	case 'A' <= r && r <= 'Z':
		return 'A' + (r-'A'+step)%26
	case '0' <= r && r <= '9':
		return '1' + (r-'0'+3)%9
	}
	return 'x'
}

// ScrambleDocument scrambles the strings and numbers of a JSON-shaped document of
// values, and its keys unless isPublicKey accepts them. It leaves the strings that
// isPublic accepts, and booleans, which are switches. It returns the texts that
// it replaced.
func ScrambleDocument(document any, isPublic, isPublicKey func(string) bool) (scrambled any, secrets []string) {
	var visit func(value any) any
	visit = func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			fields := make(map[string]any, len(value))
			for key, field := range value {
				if !isPublicKey(key) {
					secrets = append(secrets, key)
					key = Scramble(key)
				}
				fields[key] = visit(field)
			}
			return fields
		case []any:
			items := make([]any, len(value))
			for i, item := range value {
				items[i] = visit(item)
			}
			return items
		case string:
			if value == "" || isPublic(value) {
				return value
			}
			secrets = append(secrets, value)
			return Scramble(value)
		case int64, float64:
			secrets = append(secrets, scalarText(value))
			return scrambleNumber(scalarText(value))
		}
		return value
	}
	scrambled = visit(document)
	return scrambled, secrets
}

func scrambleNumber(text string) float64 {
	digits := strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return another(r)
		}
		return -1
	}, text)
	const mostExact = 15
	number, _ := strconv.ParseFloat(digits[:min(len(digits), mostExact)], 64) // Every number has a digit.
	return number
}
