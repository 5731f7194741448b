package report

import (
	"bytes"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// writeData writes a value as "json" or "yaml". A nil list is written as [].
func writeData(w io.Writer, format string, value any) error {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent("  "),
		jsontext.AllowInvalidUTF8(true),
		jsonv1.OmitEmptyWithLegacySemantics(true))
	if err != nil {
		return err
	}
	text = append(escapeJSON(text), '\n')
	if format == "yaml" {
		if text, err = yaml.JSONToYAML(text); err != nil {
			return err
		}
	}
	_, err = w.Write(text)
	return err
}

// escapeJSON escapes the control characters that JSON allows in a string, and
// the mark of a command to a CI runner. The strings read back the same.
func escapeJSON(text []byte) []byte {
	if bytes.Contains(text, []byte("##[")) {
		text = bytes.ReplaceAll(text, []byte("##["), []byte(`##\u005b`))
	}
	var safe []byte
	done := 0
	for i, b := range text {
		if b < 0x7f {
			continue
		}
		if r, size := utf8.DecodeRune(text[i:]); steers(r) {
			safe, done = fmt.Appendf(append(safe, text[done:i]...), `\u%04x`, r), i+size
		}
	}
	if safe == nil {
		return text
	}
	return append(safe, text[done:]...)
}
