package trace

import (
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// A build is a Kustomization's kustomize build, which can be run again with only
// the first so many of its edits.
type build struct {
	*Tracer
	unit      *engine.Unit
	whole     func() *outcome
	filesWith func() map[kindAndName][]string
	partial   memo.Map[int, *outcome]
}

// An outcome is one run of a build.
type outcome struct {
	*kustomize.Output
	err     error
	objects []made
	index   map[object.ID]int
	// In a whole run only: the layers and edits in the order that they act.
	layers []*kustomize.Layer
	edits  []edit
}

// made is a built object, and the file that it began in.
type made struct {
	id        object.ID
	fields    map[string]any
	origin    string
	generated bool
}

// An edit is an entry of a kustomization that changes objects. Those that rename
// objects are not among them, since objects are told apart by name.
type edit struct {
	layer *kustomize.Layer
	field string
	index int // -1 for a map, which acts as one
}

func (e edit) path() object.Path {
	if e.index < 0 {
		return object.Path{e.field}
	}
	return object.Path{e.field}.Index(e.index)
}

// An editField is a kustomization's key for some edits, and the Go field that has them.
type editField struct{ key, field string }

// editFields are in the order that kustomize applies them.
var editFields = []editField{
	{"patchesStrategicMerge", "PatchesStrategicMerge"},
	{"patches", "Patches"},
	{"labels", "Labels"},
	{"commonLabels", "CommonLabels"},
	{"commonAnnotations", "CommonAnnotations"},
	{"patchesJson6902", "PatchesJson6902"},
	{"replicas", "Replicas"},
	{"images", "Images"},
	{"replacements", "Replacements"},
	{"transformers", "Transformers"},
}

// removeFrom takes an edit out of its kustomization, with the entries that follow it.
func (e edit) removeFrom(k *types.Kustomization) {
	i := slices.IndexFunc(editFields, func(f editField) bool { return f.key == e.field })
	entries := reflect.ValueOf(k).Elem().FieldByName(editFields[i].field)
	if e.index < 0 {
		entries.SetZero()
	} else {
		entries.SetLen(min(e.index, entries.Len()))
	}
}

func (t *Tracer) build(u *engine.Unit) *build {
	return t.builds.Get(u, func() *build {
		b := &build{Tracer: t, unit: u}
		b.filesWith = sync.OnceValue(b.indexFiles)
		b.whole = sync.OnceValue(func() *outcome {
			whole := b.run(nil)
			if len(whole.Layers) > 0 {
				whole.order(whole.Layers[0], map[*kustomize.Layer]bool{})
			}
			return whole
		})
		return b
	})
}

func (o *outcome) order(layer *kustomize.Layer, seen map[*kustomize.Layer]bool) {
	seen[layer] = true
	for _, ref := range layer.References() {
		i := slices.IndexFunc(o.Layers, func(l *kustomize.Layer) bool {
			return path.Dir(l.File) == layer.Resolve(ref.Target)
		})
		if ref.Base && i >= 0 && !seen[o.Layers[i]] {
			o.order(o.Layers[i], seen)
		}
	}
	o.layers = append(o.layers, layer)
	for _, f := range editFields {
		entries := reflect.ValueOf(layer.Kustomization).FieldByName(f.field)
		if entries.Kind() == reflect.Map && entries.Len() > 0 {
			o.edits = append(o.edits, edit{layer, f.key, -1})
		} else if entries.Kind() == reflect.Slice {
			for i := range entries.Len() {
				o.edits = append(o.edits, edit{layer, f.key, i})
			}
		}
	}
}

// upTo returns the build with only its first n edits.
func (b *build) upTo(n int) *outcome {
	edits := b.whole().edits
	if n >= len(edits) {
		return b.whole()
	}
	return b.partial.Get(n, func() *outcome { return b.run(edits[n:]) })
}

const originAnnotation = "config.kubernetes.io/origin"

func (b *build) run(without []edit) *outcome {
	root := tree.Clean(b.unit.Kustomization.Spec.Path)
	out, err := b.unit.Rebuild(func(file string, k *types.Kustomization) {
		if path.Dir(file) == root {
			k.BuildMetadata = []string{types.OriginAnnotations}
		}
		if len(without) > 0 {
			k.Vars = nil //nolint:staticcheck // What a var reads may come from an edit.
		}
		for _, e := range slices.Backward(without) {
			if e.layer.File == file {
				e.removeFrom(k)
			}
		}
	})
	result := &outcome{Output: out, err: err, index: map[object.ID]int{}}
	if err != nil {
		return result
	}
	for _, resource := range out.Resources.Resources() {
		m := made{
			id: object.ID{
				Group: object.GroupOf(resource.GetApiVersion()), Kind: resource.GetKind(),
				Namespace: resource.GetNamespace(), Name: resource.GetName(),
			},
		}
		if origin, _ := resource.GetOrigin(); origin != nil {
			m.generated = origin.ConfiguredIn != ""
			m.origin = path.Join(root, origin.Path+origin.ConfiguredIn)
		}
		m.fields, result.err = out.Fields(resource)
		if result.err != nil {
			break
		}
		annotations := object.Map(m.fields, "metadata", "annotations")
		delete(annotations, originAnnotation)
		if len(annotations) == 0 {
			delete(object.Map(m.fields, "metadata"), "annotations")
		}
		result.index[m.id] = len(result.objects)
		result.objects = append(result.objects, m)
	}
	out.Resources = nil
	return result
}

// builtID returns the identity that an object had before substitution.
func (b *build) builtID(o *object.Object) object.ID {
	if id, renamed := b.unit.Result.Build.BuiltAs[o.ID()]; renamed {
		return id
	}
	return o.ID()
}

func (o *outcome) find(id object.ID) *made {
	if i, found := o.index[id]; found {
		return &o.objects[i]
	}
	return nil
}

// counterpart finds an object of another run. An edit may change its hash, or
// even its name.
func (o *outcome) counterpart(other *made) *made {
	if same := o.find(other.id); same != nil {
		return same
	}
	var best *made
	for i, m := range o.objects {
		if m.id.Kind != other.id.Kind || m.origin != other.origin {
			continue
		}
		if best == nil || engine.Unhashed(m.id.Name) == engine.Unhashed(other.id.Name) {
			best = &o.objects[i]
		}
	}
	return best
}

// A change is an edit that altered a field, and the value that it left.
type change struct {
	edit
	value any
	found bool
}

// valueAt follows a path of the final object through an earlier form of it. guide is
// the final object.
func valueAt(m *made, at object.Path, guide any) (value any, found bool) {
	if m == nil {
		return nil, false
	}
	value = m.fields
	for i, step := range at {
		guide, _ = object.Get(guide, step)
		if i == 0 && step == "data" && isInStringData(m.fields, at) {
			step = "stringData"
		}
		if items, isList := value.([]any); isList {
			readsBeyondName := len(at) > i+1 && at[i+1] != "name"
			value, found = earlierItem(items, step, object.String(guide, "name"), readsBeyondName)
		} else {
			value, found = object.Get(value, step)
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}

// isInStringData reports whether a key of a Secret's data is written in stringData.
func isInStringData(fields map[string]any, at object.Path) bool {
	_, found := object.Get(fields, "stringData", at[min(1, len(at)-1)])
	return found
}

// earlierItem finds the item of a list that ends up with a name, at an index. It may
// have been elsewhere. If strict, an item at that index has to have a likely name.
func earlierItem(items []any, index, name string, strict bool) (item any, found bool) {
	item, found = object.Get(items, index)
	earlierName := object.String(item, "name")
	if name == "" || earlierName == name {
		return item, found
	}
	for _, other := range items {
		if object.String(other, "name") == name {
			return other, true
		}
	}
	return item, found && (!strict || mayBecome(earlierName, name))
}

// mayBecome reports whether affixes or substitution can make one name of another.
func mayBecome(written, final string) bool {
	return strings.Contains(written, "$") || strings.Contains(final, written)
}

// changes returns the edits that altered a field, in order. It halves the list
// of edits wherever the field differs between the two ends.
func (b *build) changes(final *made, at object.Path) (all []change) {
	edits := b.whole().edits
	after := func(n int) change {
		var c change
		c.value, c.found = valueAt(b.upTo(n).counterpart(final), at, final.fields)
		return c
	}
	var between func(from, to int)
	between = func(from, to int) {
		switch last := after(to); {
		case from == to || reflect.DeepEqual(after(from), last):
		case from+1 == to:
			last.edit = edits[from]
			all = append(all, last)
		default:
			between(from, (from+to)/2)
			between((from+to)/2, to)
		}
	}
	between(0, len(edits))
	return all
}
