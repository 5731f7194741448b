package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/object"
)

// Values are what a HelmRelease gives its chart.
type Values struct {
	Merged map[string]any
	// Placeholders are those that came with spec.valuesFrom.
	Placeholders object.Placeholders
	// Sources has one entry for each of spec.valuesFrom.
	Sources []ValuesSource
	// Shadowed lists the sources whose targetPath loses to an inline value.
	Shadowed []int
	// Unknown names the documents of values that only the cluster has.
	Unknown []object.ID

	contents map[object.ID]map[string][]byte // what was merged
	key      cache.Key                       // identifies Merged
}

// mergedValues are shared by all evaluations of a release with the same sources.
type mergedValues struct {
	values   map[string]any
	shadowed []int
	key      cache.Key
}

// A ValuesSource is a ConfigMap or Secret that spec.valuesFrom names.
type ValuesSource struct {
	Data
	ID              object.ID
	Key, TargetPath string

	isUnknownDocument bool
}

// noValues is a document that sets nothing.
const noValues = "{}"

// values merges a release's values. A required source that is missing is taken
// as unknown, so that the chart is still rendered as far as it can be.
func (v *view) values() (*Values, error) {
	values := &Values{contents: map[object.ID]map[string][]byte{}}
	for i, from := range v.definition.Release.Spec.ValuesFrom {
		values.Sources = append(values.Sources, v.valuesSource(values, i, from))
	}
	merged, err := v.mergedOnce(values.Sources, values.contents)
	values.Merged, values.Shadowed, values.key = merged.values, merged.shadowed, merged.key
	if failure, ok := errors.AsType[*helm.ValuesError](err); ok {
		kind := BadRender
		if failure.Missing {
			kind = BadReference
		}
		return values, v.obstacle(kind, object.Path{"spec", "valuesFrom"}.Index(failure.Index), "%s", failure.Message)
	}
	return values, err
}

// valuesSource reads one entry of spec.valuesFrom into values.
func (v *view) valuesSource(values *Values, index int, from helmv2.ValuesReference) ValuesSource {
	source := ValuesSource{
		ID:         object.ID{Kind: from.Kind, Namespace: v.id.Namespace, Name: from.Name},
		Key:        cmp.Or(from.ValuesKey, "values.yaml"),
		TargetPath: from.TargetPath,
	}
	source.Data = v.need(source.ID, object.Path{"spec", "valuesFrom"}.Index(index).Child("name"), from.Optional)
	missing := source.By == object.ID{}
	if missing && from.Optional {
		return source
	}
	content := values.contents[source.ID]
	if content == nil {
		content = map[string][]byte{}
		maps.Copy(content, source.Values)
		values.contents[source.ID] = content
	}
	value, found := source.Values[source.Key]
	isUnknown := !found && (source.Open || missing)
	switch {
	case isUnknown && from.TargetPath != "":
		placeholder := object.Placeholder(source.Key)
		content[source.Key] = []byte(placeholder)
		values.Placeholders = values.Placeholders.With(placeholder)
	case isUnknown, from.TargetPath == "" && source.Placeholders.Is(strings.TrimSpace(string(value))):
		content[source.Key], source.isUnknownDocument = []byte(noValues), true
		values.Unknown = append(values.Unknown, source.ID)
	case found:
		v.use(source.Data)
		values.Placeholders = values.Placeholders.With(source.Placeholders.Within(string(value))...)
	}
	return source
}

func (v *view) mergedOnce(sources []ValuesSource, contents map[object.ID]map[string][]byte) (*mergedValues, error) {
	manifest := v.definition.Manifest.Digest()
	inputs := []string{string(manifest[:])}
	for _, source := range sources {
		content, exists := contents[source.ID]
		value, hasKey := content[source.Key]
		inputs = append(inputs, fmt.Sprint(exists, hasKey), string(value))
	}
	return v.store.values.Try(cache.KeyOf(inputs...), func() (_ *mergedValues, _ int, err error) {
		merged := &mergedValues{}
		merged.values, merged.shadowed, err = v.mergeValues(v.definition.Release, contents)
		if inline := v.definition.Release.Spec.Values; inline != nil && len(sources) == 0 {
			merged.key = cache.KeyOf(string(inline.Raw)) // They are in JSON already.
		} else if err == nil {
			merged.key, err = keyOfValues(merged.values)
		}
		return merged, 0, err
	})
}

func keyOfValues(values map[string]any) (cache.Key, error) {
	text, err := object.EncodeJSON(values)
	return cache.KeyOf(string(text)), err
}

func (v *view) mergeValues(
	release *helmv2.HelmRelease, contents map[object.ID]map[string][]byte,
) (map[string]any, []int, error) {
	return helm.Values(v.Limits, release, func(kind, name string) (map[string][]byte, bool) {
		data, found := contents[object.ID{Kind: kind, Namespace: v.id.Namespace, Name: name}]
		return data, found
	})
}

// with returns the contents that were merged, with what replace gives for each
// source's key. A source for which it gives nil stays as it is.
func (v *Values) with(replace func(ValuesSource) []byte) map[object.ID]map[string][]byte {
	contents := map[object.ID]map[string][]byte{}
	for id, content := range v.contents {
		contents[id] = maps.Clone(content)
	}
	for _, source := range v.Sources {
		if _, found := contents[source.ID][source.Key]; !found {
			continue
		}
		if value := replace(source); value != nil {
			contents[source.ID][source.Key] = value
		}
	}
	return contents
}
