package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/guard"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
)

// The tree is mounted below the top, so that a path which climbs out of it
// finds nothing instead of stopping at its top. Remote bases lie beside it.
const (
	mountName  = "<source>"
	mountPoint = "/" + mountName
)

// A fileSystem serves one build. kustomize calls only ReadFile and CleanedAbs.
type fileSystem struct {
	filesys.FileSystem

	in      Input
	needs   needs
	guard   *guard.Guard
	budget  *budget
	mounts  map[string]tree.Tree // by top directory
	served  map[string]*text     // what was already worked out, by name
	layers  map[string]*Layer    // by directory
	secrets map[string]bool      // files to decrypt; true for env files
	uses    map[string]use       // files that are not objects or patches
	sorted  bool                 // whether the root has sortOptions
	fault   error                // the first failure other than a file's absence; it ends the build
	output  Output

	waiting  int // transformers that are configured, and not yet charged for
	nesting  nesting
	sharing  sharing
	forecast bool // whether the whole build has been forecast

	hasLocalConfig bool // whether a file may keep an object out of the output
	hasDataAside   bool // whether the data of a ConfigMap is set aside
	mayReadData    bool // whether a layer has a step that may read such data
}

// A text is a file as kustomize gets it.
type text struct {
	name  string
	data  []byte
	lean  []byte // if set, data without the blocks that are set aside
	size  limit.Size
	exact bool   // size is measured, not estimated
	layer *Layer // if it is a kustomization
	loads int
}

func (t *text) asServed() []byte {
	if t.lean != nil {
		return t.lean
	}
	return t.data
}

func newFileSystem(in Input, needs needs, g *guard.Guard) *fileSystem {
	in.Patches = cmp.Or(in.Patches, NewPatches(in.Limits))
	return &fileSystem{
		in: in, needs: needs, guard: g,
		budget:  newBudget(in, g),
		mounts:  map[string]tree.Tree{mountName: in.Tree},
		served:  map[string]*text{},
		layers:  map[string]*Layer{},
		nesting: nesting{includes: map[*Layer]includes{}, depths: map[string]int{}},
		sharing: sharing{
			starts: map[*text]start{}, enclosing: map[string]bool{}, pending: map[string]*builtBase{},
		},
		secrets: map[string]bool{},
		uses:    map[string]use{},
		output:  Output{aside: map[string]asideBlock{}},
	}
}

// locate splits an absolute path into a tree and a name in it. The full name is
// the same for the source's own files, and begins with the mount for others.
func (f *fileSystem) locate(absolute string) (t tree.Tree, name, full string) {
	mount, name, _ := strings.Cut(tree.Clean(filepath.ToSlash(absolute)), "/")
	name = tree.Clean(name)
	if mount == mountName {
		return f.in.Tree, name, name
	}
	return f.mounts[mount], name, path.Join(mount, name)
}

// resolve returns the full names of what a layer refers to, once that is local.
func (f *fileSystem) resolve(layer *Layer, refs []string) (names []string) {
	dir := path.Dir(layer.File)
	if mount, _, _ := strings.Cut(dir, "/"); f.mounts[mount] == nil {
		dir = path.Join(mountName, dir)
	}
	for _, ref := range refs {
		if !filepath.IsAbs(ref) {
			ref = path.Join("/", dir, ref)
		}
		_, _, name := f.locate(ref)
		names = append(names, name)
	}
	return names
}

func (f *fileSystem) kindOf(absolute string) tree.Kind {
	t, name, _ := f.locate(absolute)
	if t == nil {
		return tree.Missing
	}
	return tree.KindOf(t, name)
}

func (f *fileSystem) CleanedAbs(absolute string) (filesys.ConfirmedDir, string, error) {
	absolute = filepath.Clean(absolute)
	kind := f.kindOf(absolute)
	f.sharing.accesses = append(f.sharing.accesses, access{absolute: absolute, kind: kind})
	switch kind {
	case tree.Directory:
		return filesys.ConfirmedDir(absolute), "", nil
	case tree.File:
		return filesys.ConfirmedDir(filepath.Dir(absolute)), filepath.Base(absolute), nil
	case tree.Missing:
	}
	_, _, full := f.locate(absolute)
	return "", "", tree.NotExist(full)
}

func (f *fileSystem) ReadFile(absolute string) ([]byte, error) {
	file, err := f.load(absolute)
	if errors.Is(err, fs.ErrNotExist) && f.fault == nil {
		f.sharing.accesses = append(f.sharing.accesses, access{absolute: absolute, isRead: true, kind: tree.Missing})
		return nil, err
	}
	if err != nil {
		return nil, f.fail(err)
	}
	if isReused, err := f.reuseBase(file); isReused || err != nil {
		return []byte(baseStandIn), f.fail(err)
	}
	return file.asServed(), nil
}

// load returns a file, and charges the budget for it.
func (f *fileSystem) load(absolute string) (*text, error) {
	if err := f.fail(f.guard.Check()); err != nil {
		return nil, err
	}
	file, err := f.serve(absolute)
	if err != nil {
		return nil, err
	}
	if err := f.checkSchema(file); err != nil {
		return nil, inFile(file.name, err)
	}
	// Only by loading a layer twice can a few files make a vast build.
	if file.layer != nil && file.loads > 0 && !f.forecast {
		f.forecast = true
		err = f.checkForecast()
	}
	if err == nil {
		err = f.budget.load(file)
	}
	if err == nil {
		err = f.checkNesting(file)
	}
	if err == nil {
		err = f.checkLarge()
	}
	f.sharing.accesses = append(f.sharing.accesses, access{absolute, true, tree.File, file.asServed()})
	if file.layer != nil && err == nil {
		err = f.noteLayer(file)
	}
	return file, err
}

