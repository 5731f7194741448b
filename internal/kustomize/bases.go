package kustomize

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/tree"
)

// The clusters of a fleet have overlays of the same bases. So a base's objects are kept as its last transformer
// leaves them, with all that kustomize asked for on the way. If a later build gets the same answers, kustomize
// is given a kustomization with one transformer in the base's place, and that adds copies of the objects.

// Bases keeps the bases that builds have made. The builds must have the same limits.
type Bases struct {
	byFile memo.Map[baseKey, *builtBase]
}

// NewBases returns a place for some tens of megabytes of bases.
func NewBases() *Bases {
	return &Bases{byFile: memo.Map[baseKey, *builtBase]{Budget: 32 << 20}}
}

// ForgetUnusedSince drops the bases that no build has had since a moment.
func (b *Bases) ForgetUnusedSince(moment time.Time) { b.byFile.ForgetUnusedSince(moment) }

type baseKey struct {
	name, text string // of its kustomization file
	rootOnly   bool
}

// A builtBase must not be modified.
type builtBase struct {
	accesses []access // that follow the reading of its kustomization file
	dirs     []string // of the layers among those
	objects  []*resource.Resource
	work     tally // what it cost, apart from loading its files
}

// An access is a question that kustomize has put to the file system, and the answer.
type access struct {
	absolute string
	isRead   bool      // or else it asks for the kind
	kind     tree.Kind // of a read: File or Missing
	data     []byte
}

// sharing is what one build notes in order to keep its bases, and to use those of others.
type sharing struct {
	accesses []access
	starts   map[*text]start // by kustomization file
	// enclosing has the directories of the layers that are loaded, and all those above them.
	enclosing map[string]bool
	lastStep  *step                 // the transformer that was configured last
	pending   map[string]*builtBase // by directory: those whose stand-in has not run yet
}

// A start is where a build was when it came to a layer.
type start struct {
	accesses int
	work     tally
}

// baseStandIn has kustomize make one transformer, whose place a [baseAdder] takes.
const baseStandIn = `{"patches": [{"patch": "shared base"}]}`

// errStandInMisread starts a build again that has read a kustomization file as something else, such as
// the input of a generator.
var errStandInMisread = errors.New("the build needs its own bases")

// isShareable reports whether a file is the kustomization of a base that does not depend on what includes it.
func (f *fileSystem) isShareable(file *text) bool {
	layer := file.layer
	return f.in.Bases != nil && !f.needs.ownSchema && !f.needs.vars && len(f.output.root.BuildMetadata) == 0 &&
		layer != nil && layer != f.output.Layers[0] && layer.Kind != types.ComponentKind && file.loads == 1 &&
		len(layer.Transformers)+len(layer.Validators) == 0 // Their steps are not the layer's last.
}

func (f *fileSystem) keyOf(kustomization *text) baseKey {
	return baseKey{kustomization.name, string(kustomization.data), f.in.RootOnly}
}

// noteLayer is called for each kustomization file that is loaded.
func (f *fileSystem) noteLayer(file *text) error {
	s := &f.sharing
	if s.pending[path.Dir(file.name)] != nil {
		return errStandInMisread
	}
	s.starts[file] = start{len(s.accesses), f.budget.worked}
	for dir := path.Dir(file.name); !s.enclosing[dir]; dir = path.Dir(dir) {
		s.enclosing[dir] = true
	}
	return nil
}

