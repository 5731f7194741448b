package secrecy

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
)

// notTheSecret fits a field of either type, a string or a number.
const notTheSecret = "7319465082"

// WithoutCopies returns a file of a kustomize build in which no replacement and
// no var reads a Secret's data, and whether that changed it. A build of such
// files is the shadow of the real one.
func WithoutCopies(data []byte) (_ []byte, changed bool) {
	if !mayCopy(data) {
		return data, false
	}
	var documents []any
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return data, false // kustomize cannot read a replacement from it either.
		}
		changed = blankCopies(document) || changed
		if document != nil {
			documents = append(documents, document)
		}
	}
	if !changed {
		return data, false
	}
	var rewritten bytes.Buffer
	encoder := yaml.NewEncoder(&rewritten)
	for _, document := range documents {
		_ = encoder.Encode(document) // What was just decoded encodes.
	}
	return rewritten.Bytes(), true
}

// mayCopy is true for a file in which the keys of a replacement or a var may stand, however they are spelt.
func mayCopy(data []byte) bool {
	lower := bytes.ToLower(data)
	has := func(text string) bool { return bytes.Contains(lower, []byte(text)) }
	isReplacement := hasKey(lower, "targets") && hasKey(lower, "source")
	return isReplacement || has("objref") || slices.ContainsFunc(disguises, has) || wordEscape.Match(lower)
}

// disguises can hide a key: UTF-16, a tag such as !!binary, and a letter that kustomize takes for an s.
var disguises = []string{"\x00", "!!", "!<", "%tag", "ſ"}

// wordEscape matches an escape that can spell a letter, or join two lines into one word. It may be in
// a document that is itself in quotes. A line that goes on with an escaped space begins a new word.
var wordEscape = regexp.MustCompile(`\\(?:[xu\r[:^ascii:]]|\\[nrlp]|\n\s*(?:[^\s\\]|\\[^ ]))`)

// hasKey reports whether a text has a word, other than at the start of a longer one or at the end of
// "resource" or "datasource".
func hasKey(text []byte, word string) bool {
	for {
		before, after, found := bytes.Cut(text, []byte(word))
		if !found {
			return false
		}
		isStart := len(after) > 0 && 'a' <= after[0] && after[0] <= 'z'
		if !isStart && !bytes.HasSuffix(before, []byte("data")) && !bytes.HasSuffix(before, []byte("re")) {
			return true
		}
		text = after
	}
}

// blankCopies changes a document in place.
func blankCopies(value any) (changed bool) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			// An entry of transformers may be a document as text.
			if text, isText := item.(string); isText {
				rewritten, found := WithoutCopies([]byte(text))
				value[i], changed = string(rewritten), changed || found
			}
			changed = blankCopies(item) || changed
		}
	case map[any]any:
		if blankReplacement(value) || blankVar(value) {
			return true
		}
		for key, field := range value {
			if key != "openAPIV3Schema" {
				changed = blankCopies(field) || changed
			}
		}
	}
	return changed
}

func blankReplacement(replacement map[any]any) bool {
	sourceKey, source := field(replacement, "source")
	_, targets := field(replacement, "targets")
	if _, isMap := source.(map[any]any); !isMap || targets == nil {
		return false
	}
	if !readsSecret(textOf(source, "kind"), textOf(source, "fieldPath")) {
		return false
	}
	delete(replacement, sourceKey)
	replacement["sourceValue"] = notTheSecret
	return true
}

func blankVar(variable map[any]any) bool {
	_, reference := field(variable, "objref")
	fieldKey, selected := field(variable, "fieldref")
	if reference == nil || !readsSecret(textOf(reference, "kind"), textOf(selected, "fieldPath")) {
		return false
	}
	variable[fieldKey] = map[any]any{"fieldPath": "kind"}
	return true
}

// readsSecret takes a source without a kind for a Secret. Without a path, it is
// the name that is read.
func readsSecret(kind, fieldPath string) bool {
	first, _, _ := strings.Cut(strings.TrimLeft(fieldPath, ".["), ".")
	return (kind == "" || kind == "Secret") && (isDataKey(first) || strings.Contains(fieldPath, "last-applied"))
}

// field finds a key in any case, as kustomize does.
func field(value any, name string) (key, found any) {
	fields, _ := value.(map[any]any)
	for key, found := range fields {
		if text, _ := key.(string); strings.EqualFold(text, name) {
			return key, found
		}
	}
	return nil, nil
}

func textOf(value any, name string) string {
	_, found := field(value, name)
	text, _ := found.(string)
	return text
}
