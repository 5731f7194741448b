package object

import (
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"math"
	"strconv"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/plainyaml"
)

// sigs.k8s.io/yaml converts between YAML and Go by way of JSON text. For what
// plainyaml declines, the functions here call the YAML library behind it directly,
// and go the long way only for the rare values that the detour changes or refuses.

// EncodeJSON returns a JSON-shaped value as compact JSON with sorted keys.
func EncodeJSON(value any) ([]byte, error) {
	return jsonv2.Marshal(value, jsonv2.Deterministic(true), jsontext.AllowInvalidUTF8(true),
		jsonv2.FormatNilSliceAsNull(true), jsonv2.FormatNilMapAsNull(true))
}

// EncodeYAML returns the bytes that sigs.k8s.io/yaml makes of a JSON-shaped
// value. Flux substitutes into exactly this text, and Helm's toYaml prints it.
func EncodeYAML(value any) ([]byte, error) {
	if document, ok := plainyaml.Write(value); ok {
		return document, nil
	}
	if direct, ok := forEncoder(value, 0); ok {
		return yamlv2.Marshal(direct)
	}
	return yaml.Marshal(value)
}

// deepest is far short of the depth at which encoding/json suspects a cycle.
const deepest = 200

// forEncoder returns what the YAML library would read from the value's JSON.
func forEncoder(value any, depth int) (_ any, ok bool) {
	switch value := value.(type) {
	case nil, bool, int, int64:
		return value, true
	case string:
		return value, plainyaml.Survives(value)
	case float64:
		if whole, isWhole := plainyaml.WholeNumber(value); isWhole {
			return whole, true
		}
		return value, math.Abs(value) < 1<<53
	case []any:
		if value == nil {
			return nil, true
		}
		items := make([]any, len(value))
		for i, item := range value {
			if items[i], ok = forEncoder(item, depth+1); !ok {
				return nil, false
			}
		}
		return items, depth < deepest
	case map[string]any:
		if value == nil || depth >= deepest {
			return nil, value == nil
		}
		fields := make(map[string]any, len(value))
		for key, item := range value {
			if fields[key], ok = forEncoder(item, depth+1); !ok || !plainyaml.KeySurvives(key) {
				return nil, false
			}
		}
		return fields, true
	}
	return nil, false
}

// DecodeYAML reads the first document of data as Kubernetes does: as YAML 1.1,
// into JSON-shaped values whose numbers are int64 or float64.
func DecodeYAML(data []byte) (any, error) { return decodeYAML(data, false, kjson.Unmarshal) }

// DecodeYAMLFloats is like [DecodeYAML], but every number is a float64, as in
// Helm's values.
func DecodeYAMLFloats(data []byte) (any, error) { return decodeYAML(data, true, json.Unmarshal) }

func decodeYAML(data []byte, floats bool, fromJSON func([]byte, any) error) (any, error) {
	dialect := plainyaml.Kubernetes
	if floats {
		dialect = plainyaml.HelmValues
	}
	if value, ok := plainyaml.Read(string(data), dialect); ok {
		return value, nil
	}
	var parsed any
	if err := yamlv2.Unmarshal(data, &parsed); err != nil {
		return nil, err
	}
	if value, ok := fromDecoder(parsed, floats, 0); ok {
		return value, nil
	}
	text, err := yaml.YAMLToJSON(data)
	if err != nil {
		return nil, err
	}
	var value any
	err = fromJSON(text, &value)
	return value, err
}

// fromDecoder returns what would be read from the JSON of a parsed value.
func fromDecoder(parsed any, floats bool, depth int) (_ any, ok bool) {
	switch value := parsed.(type) {
	case nil, bool:
		return parsed, true
	case string:
		return parsed, utf8.ValidString(value)
	case int:
		if floats {
			return float64(value), true
		}
		return int64(value), true
	case float64:
		if whole, isWhole := plainyaml.WholeNumber(value); isWhole && !floats {
			return whole, true
		}
		return parsed, math.Abs(value) < 1<<53
	case []any:
		for i, item := range value {
			if value[i], ok = fromDecoder(item, floats, depth+1); !ok {
				return nil, false
			}
		}
		return parsed, depth < deepest
	case map[any]any:
		fields := make(map[string]any, len(value))
		for key, item := range value {
			name, isText := key.(string)
			if number, isNumber := key.(int); isNumber {
				name = strconv.Itoa(number)
			} else if !isText || !utf8.ValidString(name) {
				return nil, false
			}
			if fields[name], ok = fromDecoder(item, floats, depth+1); !ok {
				return nil, false
			}
		}
		return fields, depth < deepest && len(fields) == len(value)
	}
	return nil, false
}