// keepBase is called after each transformer, and keeps the objects if that was the last of a base.
func (f *fileSystem) keepBase(done *step, objects resmap.ResMap) {
	if done != f.sharing.lastStep {
		return
	}
	_, _, dir := f.locate(done.Root())
	layer := f.layers[dir]
	if layer == nil || !f.isShareable(f.served[layer.File]) {
		return
	}
	file := f.served[layer.File]
	from := f.sharing.starts[file]
	base := &builtBase{
		accesses: slices.Clone(f.sharing.accesses[from.accesses:]), work: f.budget.worked.minus(from.work),
	}
	layers, memory := []*Layer{layer}, 0
	for _, one := range base.accesses {
		_, _, name := f.locate(one.absolute)
		if read := f.served[name]; one.isRead && read != nil && read.layer != nil {
			layers, base.dirs = append(layers, read.layer), append(base.dirs, path.Dir(name))
		}
		memory += len(one.absolute) + len(one.data)
	}
	if slices.ContainsFunc(layers, configuresOverlays) {
		return
	}
	nodes := map[*kyaml.Node]bool{}
	for _, r := range objects.Resources() {
		if r.IsNilOrEmpty() {
			continue
		}
		if hasRepeatedNode(r.YNode(), nodes) {
			return
		}
		base.objects = append(base.objects, r.DeepCopy())
	}
	const bytesPerNode = 170
	f.in.Bases.byFile.Put(f.keyOf(file), base, memory+len(nodes)*bytesPerNode)
}

// configuresOverlays reports whether a layer hands more than objects to what includes it.
func configuresOverlays(layer *Layer) bool { return len(layer.Configurations)+len(layer.Crds) > 0 }

// hasRepeatedNode finds a node that kustomize has put in several places, as it does with a label. An edit
// changes it in all of them, but would not in a copy.
func hasRepeatedNode(node *kyaml.Node, seen map[*kyaml.Node]bool) bool {
	if seen[node] {
		return true
	}
	seen[node] = true
	return slices.ContainsFunc(node.Content, func(child *kyaml.Node) bool { return hasRepeatedNode(child, seen) })
}

// reuseBase reports whether a kustomization file, just loaded, is that of a base which need not be built.
// The base's files are then loaded too, and its work is charged.
func (f *fileSystem) reuseBase(file *text) (bool, error) {
	if !f.isShareable(file) {
		return false, nil
	}
	base, found := f.in.Bases.byFile.Find(f.keyOf(file))
	// kustomize may take a directory above one that it is in for a cycle.
	if !found || slices.ContainsFunc(base.dirs, func(dir string) bool { return f.sharing.enclosing[dir] }) {
		return false, nil
	}
	// Up to the first answer that differs, kustomize would ask the same.
	for _, one := range base.accesses {
		if isSame, err := f.answersAlike(one); !isSame {
			return false, err
		}
	}
	for _, one := range base.accesses {
		if !one.isRead || one.kind == tree.Missing {
			f.sharing.accesses = append(f.sharing.accesses, one)
		} else if _, err := f.load(one.absolute); err != nil {
			return false, err
		}
	}
	f.sharing.pending[path.Dir(file.name)] = base
	return true, f.budget.spend(base.work)
}

func (f *fileSystem) answersAlike(earlier access) (bool, error) {
	if !earlier.isRead {
		return f.kindOf(earlier.absolute) == earlier.kind, nil
	}
	file, err := f.serve(earlier.absolute)
	if errors.Is(err, fs.ErrNotExist) {
		return earlier.kind == tree.Missing, nil
	}
	return err == nil && earlier.kind == tree.File && bytes.Equal(file.asServed(), earlier.data), err
}

// A baseAdder is the transformer of a [baseStandIn].
type baseAdder struct {
	base   *builtBase
	budget *budget
}

// adderFor returns nil unless a directory's kustomization has been replaced.
func (f *fileSystem) adderFor(absolute string) *baseAdder {
	_, _, dir := f.locate(absolute)
	base := f.sharing.pending[dir]
	if base == nil {
		return nil
	}
	delete(f.sharing.pending, dir)
	return &baseAdder{base, f.budget}
}

func (*baseAdder) Config(*resmap.PluginHelpers, []byte) error { return nil }

func (a *baseAdder) Transform(objects resmap.ResMap) error {
	copies := make([]*resource.Resource, len(a.base.objects))
	for i, r := range a.base.objects {
		copies[i] = r.DeepCopy()
	}
	addAll(objects, copies)
	for _, r := range objects.Resources() {
		a.budget.sizeOf(r)
	}
	return nil
}
