package gitrev

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/tree"
)

// Tree returns the files of a commit as Git stores them, which is how Flux gets
// them. Submodules are read when they are first asked for.
func (r *Repository) Tree(commit string) (tree.Tree, error) {
	return r.trees.Do(commit, func() (tree.Tree, error) {
		listing, err := run(r.command(r.ctx, "ls-tree", "-r", "-z", "--full-tree", "--end-of-options", commit))
		if err != nil {
			return nil, fmt.Errorf("commit %s: %w", commit, err)
		}
		entries := map[string]entry{}
		for line := range strings.SplitSeq(string(listing), "\x00") {
			head, name, _ := strings.Cut(line, "\t")
			if fields := strings.Fields(head); len(fields) == 3 {
				entries[name] = entry{kind: kindOfMode(fields[0]), id: fields[2]}
			}
		}
		return r.newSnapshot(entries, r.readStored), nil
	})
}

// An entry is a name in a commit or in the index.
type entry struct {
	kind entryKind
	id   string // of the blob, or of a submodule's commit; "" if Git does not track it
	// onDisk says that git add would take the content from the working tree.
	onDisk bool
	info   fs.FileInfo // of a regular file on disk
}

type entryKind uint8

const (
	regular entryKind = iota
	link
	submodule
	unreadable // a directory
)

func kindOfMode(mode string) entryKind {
	switch mode {
	case "120000":
		return link
	case "160000":
		return submodule
	}
	return regular
}

// A snapshot is a commit, or one that git add -A would lead to. A directory
// exists only by what is in it.
type snapshot struct {
	repository *Repository
	entries    map[string]entry
	dirs       map[string][]tree.Entry
	// hasBoundary says that some entry is a submodule, or cannot be read.
	hasBoundary bool
	read        func(name string, e entry) ([]byte, error)
	contents    memo.Map[string, []byte]
	submodules  memo.Map[string, tree.Tree]
}

func (r *Repository) newSnapshot(entries map[string]entry, read func(string, entry) ([]byte, error)) *snapshot {
	s := &snapshot{repository: r, entries: entries, dirs: map[string][]tree.Entry{".": nil}, read: read}
	for name, e := range entries {
		if !isCheckedOut(name) {
			delete(entries, name)
			continue
		}
		switch dir := path.Dir(name); e.kind {
		case regular:
			s.addDir(dir)
			s.dirs[dir] = append(s.dirs[dir], tree.Entry{Name: path.Base(name)})
		case link:
			s.addDir(dir)
		case submodule, unreadable:
			s.addDir(name)
			s.hasBoundary = true
		}
	}
	for _, listing := range s.dirs {
		slices.SortFunc(listing, func(a, b tree.Entry) int { return strings.Compare(a.Name, b.Name) })
	}
	return s
}

// isCheckedOut is false for the names that Git stores, but refuses to check out.
func isCheckedOut(name string) bool {
	return filepath.IsLocal(name) && path.Clean(name) == name && name != "." &&
		!strings.Contains("/"+name+"/", "/.git/")
}

func (s *snapshot) addDir(name string) {
	if _, known := s.dirs[name]; known {
		return
	}
	s.dirs[name] = nil
	parent := path.Dir(name)
	s.addDir(parent)
	s.dirs[parent] = append(s.dirs[parent], tree.Entry{Name: path.Base(name), IsDir: true})
}

// boundary returns the submodule or unreadable directory that is or holds name, or "".
func (s *snapshot) boundary(name string) string {
	for ; s.hasBoundary && name != "." && name != "/"; name = path.Dir(name) {
		if kind := s.entries[name].kind; kind == submodule || kind == unreadable {
			return name
		}
	}
	return ""
}

// beyond returns the files past a boundary.
func (s *snapshot) beyond(dir string) (tree.Tree, error) {
	if s.entries[dir].kind == unreadable {
		return nil, tree.NotPermitted(dir)
	}
	return s.submodules.Do(dir, func() (tree.Tree, error) { return s.openSubmodule(dir) })
}

func (s *snapshot) ReadDir(name string) ([]tree.Entry, error) {
	if dir := s.boundary(name); dir != "" {
		files, err := s.beyond(dir)
		if err != nil {
			return nil, err
		}
		return files.ReadDir(tree.Clean(name[len(dir):]))
	}
	if listing, found := s.dirs[name]; found {
		return listing, nil
	}
	return nil, tree.NotExist(name)
}

func (s *snapshot) ReadFile(name string) ([]byte, error) {
	if e, found := s.entries[name]; found && e.kind == regular {
		return s.contents.Do(name, func() ([]byte, error) { return s.read(name, e) })
	}
	dir := s.boundary(path.Dir(name))
	if dir == "" {
		return nil, tree.NotExist(name)
	}
	files, err := s.beyond(dir)
	if err != nil {
		return nil, err
	}
	return files.ReadFile(tree.Clean(name[len(dir):]))
}

func (s *snapshot) Status(name string) tree.Status {
	if e, found := s.entries[name]; found {
		switch {
		case e.kind == submodule:
			return tree.Submodule
		case e.kind == link:
			return tree.Link
		case e.kind == regular && e.id == "":
			return tree.Untracked
		}
		return tree.Ordinary
	}
	dir := s.boundary(name)
	if dir == "" {
		return tree.Ordinary
	}
	files, err := s.beyond(dir)
	if err != nil {
		return tree.Ordinary
	}
	return tree.StatusOf(files, tree.Clean(name[len(dir):]))
}

// readStored returns a blob. Nearly every file is the same on both sides of a
// diff, and the working tree has then read it already.
func (r *Repository) readStored(name string, e entry) ([]byte, error) {
	if r.work != nil {
		if data, same := r.work.holds(name, e.id); same {
			return data, nil
		}
	}
	return r.blob(name, e.id)
}
