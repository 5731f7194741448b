package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/plainyaml"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// kustomize compares each object with every other, several times. So a large kustomization that
// does the same to each object, and whose bases only list files, is built in parts. A part also gets
// the objects that its own may refer to, which are then left out of its output. For 2,500 objects
// that takes a twentieth of the time. Whatever goes wrong, the whole build is run and has the last word.

const (
	fewestForParts = 300 // objects
	partSize       = 60
	// deepestForParts is far below the depth at which bases are refused.
	deepestForParts = 8
)

// internalAnnotation is in the names of the annotations to which kustomize gives a meaning.
const internalAnnotation = "config.k"

var errLarge = errors.New("the build is better done in parts")

// isDivisible reports whether a kustomization has only fields that treat each object on its own.
func isDivisible(k types.Kustomization) bool {
	divisible := types.Kustomization{
		TypeMeta: k.TypeMeta, MetaData: k.MetaData, Resources: k.Resources, SortOptions: k.SortOptions,
		Namespace: k.Namespace, NamePrefix: k.NamePrefix, NameSuffix: k.NameSuffix, Images: k.Images,
		Labels: k.Labels, CommonAnnotations: k.CommonAnnotations,
	}
	divisible.CommonLabels = k.CommonLabels //nolint:staticcheck // deprecated, but still built
	if slices.Equal(k.BuildMetadata, []string{types.OriginAnnotations}) {
		divisible.BuildMetadata = k.BuildMetadata
	}
	hasOwnFields := slices.ContainsFunc(k.Labels, func(label types.Label) bool { return len(label.FieldSpecs) > 0 })
	return reflect.DeepEqual(k, divisible) && !hasOwnFields
}

// onlyLists reports whether a base does nothing to its resources.
func onlyLists(layer *Layer) bool {
	k := layer.Kustomization
	listing := types.Kustomization{TypeMeta: k.TypeMeta, MetaData: k.MetaData, Resources: k.Resources}
	if layer.Err != nil || len(k.Resources) == 0 || !reflect.DeepEqual(k, listing) {
		return false
	}
	k.FixKustomization()
	return k.Kind == types.KustomizationKind && len(k.EnforceFields()) == 0
}

// checkLarge ends a build that turns out to be better done in parts.
func (f *fileSystem) checkLarge() error {
	isLarge := f.budget.spent.objects >= fewestForParts
	if !isLarge || f.needs.inOnePiece {
		return nil
	}
	f.needs.inOnePiece = true // What has been loaded so far decides.
	changesObjects := func(layer *Layer) bool { return !onlyLists(layer) }
	if isDivisible(f.output.root) && !slices.ContainsFunc(f.output.Layers[1:], changesObjects) {
		return errLarge
	}
	return nil
}

// A manifest is one document of a large build.
type manifest struct {
	file   string // as the root would name it
	text   string
	fields map[string]any
}

// A division is a build that is done in parts.
type division struct {
	in        Input
	layers    []*Layer
	root      types.Kustomization // as kustomize gets it
	files     []string
	manifests []manifest
	budget    *budget
	total     tally
	// byName has the manifests that may be referred to, and inEveryPart those that any part may need.
	byName      map[string][]int
	inEveryPart []int
}

// buildInParts takes over a build that has begun. It returns nil if that has to be run whole.
func buildInParts(in Input, begun *Output) *Output {
	root := begun.root
	d := &division{
		in: in, layers: []*Layer{begun.Layers[0]}, root: root, budget: newBudget(in, nil), byName: map[string][]int{},
	}
	if !d.read(".", root.Resources, 0) || len(d.manifests) > d.budget.mostObjects() {
		return nil
	}
	if root.Namespace != "" || root.NamePrefix != "" || root.NameSuffix != "" {
		d.indexNames()
	}
	var built []*resource.Resource
	for first := 0; first < len(d.manifests); first += partSize {
		part, ok := d.buildPart(first, min(first+partSize, len(d.manifests)))
		if !ok {
			return nil
		}
		built = append(built, part...)
	}
	if hasDuplicate(built) || !d.sort(built) {
		return nil
	}
	all := resmap.New()
	addAll(all, built)
	return &Output{Resources: all, Layers: d.layers, Files: d.files}
}

