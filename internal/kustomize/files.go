package kustomize

import (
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
	alone   bool                 // whether the build holds the schema lock alone
	mounts  map[string]tree.Tree // by top directory
	served  map[string][]byte    // what was already worked out, by name
	secrets map[string]bool      // files to decrypt; true for env files
	sorted  bool                 // whether the root has sortOptions
	fault   error                // the first read that failed for a reason other than absence
	output  Output
}

func newFileSystem(in Input, alone bool) *fileSystem {
	return &fileSystem{
		in: in, alone: alone,
		mounts: map[string]tree.Tree{mountName: in.Tree}, served: map[string][]byte{}, secrets: map[string]bool{},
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

func (f *fileSystem) CleanedAbs(absolute string) (filesys.ConfirmedDir, string, error) {
	absolute = filepath.Clean(absolute)
	t, name, full := f.locate(absolute)
	if t != nil {
		switch tree.KindOf(t, name) {
		case tree.Directory:
			return filesys.ConfirmedDir(absolute), "", nil
		case tree.File:
			return filesys.ConfirmedDir(filepath.Dir(absolute)), filepath.Base(absolute), nil
		case tree.Missing:
		}
	}
	return "", "", tree.NotExist(full)
}

func (f *fileSystem) ReadFile(absolute string) ([]byte, error) {
	t, name, full := f.locate(absolute)
	if t == nil {
		return nil, tree.NotExist(full)
	}
	if data, found := f.served[full]; found {
		return data, nil
	}
	data, err := f.read(t, name)
	switch {
	case err != nil:
	case IsKustomizationFile(name):
		data, err = f.serveKustomization(full, data)
	default:
		data, err = f.serveFile(full, data)
	}
	if err != nil {
		if f.fault == nil && !errors.Is(err, fs.ErrNotExist) {
			f.fault = inFile(full, err)
		}
		return nil, err
	}
	f.served[full] = data
	return data, nil
}

func inFile(name string, err error) error {
	if _, placed := errors.AsType[*FileError](err); placed {
		return err
	}
	return &FileError{File: name, Err: err}
}

func (f *fileSystem) read(t tree.Tree, name string) ([]byte, error) {
	data, err := t.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return data, f.in.Limits.CheckYAML(name, data)
}

func (f *fileSystem) serveFile(name string, data []byte) ([]byte, error) {
	f.output.Files = append(f.output.Files, name)
	if env, secret := f.secrets[name]; secret {
		return f.in.Decrypt(name, data, env)
	}
	return f.localizePlugin(data)
}

// serveKustomization leaves a file that does not parse for kustomize to refuse:
// it may be a generator's input that merely has the name.
func (f *fileSystem) serveKustomization(name string, data []byte) ([]byte, error) {
	layer := &Layer{File: name}
	f.output.Layers = append(f.output.Layers, layer)
	if layer.Err = layer.Unmarshal(data); layer.Err != nil {
		return data, nil
	}
	k, changed, err := f.adapt(layer)
	if err != nil || !changed {
		return data, err
	}
	return yaml.Marshal(k)
}

// adapt returns the kustomization as kustomize is to see it.
func (f *fileSystem) adapt(layer *Layer) (k types.Kustomization, changed bool, err error) {
	k = layer.Kustomization
	if len(k.OpenAPI) > 0 && !f.alone {
		return k, false, errOwnSchema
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
		if changed = true; before.CheckEmpty() == nil {
			k.MetaData = &types.ObjectMeta{Name: "emptied"} // kustomize refuses a file that says nothing, and an empty list is not printed.
		}
	}
	return k, changed, nil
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
