package resourceset

import (
	"errors"
	"fmt"
	"hash/adler32"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/preflux/preflux/object"
)

// mostPermutations is the operator's own limit.
const mostPermutations = 10_000

// An input is one set of values for the templates.
type input = map[string]any

// An export is the inputs of one object.
type export struct {
	name   string
	inputs []input
}

func hasInputs(spec map[string]any) bool {
	return len(object.List(spec, "inputs")) > 0 || len(object.List(spec, "inputsFrom")) > 0
}

// gatherInputs returns one input for each time that the templates are rendered.
func gatherInputs(
	set *object.Object, spec map[string]any, providers []*object.Object, result *Result,
) ([]input, error) {
	if !hasInputs(spec) {
		return []input{{}}, nil
	}
	inline, references := object.List(spec, "inputs"), object.List(spec, "inputsFrom")
	chosen, err := choose(references, providers, result)
	if err != nil {
		return nil, err
	}
	var exports []export
	if len(inline) > 0 {
		exports = append(exports, result.exportOf(set, nil, inline))
	}
	for _, provider := range chosen {
		fields := provider.Fields()
		defaults := object.Map(fields, "spec", "defaultValues")
		exported, supplied := object.Get(fields, "status", "exportedInputs")
		switch {
		case supplied:
			exports = append(exports, result.exportOf(provider, defaults, object.List(exported)))
		case object.String(fields, "spec", "type") == "Static":
			exports = append(exports, result.exportOf(provider, defaults, []any{nil}))
		default:
			result.Assumed = append(result.Assumed, provider.Name)
		}
	}

	if object.String(spec, "inputStrategy", "name") == "Permute" {
		if len(result.Assumed)+len(result.Missing) > 0 {
			return nil, nil // Every permutation would lack a part.
		}
		if !object.Bool(spec, "inputStrategy", "includeEmptyProviders") {
			exports = slices.DeleteFunc(exports, func(e export) bool { return len(e.inputs) == 0 })
		}
		return permute(exports)
	}
	var inputs []input
	for _, e := range exports {
		inputs = append(inputs, e.inputs...)
	}
	return inputs, nil
}

// choose returns the providers that inputsFrom refers to, each once, by name.
func choose(references []any, providers []*object.Object, result *Result) ([]*object.Object, error) {
	chosen := map[string]*object.Object{}
	for i, reference := range references {
		field := object.Path{"spec", "inputsFrom"}.Index(i)
		if name := object.String(reference, "name"); name != "" {
			at := slices.IndexFunc(providers, func(p *object.Object) bool { return p.Name == name })
			switch {
			case at >= 0:
				chosen[name] = providers[at]
			case result.placeholders.In(name):
				result.Assumed = append(result.Assumed, name)
			default:
				result.Missing = append(result.Missing, Missing{Name: name, Field: field.Child("name")})
			}
			continue
		}
		selector, err := parseSelector(object.Map(reference, "selector"))
		if err != nil {
			return nil, &Error{Field: field, Message: err.Error()}
		}
		for _, provider := range providers {
			var meta metav1.PartialObjectMetadata
			if provider.Decode(&meta) == nil && selector.Matches(labels.Set(meta.Labels)) {
				chosen[provider.Name] = provider
			}
		}
	}
	return slices.SortedFunc(maps.Values(chosen), func(a, b *object.Object) int {
		return strings.Compare(a.Name, b.Name)
	}), nil
}

func parseSelector(fields map[string]any) (labels.Selector, error) {
	if fields == nil {
		return nil, errors.New("a reference needs a name or a selector")
	}
	var selector metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector); err != nil {
		return nil, err
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

// exportOf adds the defaults and the built-in fields to an object's inputs.
func (r *Result) exportOf(from *object.Object, defaults input, values []any) export {
	r.placeholders = r.placeholders.With(from.Placeholders...)
	e := export{name: from.Name}
	for i, value := range values {
		in := input{}
		// The operator's manual promises every input an id, but only providers give one.
		if from.Kind != "ResourceSet" {
			in["id"] = r.placeholder("id " + checksum(fmt.Sprint(from.ID(), i)))
		}
		maps.Copy(in, defaults)
		maps.Copy(in, object.Map(value))
		in["provider"] = map[string]any{
			"apiVersion": from.APIVersion, "kind": from.Kind, "name": from.Name, "namespace": from.Namespace,
		}
		e.inputs = append(e.inputs, in)
	}
	return e
}

func checksum(text string) string {
	return strconv.FormatUint(uint64(adler32.Checksum([]byte(text))), 10)
}

func permute(exports []export) ([]input, error) {
	if len(exports) == 0 || slices.ContainsFunc(exports, func(e export) bool { return len(e.inputs) == 0 }) {
		return nil, nil
	}
	field := object.Path{"spec", "inputStrategy", "name"}
	product, choices := []input{{}}, []string{""}
	for _, e := range exports {
		key := templateKey(e.name)
		if _, taken := product[0][key]; taken {
			return nil, &Error{
				Field: field, Message: fmt.Sprintf("the inputs of two objects would be named inputs.%s", key),
			}
		}
		if len(product)*len(e.inputs) > mostPermutations {
			return nil, &Error{
				Field: field, Message: fmt.Sprintf("the inputs have more than %d permutations, which Flux "+
					"Operator refuses", mostPermutations),
			}
		}
		var longer []input
		var longerChoices []string
		for at, partial := range product {
			for i, in := range e.inputs {
				next := maps.Clone(partial)
				next[key] = in
				longer = append(longer, next)
				longerChoices = append(longerChoices, fmt.Sprintf("%s/%s=%d", choices[at], key, i))
			}
		}
		product, choices = longer, longerChoices
	}
	for i, in := range product {
		in["id"] = checksum(choices[i][1:])
	}
	return product, nil
}

// templateKey turns an object's name into one that a template can write after a dot.
func templateKey(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), unicode.IsPunct), "_")
}