// addAll adds objects that are known to be distinct. Unlike Append, it does not compare each with all the others.
func addAll(to resmap.ResMap, objects []*resource.Resource) {
	_ = to.ApplyFilter(kio.FilterFunc(func(nodes []*kyaml.RNode) ([]*kyaml.RNode, error) { // It does not fail.
		for _, r := range objects {
			nodes = append(nodes, &r.RNode)
		}
		return nodes, nil
	}))
}

// read reports whether the resources of a directory below the root all come to files of plain
// objects, and are within the limits.
func (d *division) read(dir string, resources []string, depth int) bool {
	for _, ref := range resources {
		mayBeRemote := !isLocal(ref) || strings.ContainsAny(ref, "@:")
		if mayBeRemote || !filepath.IsLocal(ref) || path.Clean(ref) == "." {
			return false
		}
		if dir != "." {
			ref = path.Join(dir, ref)
		}
		name := d.layers[0].Resolve(ref)
		if tree.KindOf(d.in.Tree, name) == tree.Directory {
			base := d.readBase(name)
			if base == nil || depth >= deepestForParts || !d.read(ref, base.Resources, depth+1) {
				return false
			}
			continue
		}
		file := d.load(&text{name: name})
		if file == nil || !d.add(ref, strings.ReplaceAll(string(file.data), "\r\n", "\n")) {
			return false
		}
		d.files = append(d.files, name)
	}
	return true
}

// readBase returns nil unless a directory has one kustomization file, which only lists resources.
func (d *division) readBase(dir string) *Layer {
	names := slices.DeleteFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
		return tree.KindOf(d.in.Tree, path.Join(dir, name)) == tree.Missing
	})
	if len(names) != 1 || d.in.Rewrite != nil {
		return nil
	}
	layer := &Layer{File: path.Join(dir, names[0])}
	file := d.load(&text{name: layer.File, layer: layer})
	if file == nil || layer.Unmarshal(file.data) != nil || !onlyLists(layer) {
		return nil
	}
	d.layers = append(d.layers, layer)
	return layer
}

// load fills in a file, or returns nil if that cannot be read or is too much.
func (d *division) load(file *text) *text {
	var err error
	if file.data, err = d.in.Tree.ReadFile(file.name); err != nil || file.measure(d.in.Limits) != nil {
		return nil
	}
	d.total = d.total.plus(file.cost())
	if d.budget.check(d.total) != nil {
		return nil
	}
	return file
}

func (d *division) add(file, content string) bool {
	if strings.Contains(content, internalAnnotation) {
		return false
	}
	for document := range strings.SplitAfterSeq(content, "\n---\n") {
		if first, isFollowed := strings.CutSuffix(document, "\n---\n"); isFollowed {
			document = first + "\n"
		}
		value, ok := plainyaml.Read(document, plainyaml.Kubernetes)
		if ok && value == nil {
			continue
		}
		if !ok || object.String(value, "metadata", "name") == "" ||
			strings.HasSuffix(object.String(value, "kind"), "List") {
			return false
		}
		d.manifests = append(d.manifests, manifest{file, document, object.Map(value)})
	}
	return true
}

// indexNames is for a build that renames or moves objects. Only then does kustomize follow references.
func (d *division) indexNames() {
	annotations := slices.Collect(maps.Values(d.root.CommonAnnotations))
	type place struct{ apiVersion, kind, namespace string }
	seen := map[place]bool{}
	for i, m := range d.manifests {
		name := object.String(m.fields, "metadata", "name")
		d.byName[name] = append(d.byName[name], i)
		// A reference that is written as a number or a boolean is not found by its text.
		unquoted, _ := plainyaml.Read("- "+name, plainyaml.Kubernetes)
		isHardToFind := object.String(unquoted, "0") != name || slices.Contains(annotations, name)
		// A reference with a namespace is followed differently if any object began in the new namespace.
		at := place{
			object.String(m.fields, "apiVersion"), object.String(m.fields, "kind"),
			object.String(m.fields, "metadata", "namespace"),
		}
		if isHardToFind || !seen[at] && cmp.Or(at.namespace, resid.DefaultNamespace) == d.root.Namespace {
			d.inEveryPart = append(d.inEveryPart, i)
		}
		seen[at] = true
	}
}

