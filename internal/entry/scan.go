package entry

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/parallel"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// A pointer is a path that some raw file names.
type pointer struct {
	kind pointerKind
	file string
	name string // of the Kustomization, with its namespace
	path string
	// generated says that the path is in an artifact with a layout of its own.
	generated bool
	// source is what a sync calls the working tree.
	source object.ID
}

// isRoot reports whether it is from a Kustomization with the name that flux bootstrap gives.
func (p pointer) isRoot() bool { return strings.HasSuffix(p.name, "/flux-system") }

type pointerKind uint8

const (
	fromKustomization pointerKind = iota
	fromSync                      // of a FluxInstance, or the values of its chart
	fromChart
)

// A scan is what the raw files below one directory suggest.
type scan struct {
	files  tree.Tree
	limits limit.Limits
	dir    string

	pointers  []pointer
	byFile    map[string][]pointer
	manifests []string // files that look as if they hold objects, or are kustomizations
	covers    memo.Map[string, *cover]
	layers    memo.Map[string, *kustomize.Layer] // by directory
	targeted  memo.Map[pointer, []string]
	reached   memo.Map[string, map[string]bool]
}

func newScan(files tree.Tree, dir string, limits limit.Limits) (*scan, error) {
	s := &scan{files: files, limits: limits, dir: dir, byFile: map[string][]pointer{}}
	var names []string
	err := tree.Walk(files, dir, func(name string, isDir bool) error {
		base, extension := path.Base(name), path.Ext(name)
		switch {
		case isDir:
			return s.enter(name)
		case base == ".preflux.yaml", base == ".sops.yaml":
		case kustomize.IsKustomizationFile(name) || extension == ".yaml" || extension == ".yml":
			names = append(names, name)
		}
		return nil
	})
	read := make([]rawFile, len(names))
	parallel.Each(len(names), func(i int) { read[i] = s.read(names[i]) })
	for i, name := range names {
		if read[i].isManifest {
			s.manifests = append(s.manifests, name)
		}
		s.pointers, s.byFile[name] = append(s.pointers, read[i].pointers...), read[i].pointers
	}
	return s, err
}

// enter returns [fs.SkipDir] for a directory in which no cluster is looked for.
func (s *scan) enter(dir string) error {
	base := path.Base(dir)
	if base == "node_modules" || base == ".github" || tree.StatusOf(s.files, dir) == tree.Submodule {
		return fs.SkipDir
	}
	if _, err := s.files.ReadDir(dir); err != nil {
		// A unit that uses the directory fails by itself, but a cluster would be lost.
		if base == "clusters" || inClusters(dir) || !errors.Is(err, fs.ErrPermission) {
			return err
		}
		return fs.SkipDir
	}
	if tree.KindOf(s.files, dir+"/Chart.yaml") == tree.File {
		return fs.SkipDir
	}
	return nil
}

// mostParsed is how much of one file is parsed to look for clusters. The API server takes no
// object that is larger. A larger file is mostly a dump that no unit reads, and one that does
// read it builds all of it.
const mostParsed = 3 << 20

// A rawFile is what one file suggests.
type rawFile struct {
	isManifest bool
	pointers   []pointer
}

// read passes over what it cannot read: the build that needs the file says why.
func (s *scan) read(name string) rawFile {
	if kustomize.IsKustomizationFile(name) {
		return rawFile{isManifest: true}
	}
	data, err := s.files.ReadFile(name)
	file := rawFile{
		isManifest: err != nil || bytes.Contains(data, []byte("apiVersion")) || bytes.IndexByte(data, 0) >= 0,
	}
	left := mostParsed
	for document := range bytes.SplitAfterSeq(data, []byte("\n---")) {
		document = bytes.TrimSuffix(document, []byte("---"))
		has := func(word string) bool { return bytes.Contains(document, []byte(word)) }
		mayBeKustomization := has("kustomize.toolkit.fluxcd.io/v")
		mayNamePath := mayBeKustomization || has(" sync:") || has("HelmRelease") && has("GitRepository")
		isCRD := has("\nkind: CustomResourceDefinition\n")
		if !mayNamePath || isCRD || len(document) > left || s.limits.CheckYAML(name, document) != nil {
			continue
		}
		left -= len(document)
		fields, err := object.DecodeYAML(document)
		p, found := pointerIn(fields)
		if err != nil && mayBeKustomization {
			p, found = pointer{name: name, path: "."}, true // Its cluster is to be found all the same.
		}
		if found {
			p.file = name
			file.pointers = append(file.pointers, p)
		}
	}
	return file
}

// pointerIn returns the path that a document names.
func pointerIn(document any) (_ pointer, found bool) {
	kind, spec := object.String(document, "kind"), object.Map(document, "spec")
	sync := object.Map(document, "instance", "sync")
	if kind == "FluxInstance" {
		sync = object.Map(spec, "sync")
	} else if sync == nil {
		sync = object.Map(spec, "values", "instance", "sync")
	}
	chart := object.String(spec, "chart", "spec", "chart")
	switch {
	case object.String(sync, "path") != "" && object.String(sync, "url") != "":
		return pointer{kind: fromSync, path: tree.Clean(object.String(sync, "path")), source: object.ID{
			Kind: cmp.Or(object.String(sync, "kind"), "GitRepository"), Namespace: "flux-system",
			Name: cmp.Or(object.String(sync, "name"), "flux-system"),
		}}, true
	case kind == "Kustomization" && object.GroupOf(object.String(document, "apiVersion")) == flux.KustomizeGroup:
		metadata := object.Map(document, "metadata")
		return pointer{
			name:      object.String(metadata, "namespace") + "/" + object.String(metadata, "name"),
			path:      tree.Clean(object.String(spec, "path")),
			generated: object.String(spec, "sourceRef", "kind") == "ExternalArtifact",
		}, true
	case kind == "HelmRelease" && strings.Contains(chart, "/"):
		return pointer{kind: fromChart, path: tree.Clean(chart)}, true
	}
	return pointer{}, false
}

