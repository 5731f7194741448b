package tree

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/memo"
)

// Dir returns the files below a directory on disk. Each is read at most once,
// so a run sees one version of it.
func Dir(root string, limits limit.Limits) Tree { return &disk{root: root, limits: limits} }

// Linked is like [Dir], but follows symbolic links that stay below the root, as
// the kustomize command does.
func Linked(root string, limits limit.Limits) Tree {
	return &disk{root: root, limits: limits, linked: true}
}

type disk struct {
	linked   bool
	root     string
	limits   limit.Limits
	files    memo.Map[string, []byte]
	listings memo.Map[string, []Entry]
}

func (d *disk) ReadFile(name string) ([]byte, error) {
	return d.files.Do(name, func() ([]byte, error) {
		if KindOf(d, name) != File {
			return nil, d.whyNot(name)
		}
		onDisk := filepath.Join(d.root, filepath.FromSlash(name))
		info, err := os.Stat(onDisk)
		if err != nil {
			return nil, err
		}
		if err := d.limits.CheckFile(name, info.Size()); err != nil {
			return nil, err
		}
		return os.ReadFile(onDisk)
	})
}

func (d *disk) ReadDir(name string) ([]Entry, error) {
	return d.listings.Do(name, func() ([]Entry, error) {
		if KindOf(d, name) != Directory {
			return nil, d.whyNot(name)
		}
		found, err := os.ReadDir(filepath.Join(d.root, filepath.FromSlash(name)))
		entries := make([]Entry, 0, len(found))
		for _, entry := range found {
			if d.linked && entry.Type() == fs.ModeSymlink {
				entry = d.follow(path.Join(name, entry.Name()), entry)
			}
			if entry.Name() != ".git" && (entry.IsDir() || entry.Type().IsRegular()) {
				entries = append(entries, Entry{Name: entry.Name(), IsDir: entry.IsDir()})
			}
		}
		return entries, err
	})
}

// whyNot returns the error for a name that is not listed. Below a directory that
// cannot be read, it is not known to be missing.
func (d *disk) whyNot(name string) error {
	if name != "." && fs.ValidPath(name) {
		if _, err := d.ReadDir(path.Dir(name)); errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return NotExist(name)
}

func (d *disk) Status(name string) Status {
	if !fs.ValidPath(name) || KindOf(d, name) != Missing || KindOf(d, path.Dir(name)) != Directory {
		return Ordinary
	}
	info, err := os.Lstat(filepath.Join(d.root, filepath.FromSlash(name)))
	if err == nil && info.Mode().Type() == fs.ModeSymlink {
		return Link
	}
	return Ordinary
}

// follow returns what a link leads to, or the link if that is nothing below the root.
func (d *disk) follow(name string, link fs.DirEntry) fs.DirEntry {
	root, err := os.OpenRoot(d.root)
	if err != nil {
		return link
	}
	defer root.Close()
	info, err := root.Stat(filepath.FromSlash(name))
	if err != nil {
		return link
	}
	return renamed{fs.FileInfoToDirEntry(info), link.Name()}
}

type renamed struct {
	fs.DirEntry
	name string
}

func (r renamed) Name() string { return r.name }
