package secrecy

import (
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/preflux/preflux/object"
)

// LastApplied is where kubectl keeps a copy of an object, data included.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// hideWritten returns a copy of fields without the secrets that are written in
// them: a Secret's data, at any depth and inside text too, and logins in URLs.
func (v *View) hideWritten(fields map[string]any) map[string]any {
	// A schema describes such fields, but holds none.
	if fields["kind"] == "CustomResourceDefinition" {
		return object.Map(mapStrings(fields, func(text string) string { return text }))
	}
	isSecret := fields["kind"] == "Secret"
	shown := make(map[string]any, len(fields))
	for key, field := range fields {
		text, isText := field.(string)
		switch {
		case key == "stringData" || isSecret && isDataKey(key):
			shown[key] = v.hideData(field)
		case isText && key == "patch":
			shown[key] = v.hideInText(text, MaySelectSecret(object.String(fields, "target", "kind")))
		default:
			shown[key] = v.hideWrittenIn(field)
		}
	}
	if annotations := object.Map(shown, "metadata", "annotations"); isSecret && annotations[LastApplied] != nil {
		annotations[LastApplied] = Hidden
	}
	return shown
}

func (v *View) hideWrittenIn(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return v.hideWritten(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = v.hideWrittenIn(item)
		}
		return items
	case string:
		return v.hideInText(value, false)
	}
	return value
}

// isDataKey accepts data and stringData, however they are misspelt.
func isDataKey(key string) bool {
	return strings.Contains(strings.ToLower(key), "data") && key != "metadata"
}

// MaySelectSecret reports whether the kind in a patch's target, which is a regular
// expression, may select Secrets.
func MaySelectSecret(kind string) bool {
	matches, err := regexp.MatchString("^(?:"+kind+")$", "Secret")
	return kind == "" || matches || err != nil
}

// hideData keeps the keys of a Secret's data.
func (v *View) hideData(data any) any {
	entries, isMap := data.(map[string]any)
	if !isMap {
		if data == nil {
			return nil
		}
		return v.hideWhole(data)
	}
	shown := make(map[string]any, len(entries))
	for key, value := range entries {
		shown[key] = v.hideWhole(value)
		if decoded, err := base64.StdEncoding.DecodeString(object.String(value)); err == nil {
			v.Secrets = append(v.Secrets, string(decoded))
		}
	}
	return shown
}

// hideInText hides the secrets in a string that may be YAML, a patch or a URL.
func (v *View) hideInText(text string, patchesSecret bool) string {
	if mayHoldSecret(text, patchesSecret) {
		lines := strings.Split(text, "\n")
		for i, column := range secretColumns(lines, patchesSecret) {
			if column >= 0 && strings.TrimSpace(lines[i][column:]) != "" {
				v.Secrets = append(v.Secrets, strings.TrimSpace(lines[i][column:]))
				lines[i] = lines[i][:column] + Hidden
			}
		}
		text = strings.Join(lines, "\n")
	}
	shown, logins := hideLogins(text)
	v.Secrets = append(v.Secrets, logins...)
	return shown
}

// login matches the password in a URL, or a token that stands as its user. The
// user of an SSH or database URL is no secret. A password may hold an @ itself.
var login = regexp.MustCompile(`(?i)(?:\b(?:https?|oci)://([^\s/@:"']+)|://[^\s/@:"']*:([^\s/]+))@`)

// reference matches a login that only says where the real one is to be had.
var reference = regexp.MustCompile(`^(\$+[({]\w+[)}]|\$\w+|\*\*\*)$`)

// HideLogins hides the passwords in the URLs of a text.
func HideLogins(text string) string {
	shown, _ := hideLogins(text)
	return shown
}

func hideLogins(text string) (shown string, logins []string) {
	if !strings.Contains(text, "@") || !strings.Contains(text, "://") {
		return text, nil
	}
	var result strings.Builder
	done := 0
	for _, match := range login.FindAllStringSubmatchIndex(text, -1) {
		// Only one of the two groups matches, and the other is at -1.
		start, end := max(match[2], match[4]), max(match[3], match[5])
		if !reference.MatchString(text[start:end]) {
			logins = append(logins, text[start:end])
			result.WriteString(text[done:start] + Hidden)
			done = end
		}
	}
	return result.String() + text[done:], logins
}

// mapStrings returns a copy of a JSON-shaped value with each key and string changed.
func mapStrings(value any, change func(string) string) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[change(key)] = mapStrings(field, change)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapStrings(item, change)
		}
		return items
	case string:
		return change(value)
	}
	return value
}

// Without returns a copy of a shadow's fields in which a text is scrambled. It is
// for a secret that a render cannot do without, such as its chart's version.
func Without(fields map[string]any, secret string) map[string]any {
	return object.Map(mapStrings(fields, func(text string) string {
		return strings.ReplaceAll(text, secret, Scramble(secret))
	}))
}

// HideField returns another value for a field of an object, without the secrets
// that are written in it. It changes fields.
func HideField(fields map[string]any, at object.Path, value any) any {
	if _, found := object.Get(fields, at[:len(at)-1]...); !found {
		return new(View).hideWrittenIn(value)
	}
	object.Set(fields, at, value)
	_, shown := (*Shadow)(nil).Hide(fields).Follow(at)
	return shown
}
