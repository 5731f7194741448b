package trace

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
)

// locate returns the place that last set a field of one of the build's objects.
func (b *build) locate(o *object.Object, q Query) place {
	if found, ok := b.obvious(o, q); ok {
		return found
	}
	final := b.whole().find(b.builtID(o))
	if final == nil {
		return place{Spec: &Query{Path: object.Path{"spec", "path"}}}
	}
	// A field that is missing belongs where the nearest one above it is.
	if len(q.Path) > 1 && !exists(final, q.Path) && !final.generated {
		found := b.locate(o, Query{Path: q.Path[:len(q.Path)-1]})
		found.Exact = false
		return found
	}
	if _, isScalar := scalarText(valueAt(final, q.Path, final.fields)); !isScalar {
		// Many edits may add to a map. It belongs to whatever made it.
		if found := b.inBase(final, q); found.Exact || !exists(final, q.Path) {
			return found
		}
	}
	if changes := b.changes(final, q.Path); len(changes) > 0 {
		return b.inEdit(changes[len(changes)-1].edit, final, q)
	}
	found := b.inBase(final, q)
	if layer := b.namespacer(final); layer != nil && slices.Equal(q.Path, object.Path{"metadata", "namespace"}) {
		return b.inLayer(layer, At("namespace"))
	}
	return found
}

func exists(m *made, at object.Path) bool {
	_, found := valueAt(m, at, m.fields)
	return found
}

func scalarText(value any, found bool) (string, bool) {
	switch value.(type) {
	case map[string]any, []any:
		return "", false
	}
	return fmt.Sprint(value), found
}

// obvious finds a field without building anything, where just one document has
// the object's name and a value that can have become the field's.
func (b *build) obvious(o *object.Object, q Query) (found place, ok bool) {
	id, guide := b.builtID(o), b.Outline(o)
	final, isScalar := scalarText(object.Get(guide, q.Path...))
	files := b.filesWith()[kindAndName{id.Kind, id.Name}]
	hasNamesake, namespace := false, ""
	for _, name := range files {
		// A patch says which object it is for, and does not set that.
		if isIdentity(q.Path) && len(files) > 1 && slices.Contains(b.unit.Result.Build.Summary.PatchFiles, name) {
			continue
		}
		for _, document := range b.file(name).named[kindAndName{id.Kind, id.Name}] {
			if b.isOfNamesake(document, id) {
				hasNamesake = true
				continue
			}
			h := b.walk(document, q.Path, guide)
			if !h.exact || !strings.Contains(h.value.Value, q.Needle) {
				continue
			}
			mayBecomeFinal := h.value.Value == final || strings.Contains(h.value.Value, "${") || id.Kind == "Secret"
			if isScalar && q.Needle == "" && !mayBecomeFinal {
				continue
			}
			if ok {
				return place{}, false
			}
			found, ok = h.place(b.file(name).lines, q), true
			found.File, namespace = name, text(document, "metadata", "namespace")
		}
	}
	// A layer may have moved what seems to be a namesake, unless this document says where the object is.
	return found, ok && (!hasNamesake || namespace == id.Namespace)
}

func isIdentity(field object.Path) bool {
	return slices.Contains([]string{"apiVersion", "kind", "metadata.name"}, field.String())
}

// isOfNamesake reports whether a document names another object of the build, in another namespace.
func (b *build) isOfNamesake(document *node, id object.ID) bool {
	namesake := id
	namesake.Namespace = text(document, "metadata", "namespace")
	return namesake != id && namesake.Namespace != "" && b.unit.Result.Object(namesake) != nil
}

// indexFiles returns the files that have a document of each kind and name.
func (b *build) indexFiles() map[kindAndName][]string {
	index := map[kindAndName][]string{}
	for _, name := range b.unit.Result.Read() {
		if !bytes.Contains(read(b.unit.Result.Files, name), []byte("kind")) {
			continue
		}
		for key := range b.file(name).named {
			index[key] = append(index[key], name)
		}
	}
	return index
}

// namespacer returns the layer that gave an object its namespace, if one did.
func (b *build) namespacer(m *made) *kustomize.Layer {
	for _, layer := range slices.Backward(b.whole().layers) {
		if layer.Namespace != "" && layer.Namespace == m.id.Namespace {
			return layer
		}
	}
	return nil
}