// fail notes an error, unless it is nil, and returns the build's first.
func (f *fileSystem) fail(err error) error {
	if f.fault == nil {
		f.fault = err
	}
	return f.fault
}

func inFile(name string, err error) error {
	if isPlaced(err) {
		return err
	}
	return &FileError{File: name, Err: err}
}

func isPlaced(err error) bool {
	return errors.As(err, new(*FileError)) || errors.As(err, new(*SpecError))
}

// serve returns a file as kustomize is to get it. An error other than its absence names the file.
func (f *fileSystem) serve(absolute string) (*text, error) {
	t, name, full := f.locate(absolute)
	if t == nil {
		return nil, tree.NotExist(full)
	}
	if file, found := f.served[full]; found {
		return file, nil
	}
	file, err := f.prepare(t, name, full)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		err = inFile(full, err)
	}
	return file, err
}

func (f *fileSystem) prepare(t tree.Tree, name, full string) (*text, error) {
	data, err := t.ReadFile(name)
	if err != nil {
		return nil, err
	}
	file := &text{name: full, data: data}
	f.hasLocalConfig = f.hasLocalConfig || bytes.Contains(data, []byte(localConfig))
	file.size, err = f.in.Limits.EstimateYAML(name, data)
	if err != nil {
		return nil, err
	}
	if IsKustomizationFile(name) {
		err = f.serveKustomization(file)
	} else {
		err = f.serveFile(file)
	}
	if err != nil {
		return nil, err
	}
	f.served[full] = file
	return file, nil
}

func (f *fileSystem) serveFile(file *text) (err error) {
	f.output.Files = append(f.output.Files, file.name)
	if env, isSecret := f.secrets[file.name]; isSecret {
		if err := f.decrypt(file, env); err != nil {
			return err
		}
	}
	file.data, err = f.localizePlugin(file.data)
	if err == nil && f.in.BlocksAside {
		file.lean = f.setBlocksAside(file)
	}
	return err
}

func (f *fileSystem) decrypt(file *text, env bool) (err error) {
	stored := file.data
	// A key service may take its time.
	stop := f.guard.Wait(func() { file.data, err = f.in.Decrypt(file.name, stored, env) })
	if stop != nil || err != nil || bytes.Equal(file.data, stored) {
		return cmp.Or(stop, err)
	}
	file.size, err = f.in.Limits.EstimateYAML(file.name, file.data)
	return err
}

// serveKustomization leaves a file that does not parse for kustomize to refuse:
// it may be a generator's input that merely has the name.
func (f *fileSystem) serveKustomization(file *text) error {
	file.layer = &Layer{File: file.name}
	f.addLayer(file.layer)
	file.layer.Err = file.layer.Unmarshal(file.data)
	if file.layer.Err != nil {
		return nil
	}
	k, changed, err := f.adapt(file.layer)
	if err == nil && changed {
		file.data, err = yaml.Marshal(k)
	}
	return err
}

func (f *fileSystem) addLayer(layer *Layer) {
	f.output.Layers = append(f.output.Layers, layer)
	f.layers[path.Dir(layer.File)] = layer
}

// adapt returns the kustomization as kustomize is to see it.
func (f *fileSystem) adapt(layer *Layer) (k types.Kustomization, changed bool, err error) {
	k = layer.Kustomization
	if len(k.OpenAPI) > 0 && !f.needs.ownSchema {
		return k, false, errOwnSchema
	}
	if len(k.Vars) > 0 && !f.needs.vars { //nolint:staticcheck // deprecated, but still built
		return k, false, errVars
	}
	// kustomize tries each of these as YAML before it takes it as a path.
	for _, inline := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		size, err := f.in.Limits.EstimateYAML("a plugin's configuration in "+layer.File, []byte(inline))
		if err == nil {
			err = f.budget.parse(size)
		}
		if err != nil {
			return k, false, inFile(layer.File, err)
		}
	}
	if f.in.Decrypt != nil {
		for _, ref := range layer.References() {
			if ref.Secret {
				f.secrets[layer.Resolve(ref.Target)] = ref.Env
			}
		}
	}
	if changed, err = f.localize(layer, &k); err != nil {
		return k, false, err
	}
	if f.in.Rewrite != nil {
		before := k
		f.in.Rewrite(layer.File, &k)
		changed = true
		if before.CheckEmpty() == nil {
			// kustomize refuses a file that says nothing, and an empty list is not printed.
			k.MetaData = &types.ObjectMeta{Name: "emptied"}
		}
	}
	f.noteUses(layer, &k)
	f.noteIncludes(layer, &k)
	if f.needs.vars && layer == f.output.Layers[0] && k.CheckEmpty() == nil {
		k.Validators = append(slices.Clip(k.Validators), varsCheck)
		changed = true
	}
	if layer == f.output.Layers[0] {
		f.output.root = k
	}
	return k, changed, f.noteSteps(k)
}

// IsKustomizationFile reports whether a file has one of kustomize's own names.
func IsKustomizationFile(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
}

// FindFile returns the kustomization file of a directory, or "".
func FindFile(t tree.Tree, dir string) string {
	for _, base := range konfig.RecognizedKustomizationFileNames() {
		if name := path.Join(dir, base); tree.KindOf(t, name) == tree.File {
			return name
		}
	}
	return ""
}
