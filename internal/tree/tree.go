// Package tree gives read-only views of files: a directory, an unpacked
// archive, a commit.
//
// A [Tree] holds regular files and directories only. Symbolic links do not
// exist in it, as they do not in a Flux artifact, so no name leads outside it.
// A Tree never changes once read, and is safe for concurrent use.
package tree

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// A Tree is a set of files. Names are clean, slash-separated and relative, as
// in io/fs; the top is ".". A missing name gives [fs.ErrNotExist]. Callers
// must not modify what they get.
type Tree interface {
	ReadFile(name string) ([]byte, error)
	// ReadDir returns the entries of a directory, sorted by name.
	ReadDir(name string) ([]Entry, error)
}

// An Entry is a file or directory in a listing.
type Entry struct {
	Name  string
	IsDir bool
}

// A Kind says what a name is.
type Kind uint8

// The kinds of name.
const (
	Missing Kind = iota
	File
	Directory
)

// KindOf says what name is in t. It goes by the parent's listing, so that case
// matters on every file system, as it does to Flux.
// A tree that has a Kind method answers for itself.
func KindOf(t Tree, name string) Kind {
	if direct, ok := t.(interface{ Kind(name string) Kind }); ok {
		return direct.Kind(name)
	}
	if name == "." {
		return Directory
	}
	if !fs.ValidPath(name) {
		return Missing
	}
	entries, _ := t.ReadDir(path.Dir(name))
	i, found := slices.BinarySearchFunc(entries, path.Base(name), func(e Entry, name string) int {
		return strings.Compare(e.Name, name)
	})
	switch {
	case !found:
		return Missing
	case entries[i].IsDir:
		return Directory
	}
	return File
}

// Clean turns a path from a manifest into a name. Like Flux, it stops ".." at
// the top.
func Clean(name string) string {
	name = path.Clean("/" + name)[1:]
	if name == "" {
		return "."
	}
	return name
}

// Walk calls visit for everything below dir, in lexical order. A visit may
// return [fs.SkipDir] for a directory.
func Walk(t Tree, dir string, visit func(name string, isDir bool) error) error {
	entries, err := t.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		err := visit(name, entry.IsDir)
		if err == nil && entry.IsDir {
			err = Walk(t, name, visit)
		}
		if err != nil && err != fs.SkipDir { //nolint:errorlint // SkipDir is a signal, never wrapped
			return err
		}
	}
	return nil
}

// Sub returns the tree below dir.
func Sub(t Tree, dir string) Tree {
	if dir == "." {
		return t
	}
	return subtree{t, dir}
}

type subtree struct {
	whole Tree
	dir   string
}

func (s subtree) ReadFile(name string) ([]byte, error) {
	return s.whole.ReadFile(path.Join(s.dir, Clean(name)))
}

func (s subtree) ReadDir(name string) ([]Entry, error) {
	return s.whole.ReadDir(path.Join(s.dir, Clean(name)))
}

func (s subtree) Status(name string) Status { return StatusOf(s.whole, path.Join(s.dir, Clean(name))) }

// NotPermitted returns the error that a [Tree] gives for a name that it may not read.
func NotPermitted(name string) error {
	return &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
}

// NotExist returns the error that a [Tree] gives for a missing name.
func NotExist(name string) error {
	return &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}