// inBase returns a field in the document or generator that an object began as.
func (b *build) inBase(m *made, q Query) place {
	if m.generated {
		return b.inGenerator(m, q)
	}
	origin := b.file(m.origin)
	found := b.walk(origin.origin(m.id), q.Path, m.fields).place(origin.lines, q)
	found.File = m.origin
	return found
}

// inLayer returns a field of a kustomization, which may be the Flux spec's.
func (b *build) inLayer(layer *kustomize.Layer, q Query) place {
	if from, inSpec := layer.InSpec(q.Path); inSpec {
		return place{Spec: &Query{Path: from, Line: q.Line, Needle: q.Needle}, Exact: true}
	}
	documents := b.file(layer.File).documents
	if layer.Generated || len(documents) == 0 {
		return place{Spec: &Query{Path: object.Path{"spec", "path"}}}
	}
	found := b.walk(documents[0], q.Path, nil).place(b.file(layer.File).lines, q)
	found.File = layer.File
	return found
}

func (b *build) inGenerator(m *made, q Query) place {
	whole := place{File: m.origin, Line: 1}
	for _, layer := range slices.Backward(b.whole().layers) {
		for _, generator := range layer.DataGenerators() {
			if generator.Kind != m.id.Kind || !strings.Contains(m.id.Name, generator.Name) {
				continue
			}
			if len(q.Path) > 1 && (q.Path[0] == "data" || q.Path[0] == "binaryData") {
				if found, ok := b.inGenerated(layer, generator, q); ok {
					found.Secret = m.id.Kind == "Secret"
					return found
				}
			}
			field := generator.Field.Child("name")
			if len(q.Path) > 2 && q.Path[0] == "metadata" {
				field = generator.Field.Child("options").Child(q.Path[1:]...)
			}
			if layer.File == m.origin && (whole.Column == 0 || engine.Unhashed(m.id.Name) == generator.Name) {
				whole = b.inLayer(layer, Query{Path: field, Needle: q.Needle})
				whole.Exact = whole.Exact && q.Path[0] == "metadata"
			}
		}
	}
	return whole
}

// inGenerated finds a key among a generator's inputs.
func (b *build) inGenerated(layer *kustomize.Layer, generator kustomize.DataGenerator, q Query) (place, bool) {
	key := q.Path[1]
	for i, literal := range generator.LiteralSources {
		if value, ok := strings.CutPrefix(literal, key+"="); ok {
			found := b.inLayer(layer, Query{Path: generator.Field.Child("literals").Index(i), Needle: q.Needle})
			found.Text = value
			return found, true
		}
	}
	for _, source := range generator.FileSources {
		as, file, renamed := strings.Cut(source, "=")
		if !renamed {
			as, file = path.Base(source), source
		}
		if as == key {
			data := read(b.unit.Result.Files, layer.Resolve(file))
			found := place{File: layer.Resolve(file), Line: max(q.Line, 1), Exact: true, Text: string(data)}
			if q.Needle != "" {
				found.seek(lines(data), q.Needle)
			}
			return found, true
		}
	}
	for _, file := range append(slices.Clone(generator.EnvSources), generator.EnvSource) {
		for i, line := range b.file(layer.Resolve(file)).lines {
			if value, ok := strings.CutPrefix(strings.TrimLeft(line, " \t"), key+"="); ok {
				return place{File: layer.Resolve(file), Line: i + 1, Token: value, Exact: true, Text: value}, true
			}
		}
	}
	return place{}, false
}

// patch returns an edit as a patch, if it is one.
func (e edit) patch() (patch types.Patch, textAt object.Path, ok bool) {
	switch e.field {
	case "patches":
		return e.layer.Patches[e.index], e.path().Child("patch"), true
	case "patchesJson6902":
		//nolint:staticcheck // deprecated, but still built
		return e.layer.PatchesJson6902[e.index], e.path().Child("patch"), true
	case "patchesStrategicMerge":
		entry := string(e.layer.PatchesStrategicMerge[e.index]) //nolint:staticcheck // deprecated, but still built
		if strings.Contains(entry, "\n") {
			return types.Patch{Patch: entry}, e.path(), true
		}
		return types.Patch{Path: entry}, e.path(), true
	}
	return patch, nil, false
}