// target returns the directory that a pointer most likely means, or "". Every
// repository has a top, so only a root's own definition is taken to mean ours.
func (s *scan) target(p pointer) string {
	if p.kind == fromChart || p.path == "." && p.kind != fromSync && !p.isRoot() {
		return ""
	}
	for _, top := range slices.Backward(ancestors(path.Dir(p.file))) {
		if dir := path.Join(top, p.path); tree.KindOf(s.files, dir) == tree.Directory &&
			(!p.generated || !within(p.file, dir)) {
			return dir
		}
	}
	return ""
}

var variable = regexp.MustCompile(`\$+\{[^}]*}`)

// targets is target for a path that may have variables in it: any directory that fits
// may be meant, but for those that lead to the Kustomization.
func (s *scan) targets(p pointer) []string {
	if !variable.MatchString(p.path) {
		return []string{s.target(p)}
	}
	pattern := variable.ReplaceAllString(p.path, "*")
	for _, top := range slices.Backward(ancestors(path.Dir(p.file))) {
		if dirs := Directories(s.files, path.Join(top, pattern)); len(dirs) > 0 {
			return slices.DeleteFunc(dirs, func(dir string) bool {
				return p.isRoot() || s.follow(func(p pointer) []string { return []string{s.target(p)} }, dir)[p.file]
			})
		}
	}
	return nil
}

// Directories returns those that match a glob.
func Directories(files tree.Tree, glob string) []string {
	var dirs []string
	top, _ := doublestar.SplitPattern(glob)
	steps := strings.Split(glob, "/")
	// A directory that cannot be listed has no match in it.
	_ = tree.Walk(files, top, func(name string, isDir bool) error {
		if !isDir {
			return nil
		}
		if doublestar.MatchUnvalidated(glob, name) {
			dirs = append(dirs, name)
		}
		depth := strings.Count(name, "/") + 1
		isOnTheWay := depth < len(steps) && doublestar.MatchUnvalidated(path.Join(steps[:depth]...), name)
		if !isOnTheWay && !strings.Contains(glob, "**") && !strings.Contains(glob, "{") {
			return fs.SkipDir
		}
		return nil
	})
	return dirs
}

// ancestors returns dir and the directories above it, the nearest first.
func ancestors(dir string) []string {
	all := []string{dir}
	for dir != "." {
		dir = path.Dir(dir)
		all = append(all, dir)
	}
	return all
}

func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// A cover is what building one directory would read.
type cover struct {
	names     map[string]bool // files and directories
	pointers  []pointer
	component bool
}

func (s *scan) cover(dir string) *cover {
	return s.covers.Get(dir, func() *cover { return s.findCover(dir) })
}

func (s *scan) findCover(dir string) *cover {
	c := &cover{names: map[string]bool{}}
	var visit func(name string)
	visit = func(name string) {
		kind := tree.KindOf(s.files, name)
		if c.names[name] || kind == tree.Missing {
			return
		}
		c.names[name] = true
		if kind == tree.File {
			c.pointers = append(c.pointers, s.byFile[name]...)
			return
		}
		layer := s.layers.Get(name, func() *kustomize.Layer { return s.layer(name) })
		c.component = c.component || name == dir && layer.Kind == types.ComponentKind
		for _, ref := range layer.References() {
			if !ref.IsRemote() {
				visit(layer.Resolve(ref.Target))
			}
		}
	}
	visit(dir)
	return c
}

func (s *scan) layer(dir string) *kustomize.Layer {
	layer := &kustomize.Layer{File: kustomize.FindFile(s.files, dir)}
	if layer.File == "" {
		layer.File = path.Join(dir, "kustomization.yaml")
		layer.Resources, _ = kustomize.Scan(s.files, dir)
	} else if data, err := s.files.ReadFile(layer.File); err == nil && s.limits.CheckYAML(layer.File, data) == nil {
		_ = kustomize.Unmarshal(data, &layer.Kustomization)
	}
	return layer
}

// Reach returns the files and directories that the builds of dirs would read, and
// those of the Kustomizations in them, as far as raw files show.
func Reach(files tree.Tree, dirs []string, limits limit.Limits) (map[string]bool, error) {
	s, err := newScan(files, ".", limits)
	return s.follow(s.targetsOnce, dirs...), err
}

// reach returns all that Flux would come to read, starting from dir. It must not be modified.
func (s *scan) reach(dir string) map[string]bool {
	return s.reached.Get(dir, func() map[string]bool { return s.follow(s.targetsOnce, dir) })
}

func (s *scan) targetsOnce(p pointer) []string {
	return s.targeted.Get(p, func() []string { return s.targets(p) })
}

func (s *scan) follow(targetsOf func(pointer) []string, dirs ...string) map[string]bool {
	names, built := map[string]bool{}, map[string]bool{"": true}
	for _, dir := range dirs {
		built[dir] = true
	}
	for queue := slices.Clone(dirs); len(queue) > 0; queue = queue[1:] {
		c := s.cover(queue[0])
		for name := range c.names {
			names[name] = true
		}
		for _, p := range c.pointers {
			if p.kind != fromKustomization {
				continue
			}
			for _, next := range targetsOf(p) {
				if !built[next] {
					built[next] = true
					queue = append(queue, next)
				}
			}
		}
	}
	return names
}
