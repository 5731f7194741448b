package kustomize

import (
	"fmt"
	"net/url"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

// A use says which fields of a kustomization name a file.
type use struct{ crds, openAPI, configuration bool }

func (f *fileSystem) noteUses(layer *Layer, k *types.Kustomization) {
	note := func(refs []string, set func(*use)) {
		for _, name := range f.resolve(layer, refs) {
			u := f.uses[name]
			set(&u)
			f.uses[name] = u
		}
	}
	note(k.Crds, func(u *use) { u.crds = true })
	note(k.Configurations, func(u *use) { u.configuration = true })
	if schema, found := k.OpenAPI["path"]; found {
		note([]string{schema}, func(u *use) { u.openAPI = true })
	}
}

// checkSchema holds the $refs of an OpenAPI file to the limits, as if they were
// aliases. kustomize follows them with no test for a cycle.
func (f *fileSystem) checkSchema(file *text) error {
	u := f.uses[file.name]
	if u.crds {
		size := sizeOfCRDs(file.data, f.in.Limits.Nesting)
		if err := f.in.Limits.CheckSize(file.name+", with each $ref followed,", size); err != nil {
			return err
		}
		if err := f.budget.work(timeOf(size)); err != nil {
			return err
		}
	}
	if u.openAPI && hasEndlessRef(file.data, f.in.Limits.Nesting) {
		what := fmt.Sprintf("a $ref in %s leads to itself, or through more than %d others", file.name,
			f.in.Limits.Nesting)
		return &limit.Error{What: what, Flag: "max-nesting"}
	}
	return nil
}

// sizeOfCRDs measures the properties that kustomize visits in a file of the crds field.
func sizeOfCRDs(data []byte, deepest int) (total limit.Size) {
	var definitions map[string]struct {
		Schema struct{ Properties map[string]map[string]any }
	}
	_ = yaml.Unmarshal(data, &definitions) // kustomize reports it.
	known := map[string]limit.Size{}
	var measure func(name string, depth int) limit.Size
	measure = func(name string, depth int) limit.Size {
		size, found := known[name]
		if found {
			return size
		}
		tooDeep := limit.Size{Depth: deepest + 1}
		if depth > deepest {
			return tooDeep
		}
		known[name] = tooDeep // if it is met inside itself
		for _, property := range definitions[name].Schema.Properties {
			size = size.Plus(limit.Size{Nodes: 1})
			if ref, err := url.Parse(object.String(property, "$ref")); err == nil && property["$ref"] != nil {
				inner := measure(ref.String(), depth+1)
				size = size.Plus(limit.Size{Nodes: inner.Nodes, Depth: inner.Depth + 1})
			}
		}
		known[name] = size
		return size
	}
	for name, definition := range definitions {
		has := func(property string) bool { return definition.Schema.Properties[property] != nil }
		if has("apiVersion") && has("kind") && has("metadata") {
			total = total.Plus(measure(name, 0))
		}
	}
	return total
}

// hasEndlessRef reports whether a schema is only a $ref to one that is only a $ref,
// and so on. A schema that has itself as a property is common, and harmless.
func hasEndlessRef(data []byte, longest int) (endless bool) {
	var document any
	_ = yaml.Unmarshal(data, &document) // kustomize reports it.
	object.Leaves(document, func(at object.Path, leaf any) {
		if endless || len(at) == 0 || at[len(at)-1] != "$ref" {
			return
		}
		ref := object.String(leaf)
		for hops := 0; ref != "" && !endless; hops++ {
			ref = object.String(document, pointerPath(ref).Child("$ref")...)
			endless = hops > longest
		}
	})
	return endless
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// pointerPath returns the path that a reference such as #/definitions/a names.
func pointerPath(ref string) (at object.Path) {
	parsed, err := url.Parse(ref)
	if err != nil {
		return nil
	}
	for _, part := range strings.Split(parsed.Fragment, "/")[1:] {
		at = append(at, pointerEscapes.Replace(part))
	}
	return at
}