// inPatch returns the place in an edit that find picks from its documents.
func (b *build) inPatch(e edit, q Query, find func(documents []*node) hit) place {
	patch, textAt, isPatch := e.patch()
	if !isPatch {
		found := b.inLayer(e.layer, Query{Path: e.path()})
		found.Exact = false
		return found
	}
	if patch.Path != "" {
		file := e.layer.Resolve(patch.Path)
		found := find(b.file(file).documents).place(b.file(file).lines, q)
		found.File = file
		found.Secret = mayPatchSecret(patch)
		found.InPatch = patch.Target != nil
		return found
	}
	inner := find(b.parseText(patch.Patch)).place(lines([]byte(patch.Patch)), q)
	found := b.inLayer(e.layer, Query{Path: textAt, Line: inner.Line, Needle: inner.Token})
	found.Exact = found.Exact && inner.Exact
	found.Text = inner.Text
	found.Secret = mayPatchSecret(patch)
	return found
}

// mayPatchSecret goes by a patch's target. One without a target names its own kind.
func mayPatchSecret(patch types.Patch) bool {
	return patch.Target != nil && secrecy.MaySelectSecret(patch.Target.Kind)
}

func (b *build) inEdit(e edit, m *made, q Query) place {
	if entry := b.inTransformer(e, m, q); entry.Exact {
		return entry
	}
	return b.inPatch(e, q, func(documents []*node) (best hit) {
		for _, document := range documents {
			h := b.walk(document, q.Path, m.fields)
			if document.Kind == yaml.SequenceNode {
				h = b.inOperations(document, q.Path, m.fields)
			}
			named := text(document, "kind") == m.id.Kind &&
				strings.Contains(m.id.Name, text(document, "metadata", "name"))
			if best.value == nil || named && (h.exact || !best.exact) {
				best = h
			}
		}
		return best
	})
}

// inTransformer finds the entry of a built-in transformer that gives a field.
func (b *build) inTransformer(e edit, m *made, q Query) place {
	last := q.Path[len(q.Path)-1]
	var fields []object.Path
	switch e.field {
	case "commonLabels", "commonAnnotations":
		fields = []object.Path{{last}}
	case "labels":
		fields = []object.Path{{"pairs", last}}
	case "replicas":
		fields = []object.Path{{"count"}}
	case "images":
		fields = []object.Path{{"newTag"}, {"digest"}, {"newName"}}
	}
	for _, field := range fields {
		found := b.inLayer(e.layer, Query{Path: e.path().Child(field...), Needle: q.Needle})
		value, _ := scalarText(valueAt(m, q.Path, m.fields))
		hasNeedle := found.Spec != nil || strings.Contains(found.Text, q.Needle)
		if found.Exact && strings.Contains(value, found.Text) && hasNeedle {
			return found
		}
	}
	return place{}
}

// inOperations finds the last operation of a JSON patch that bears on a field.
func (t *Tracer) inOperations(operations *node, at object.Path, guide any) hit {
	best := hit{value: operations}
	for _, operation := range operations.Content {
		steps := strings.Split(strings.TrimPrefix(text(operation, "path"), "/"), "/")
		shared := min(len(steps), len(at))
		if !slices.EqualFunc(steps[:shared], at[:shared], pointsTo) {
			continue
		}
		inner, _ := object.Get(guide, at[:shared]...)
		key, value := child(operation, "value")
		h := t.walk(value, at[shared:], inner)
		if h.key == nil && len(at) == shared {
			h.key = key
		}
		if value == nil || len(steps) > len(at) {
			h = hit{value: operation}
		}
		if h.exact || !best.exact {
			best = h
		}
	}
	return best
}

// pointsTo reports whether a step of a JSON pointer may mean a step of a path.
func pointsTo(written, step string) bool {
	if _, err := strconv.Atoi(step); err == nil && written == "-" {
		return true
	}
	return strings.NewReplacer("~1", "/", "~0", "~").Replace(written) == step
}
