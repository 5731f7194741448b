package trace

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/object"
)

// A Use is what a unit makes of one of the repository's files.
type Use struct {
	File, As string
	// Objects are those that the file makes, or may change.
	Objects []*object.Object
}

// Uses returns what a unit makes of the files that it has read and that wanted picks.
// Unless exact is set, it builds only once, and errs on the side of more objects.
func (t *Tracer) Uses(u *engine.Unit, wanted func(file string) bool, exact bool) []Use {
	var uses []Use
	for _, name := range u.Result.Read() {
		use := Use{File: t.InRepository(u.Result.Files, name), As: "input"}
		switch {
		case use.File == "" || !wanted(use.File):
			continue
		case u.Release != nil:
			use.As, use.Objects = "chart file", renderedFrom(u, name)
		case !u.Failed():
			use.As, use.Objects = t.build(u).madeOf(name, exact)
		}
		uses = append(uses, use)
	}
	return uses
}

// renderedFrom returns a template's objects, and for any other file of a chart all of them.
func renderedFrom(u *engine.Unit, name string) []*object.Object {
	var objects []*object.Object
	for _, o := range u.Result.Objects {
		_, template, found := strings.Cut(u.Result.Release.Chart.Templates[o.ID()], "templates/")
		if found && strings.HasSuffix(name, "templates/"+template) {
			objects = append(objects, o)
		}
	}
	if len(objects) == 0 {
		return u.Result.Objects
	}
	return objects
}

// madeOf returns the role of a file in the build, and the objects that it goes into.
func (b *build) madeOf(name string, exact bool) (role string, objects []*object.Object) {
	whole := b.whole()
	role = "input"
	var reaches []func(*made) bool
	for _, layer := range whole.layers {
		if layer.File == name {
			role, reaches = "kustomization", append(reaches, b.below(layer))
		}
		for _, ref := range layer.References() {
			if layer.Resolve(ref.Target) == name {
				var reach func(*made) bool
				role, reach = b.reachOf(layer, ref, exact)
				reaches = append(reaches, reach)
			}
		}
	}
	// These carry a value from any object to any other.
	copies := slices.ContainsFunc(whole.layers, func(l *kustomize.Layer) bool {
		return len(l.Replacements)+len(l.Vars)+len(l.Transformers)+len(l.Generators) > 0 //nolint:staticcheck // built
	})
	if len(reaches) == 0 || copies && !exact {
		return role, b.unit.Result.Objects
	}
	for _, o := range b.unit.Result.Objects {
		built := whole.find(b.builtID(o))
		if built == nil || slices.ContainsFunc(reaches, func(reach func(*made) bool) bool { return reach(built) }) {
			objects = append(objects, o)
		}
	}
	return role, objects
}

// reachOf returns the role of the file that a layer refers to, and which objects it goes into.
func (b *build) reachOf(layer *kustomize.Layer, ref kustomize.Reference, exact bool) (string, func(*made) bool) {
	field, inLayer := ref.Field[0], b.below(layer)
	switch {
	case field == "resources" || field == "bases":
		name := layer.Resolve(ref.Target)
		return "resource", func(m *made) bool { return m.origin == name }
	case strings.HasSuffix(field, "Generator"):
		generators := layer.DataGenerators()
		i := slices.IndexFunc(generators, func(g kustomize.DataGenerator) bool { return ref.Field.HasPrefix(g.Field) })
		return "generator input", func(m *made) bool {
			return m.id.Kind == generators[i].Kind && strings.Contains(m.id.Name, generators[i].Name) && inLayer(m)
		}
	case !strings.HasPrefix(field, "patches"):
		return "input", inLayer
	}
	isThisPatch := func(e edit) bool { return e.layer == layer && ref.Field.HasPrefix(e.path()) }
	n := slices.IndexFunc(b.whole().edits, isThisPatch)
	if !exact || n < 0 {
		return "patch", inLayer
	}
	return "patch", func(m *made) bool {
		before, after := b.upTo(n).counterpart(m), b.upTo(n+1).counterpart(m)
		if before == nil || after == nil {
			return inLayer(m)
		}
		return !reflect.DeepEqual(before.fields, after.fields)
	}
}

// below returns a test for the objects that pass through a layer.
func (b *build) below(top *kustomize.Layer) func(*made) bool {
	if top.Kind == types.ComponentKind { // It acts on whatever includes it.
		return func(*made) bool { return true }
	}
	origins := map[string]bool{}
	var visit func(*kustomize.Layer)
	visit = func(layer *kustomize.Layer) {
		origins[layer.File] = true
		for _, ref := range layer.References() {
			name := layer.Resolve(ref.Target)
			origins[name] = true
			for _, inner := range b.whole().layers {
				if ref.Base && path.Dir(inner.File) == name && !origins[inner.File] {
					visit(inner)
				}
			}
		}
	}
	visit(top)
	return func(m *made) bool { return origins[m.origin] || top == b.whole().Layers[0] }
}
