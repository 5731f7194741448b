package object

import (
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// EncodeJSON returns a JSON-shaped value as compact JSON with sorted keys.
func EncodeJSON(value any) ([]byte, error) {
	return jsonv2.Marshal(value, jsonv2.Deterministic(true), jsontext.AllowInvalidUTF8(true),
		jsonv2.FormatNilSliceAsNull(true), jsonv2.FormatNilMapAsNull(true))
}

// EncodeYAML returns the bytes that sigs.k8s.io/yaml makes of a JSON-shaped
// value. Flux substitutes into exactly this text, and Helm's toYaml prints it.
func EncodeYAML(value any) ([]byte, error) { return yaml.Marshal(value) }

// DecodeYAML reads the first document of data as Kubernetes does: as YAML 1.1,
// into JSON-shaped values whose numbers are int64 or float64.
func DecodeYAML(data []byte) (any, error) {
	text, err := yaml.YAMLToJSON(data)
	if err != nil {
		return nil, err
	}
	var value any
	err = kjson.Unmarshal(text, &value)
	return value, err
}
