package trace

import (
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/preflux/preflux/internal/near"
)

// The functions here say what to change in a kustomization.yaml. They return "" where kustomize's
// own message is all that there is to say.

// layerHint advises on a field of a kustomization.yaml. Only one of the three names is set.
func layerHint(unknown, repeated, mistyped, message string) string {
	switch {
	case unknown != "":
		if meant := near.Typo(unknown, fieldNames(reflect.TypeFor[types.Kustomization]())); meant != "" {
			return "did you mean " + meant + "?"
		}
		return "remove " + unknown + ", or indent it under the field that it belongs to"
	case repeated != "":
		return "merge the two " + repeated + " fields into one"
	case strings.Contains(message, "of type []"):
		return "write " + mistyped + ` as a list, with "- " before each item`
	case strings.Contains(message, "of type string"):
		return "write " + mistyped + " as a string, in quotes"
	case strings.Contains(message, "of type types."):
		return "write " + mistyped + " with named fields, as in patches: [{path: patch.yaml}]"
	}
	return ""
}

// fieldNames returns the names that the fields of a type have in YAML, at any depth.
func fieldNames(t reflect.Type) (names []string) {
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		return fieldNames(t.Elem())
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = slices.Concat(names, []string{name}, fieldNames(field.Type))
	}
	return names
}

// editHint advises on an entry of a field, such as patches, that cannot be applied.
func editHint(field, message string) string {
	switch {
	case strings.Contains(message, "unable to parse SM or JSON patch"):
		return "write a manifest with apiVersion, kind and metadata.name, or a list of JSON patch operations " +
			`that each begin with "- op:"`
	case strings.Contains(message, "must specify a target"):
		return "add a target with the kind and name of the object to patch"
	case field == "replacements":
		return "make source select exactly one object that has the field; for a target's field that does not exist " +
			"yet, set options.create: true"
	case strings.HasPrefix(field, "patches"):
		return "give the patch the apiVersion, kind, name and namespace that the object has in resources, or select " +
			"the object with target"
	}
	return ""
}

// fieldHint advises on the field that suspectField has found.
func fieldHint(field string) string {
	switch {
	case field == "vars":
		return "make objref name an object of this build, and fieldref a field that the object has"
	case field == "helmCharts":
		return "Flux does not run kustomize with Helm enabled: replace helmCharts with a HelmRelease"
	case strings.HasSuffix(field, "Generator"):
		return "write each literal and each line of an env file as KEY=VALUE, and use each key only once"
	}
	return ""
}
