package source

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/preflux/preflux/internal/tree"
)

// Compose returns the files of a GitRepository's artifact, given its checkout
// and the artifact of each entry of spec.include. It reads only the listings
// that show whether the paths in the spec exist.
func Compose(t tree.Tree, spec *sourcev1.GitRepositorySpec, includes []*Artifact) (tree.Tree, error) {
	if !spec.RecurseSubmodules {
		t = tree.WithoutSubmodules(t)
	}
	if len(spec.SparseCheckout) > 0 {
		view := sparse{whole: t}
		for _, dir := range spec.SparseCheckout {
			view.prefixes = append(view.prefixes, strings.TrimPrefix(dir, "./"))
		}
		for i, dir := range spec.SparseCheckout {
			if name := tree.Clean(dir); name != "." && tree.KindOf(view, name) == tree.Missing {
				return nil, mistake("sparseCheckout."+strconv.Itoa(i),
					"the repository has no directory %s to check out", dir).
					withHint("remove this entry, or write the path from the root of the repository")
			}
		}
		t = view
	}
	if err := checkIncludes(spec, includes); err != nil {
		return nil, err
	}
	for i, include := range spec.Include {
		included, err := includes[i].Tree()
		if err != nil {
			return nil, err
		}
		field := "include." + strconv.Itoa(i)
		m := mount{
			base: t, at: tree.Clean(include.GetToPath()), from: included, name: tree.Clean(include.GetFromPath()),
		}
		kind := tree.KindOf(included, m.name)
		if kind == tree.Missing {
			return nil, mistake(field+".fromPath", "the artifact of %s has no %s to include",
				include.GitRepositoryRef.Name, m.name).
				withHint("write the path from the root of that repository, and check that its ignore rules keep it")
		}
		m.isDir = kind == tree.Directory
		if obstacle := m.obstacle(); obstacle != "" {
			return nil, mistake(field+".toPath", "%s cannot be included as %s, because %s already exists",
				include.GitRepositoryRef.Name, m.at, obstacle).
				withHint("set toPath to a directory that the repository does not have")
		}
		t = m
	}
	return Filter(t, spec.Ignore)
}

func checkIncludes(spec *sourcev1.GitRepositorySpec, includes []*Artifact) error {
	if len(includes) != len(spec.Include) || slices.Contains(includes, nil) {
		return &Error{Err: fmt.Errorf("not all %d included repositories have an artifact", len(spec.Include))}
	}
	return nil
}

// includedFrom returns the function behind [Artifact.Origin] for a GitRepository.
func includedFrom(spec *sourcev1.GitRepositorySpec, includes []*Artifact) func(string) (*Artifact, string) {
	return func(name string) (*Artifact, string) {
		for i, include := range slices.Backward(spec.Include) {
			if rest, inside := below(tree.Clean(include.GetToPath()), name); inside {
				return includes[i], path.Join(tree.Clean(include.GetFromPath()), rest)
			}
		}
		return nil, ""
	}
}

// below returns name relative to dir, if it is dir or inside it.
func below(dir, name string) (rest string, inside bool) {
	switch dir {
	case name:
		return ".", true
	case ".":
		return name, true
	}
	return strings.CutPrefix(name, dir+"/")
}

// sparse is a sparse checkout as go-git makes it: "app" selects "apps/a.yaml" too.
type sparse struct {
	whole    tree.Tree
	prefixes []string
}

func (s sparse) has(name string, isDir bool) bool {
	return name == "." || slices.ContainsFunc(s.prefixes, func(prefix string) bool {
		return strings.HasPrefix(name, prefix) || isDir && strings.HasPrefix(prefix, name+"/")
	})
}

func (s sparse) ReadFile(name string) ([]byte, error) {
	if !s.has(name, false) {
		return nil, tree.NotExist(name)
	}
	return s.whole.ReadFile(name)
}

func (s sparse) ReadDir(name string) ([]tree.Entry, error) {
	if !s.has(name, true) {
		return nil, tree.NotExist(name)
	}
	entries, err := s.whole.ReadDir(name)
	return slices.DeleteFunc(slices.Clone(entries), func(entry tree.Entry) bool {
		return !s.has(path.Join(name, entry.Name), entry.IsDir)
	}), err
}

// mount is base with a file or directory of another tree put in at one name.
type mount struct {
	base, from tree.Tree
	at, name   string
	isDir      bool
}

// obstacle returns what would stop Flux from renaming the included files into place.
func (m mount) obstacle() string {
	if kind := tree.KindOf(m.base, m.at); kind == tree.Directory || kind == tree.File && m.isDir {
		return m.at
	}
	for dir := path.Dir(m.at); dir != "."; dir = path.Dir(dir) {
		if tree.KindOf(m.base, dir) == tree.File {
			return dir
		}
	}
	return ""
}

func (m mount) ReadFile(name string) ([]byte, error) {
	if rest, inside := below(m.at, name); inside {
		return m.from.ReadFile(path.Join(m.name, tree.Clean(rest)))
	}
	return m.base.ReadFile(name)
}

func (m mount) ReadDir(name string) ([]tree.Entry, error) {
	if rest, inside := below(m.at, name); inside {
		return m.from.ReadDir(path.Join(m.name, tree.Clean(rest)))
	}
	entries, err := m.base.ReadDir(name)
	rest, above := below(name, m.at)
	if !above {
		return entries, err
	}
	step, _, deeper := strings.Cut(rest, "/")
	entry := tree.Entry{Name: step, IsDir: deeper || m.isDir}
	if i, found := slices.BinarySearchFunc(entries, entry, byName); !found {
		entries = slices.Insert(slices.Clone(entries), i, entry)
	}
	return entries, nil
}
