package helm

import (
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/mitchellh/copystructure"
	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/preflux/preflux/internal/plainyaml"
	"github.com/preflux/preflux/object"
)

// These are the functions that library charts spend most of their time in.

// encodeYAML remembers what takes the YAML library, since library charts print the same
// defaults over and over. Helm goes by way of this JSON, so that decides the text.
func (r *Renderer) encodeYAML(value any) (string, error) {
	if values, isValues := value.(common.Values); isValues {
		value = map[string]any(values)
	}
	if document, ok := plainyaml.Write(value); ok {
		return strings.TrimSuffix(asString(document), "\n"), nil
	}
	key, err := json.Marshal(value)
	if err != nil {
		return "", fmt.Errorf("error marshaling into JSON: %w", err)
	}
	return r.encoded.Try(asString(key), func() (string, int, error) {
		data, err := object.EncodeYAML(value)
		return strings.TrimSuffix(string(data), "\n"), 256 + len(key) + len(data), err
	})
}

func (r *Renderer) toYAML(value any) string {
	text, _ := r.encodeYAML(value) // Helm prints nothing for a value that it cannot encode.
	return text
}

func (r *Renderer) mustToYAML(value any) string { return must(r.encodeYAML(value)) }

// fromYAML is the function of the given name, whose result is a T. Helm's own
// deals with text that is anything else.
func fromYAML[T any](r *Renderer, name, text string) T {
	decoded, _ := r.decoded.Try(source{text: text}, func() (any, int, error) {
		value, err := object.DecodeYAMLFloats([]byte(text))
		if err != nil {
			value = err
		}
		return value, 256 + 8*len(text), nil
	})
	if _, fits := decoded.(T); fits {
		typed, _ := deepCopy(decoded).(T)
		return typed
	}
	// The others are few, such as the empty text, and come often.
	decoded, _ = r.decoded.Try(source{name, text}, func() (any, int, error) {
		return callHelm(name, text), 256 + 8*len(text), nil
	})
	typed, _ := deepCopy(decoded).(T)
	return typed
}

// decodeJSONMap reads JSON as sigs.k8s.io/yaml would, unless it is unusual.
func decodeJSONMap(data []byte) (values map[string]any, ok bool) {
	if !plainyaml.Survives(asString(data)) || jsonv2.Unmarshal(data, &values) != nil {
		return nil, false
	}
	return values, true
}

// deepCopy is sprig's, without reflection for the types that values have.
func deepCopy(value any) any {
	if value == nil {
		panic(errors.New("there is no value to copy")) // So does sprig's.
	}
	return copyOf(value)
}

func copyOf(value any) any {
	switch typed := value.(type) {
	case nil, string, bool, int, int64, float64, *capabilities:
		return value
	case map[string]any:
		return copyMap(typed)
	case common.Values:
		return common.Values(copyMap(typed))
	case []any:
		if typed == nil {
			return value
		}
		copied := make([]any, len(typed))
		for i, item := range typed {
			copied[i] = copyOf(item)
		}
		return copied
	}
	// No template can modify a chart's files, and they would be copied byte by byte.
	if kind := reflect.TypeOf(value); kind.Kind() == reflect.Map && kind.Elem() == reflect.TypeFor[[]byte]() {
		return value
	}
	return must(copystructure.Copy(value))
}

func copyMap(fields map[string]any) map[string]any {
	copied := maps.Clone(fields)
	for key, item := range fields {
		switch item.(type) {
		case nil, string, bool, float64:
		default:
			copied[key] = copyOf(item)
		}
	}
	return copied
}
