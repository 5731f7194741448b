package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"go.yaml.in/yaml/v3"
	kjson "sigs.k8s.io/json"

	"github.com/preflux/preflux/object"
)

// checkAppliedAs holds each key to the type that it has in a Kustomization's spec.
func checkAppliedAs(node *yaml.Node) error {
	var fields map[string]any
	if node.Kind != yaml.MappingNode || node.Decode(&fields) != nil {
		return errorAt(node, "appliedAs must be a map: a namespace, and the fields of a Kustomization's spec")
	}
	if object.String(fields, "namespace") == "" {
		return errorAt(node, "appliedAs needs the namespace of the Kustomization")
	}
	known := appliedAsKeys()
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		at := node
		if value := lookup(node, key); value != nil {
			at = value
		}
		switch {
		case key == "spec":
			return errorAt(at, "the fields of the spec go directly under appliedAs, beside namespace")
		case key == "path":
			return errorAt(at, "appliedAs takes no path: the cluster's own path says what is applied")
		case !slices.Contains(known, key):
			return errorAt(at, "unknown key %q%s", key, suggestion(key, known))
		case key == "namespace" || key == "name":
			if object.String(fields, key) == "" {
				return errorAt(at, "%s must be a string", key)
			}
		default:
			if err := checkSpecField(key, fields[key]); err != nil {
				return errorAt(at, "%s does not fit a Kustomization: %w", key, err)
			}
		}
	}
	return nil
}

func appliedAsKeys() []string {
	keys := []string{"name", "namespace"}
	for field := range reflect.TypeFor[kustomizev1.KustomizationSpec]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

func checkSpecField(key string, value any) error {
	data, err := object.EncodeJSON(map[string]any{key: value})
	if err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(data, new(kustomizev1.KustomizationSpec))
	if len(unknown) > 0 {
		return unknown[0]
	}
	return err
}
