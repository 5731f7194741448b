package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/object"
)

// Values are what a HelmRelease gives its chart.
type Values struct {
	Merged map[string]any
	// Sources has one entry for each of spec.valuesFrom.
	Sources []ValuesSource
	// Shadowed lists the sources whose targetPath loses to an inline value.
	Shadowed []int
	// Unknown names the documents of values that only the cluster has.
	Unknown []object.ID

	text []byte // Merged, as JSON
}

// A ValuesSource is a ConfigMap or Secret that spec.valuesFrom names.
type ValuesSource struct {
	Data
	ID              object.ID
	Key, TargetPath string
}

// values merges a release's values. A required source that is missing is taken
// as unknown, so that the chart is still rendered as far as it can be.
func (v *view) values() (*Values, error) {
	release, values := v.definition.Release, &Values{}
	known := map[object.ID]map[string][]byte{}
	for i, from := range release.Spec.ValuesFrom {
		id, key := object.ID{Kind: from.Kind, Namespace: v.id.Namespace, Name: from.Name}, cmp.Or(from.ValuesKey, "values.yaml")
		data := v.need(from.Kind, from.Name, object.Path{"spec", "valuesFrom"}.Index(i).Child("name"), from.Optional)
		values.Sources = append(values.Sources, ValuesSource{Data: data, ID: id, Key: key, TargetPath: from.TargetPath})
		missing := data.By == object.ID{}
		if missing && from.Optional {
			continue
		}
		if known[id] == nil {
			known[id] = map[string][]byte{}
			maps.Copy(known[id], data.Values)
		}
		value, found := data.Values[key]
		switch standsIn := !found && (data.Open || missing); {
		case standsIn && from.TargetPath != "":
			known[id][key] = []byte(object.StandIn(key))
		case standsIn, from.TargetPath == "" && object.IsStandIn(string(value)):
			known[id][key], values.Unknown = []byte("{}"), append(values.Unknown, id)
		case found:
			v.useValues(data, id, value, from.TargetPath == "")
		}
	}
	var err error
	values.Merged, values.Shadowed, err = helm.Values(release, func(kind, name string) (map[string][]byte, bool) {
		data, found := known[object.ID{Kind: kind, Namespace: v.id.Namespace, Name: name}]
		return data, found
	})
	if failure, ok := errors.AsType[*helm.ValuesError](err); ok {
		kind := BadRender
		if failure.Missing {
			kind = BadReference
		}
		return values, v.obstacle(kind, object.Path{"spec", "valuesFrom"}.Index(failure.Index), "%s", failure.Message)
	}
	if err == nil {
		values.text, err = object.EncodeJSON(values.Merged)
	}
	return values, err
}

// useValues passes on the secrecy of a value, or of all in a document.
func (v *view) useValues(data Data, id object.ID, value []byte, document bool) {
	if v.use(data); id.Kind != "Secret" {
		return
	}
	if !document {
		v.keepSecret(string(value))
		return
	}
	parsed, _ := object.DecodeYAML(value) // Merging reports a document that does not parse.
	object.Leaves(parsed, func(_ object.Path, leaf any) {
		if _, isBoolean := leaf.(bool); leaf != nil && !isBoolean {
			v.keepSecret(fmt.Sprint(leaf))
		}
	})
}