// buildPart returns what the manifests from first up to end become.
func (d *division) buildPart(first, end int) ([]*resource.Resource, bool) {
	members := map[int]bool{}
	for _, i := range d.inEveryPart {
		members[i] = true
	}
	for i := first; i < end; i++ {
		members[i] = true
		object.Leaves(d.manifests[i].fields, func(_ object.Path, leaf any) {
			for _, other := range d.byName[object.String(leaf)] {
				members[other] = true
			}
		})
		if len(members) > fewestForParts {
			return nil, false
		}
	}
	order := slices.Sorted(maps.Keys(members))
	manifests := make([]manifest, len(order))
	for at, i := range order {
		manifests[at] = d.manifests[i]
	}
	k := d.root
	k.SortOptions = &types.SortOptions{Order: types.FIFOSortOrder}
	built := d.build(k, manifests)
	if len(built) != len(order) {
		return nil, false
	}
	start := slices.Index(order, first)
	return built[start : start+end-first], true
}

// build runs a kustomization on some manifests, with a share of the limits. It returns nil if that fails.
func (d *division) build(k types.Kustomization, manifests []manifest) []*resource.Resource {
	files := map[string][]byte{}
	k.Resources = nil
	for _, m := range manifests {
		name := path.Clean(m.file)
		if files[name] == nil {
			k.Resources = append(k.Resources, m.file)
		}
		files[name] = append(append(files[name], "---\n"...), m.text...)
	}
	files["kustomization.yaml"], _ = yaml.Marshal(k) // It was read from YAML.
	limits, parts := d.in.Limits, len(d.manifests)/partSize+1
	limits.RenderTime /= time.Duration(parts)
	limits.RenderMemory = min(limits.RenderMemory, 4*limits.RenderMemory/int64(parts))
	in := Input{Tree: tree.Files(files), Dir: ".", Limits: limits, Context: d.in.Context}
	out, err := run(in, needs{inOnePiece: true})
	if err != nil {
		return nil
	}
	return out.Resources.Resources()
}

func hasDuplicate(resources []*resource.Resource) bool {
	seen := map[resid.ResId]bool{}
	for _, r := range resources {
		id := r.CurId()
		id.Namespace = id.EffectiveNamespace()
		seen[id] = true
	}
	return len(seen) < len(resources)
}

// sort puts objects in kustomize's legacy order, if the build asks for that. kustomize itself
// orders the kinds, given one object of each.
func (d *division) sort(resources []*resource.Resource) bool {
	options := d.root.SortOptions
	if options == nil && d.in.Spec != nil {
		return true
	}
	samples, place := map[resid.Gvk]manifest{}, map[*resource.Resource]string{}
	for _, r := range resources {
		const sample = "{apiVersion: %q, kind: %q, metadata: {name: a}}\n"
		samples[r.GetGvk()] = manifest{file: "kinds.yaml", text: fmt.Sprintf(sample, r.GetApiVersion(), r.GetKind())}
		place[r] = cmp.Or(r.GetNamespace(), "~X") + "|" + r.GetName()
	}
	rank := map[resid.Gvk]int{}
	for i, sample := range d.build(types.Kustomization{SortOptions: options}, slices.Collect(maps.Values(samples))) {
		rank[sample.GetGvk()] = i
	}
	if options == nil || options.Order != types.FIFOSortOrder {
		slices.SortFunc(resources, func(a, b *resource.Resource) int {
			return cmp.Or(cmp.Compare(rank[a.GetGvk()], rank[b.GetGvk()]), strings.Compare(place[a], place[b]))
		})
	}
	return len(rank) == len(samples)
}
