package source

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/tree"
)

const (
	// entryCost is what a name counts for against the size limit: a tar header.
	entryCost = 512

	maxName = 4096 // as on the file system that Flux unpacks to
)

// A layout is a tree that is put together file by file. Unlike [tree.Files] it
// has empty directories, which Flux builds without complaint, and files that
// are read only when asked for. Nothing may be added once it has been listed.
type layout struct {
	limits    limit.Limits
	unpacking limit.Unpacking
	files     map[string]file
	dirs      map[string][]tree.Entry
	sorted    memo.Map[string, []tree.Entry]
}

// A file has its data at hand, or a way to read it.
type file struct {
	data []byte
	read func() ([]byte, error)

	from     *Artifact // set if it is a copy
	original string
}

func newLayout(limits limit.Limits) *layout {
	return &layout{
		limits:    limits,
		unpacking: limit.Unpacking{What: "the artifact", Limits: limits},
		files:     map[string]file{},
		dirs:      map[string][]tree.Entry{".": nil},
	}
}

func (l *layout) ReadFile(name string) ([]byte, error) {
	f, found := l.files[name]
	if !found {
		return nil, tree.NotExist(name)
	}
	if f.read != nil {
		return f.read()
	}
	if err := l.limits.CheckFile(name, int64(len(f.data))); err != nil {
		return nil, asError(err)
	}
	return f.data, nil
}

func (l *layout) ReadDir(name string) ([]tree.Entry, error) {
	entries, found := l.dirs[name]
	if !found {
		return nil, tree.NotExist(name)
	}
	return l.sorted.Get(name, func() []tree.Entry {
		slices.SortFunc(entries, byName)
		return entries
	}), nil
}

func byName(a, b tree.Entry) int { return strings.Compare(a.Name, b.Name) }

func (l *layout) isDir(name string) bool {
	_, found := l.dirs[name]
	return found
}

func (l *layout) isFile(name string) bool {
	_, found := l.files[name]
	return found
}

// put adds or replaces a file.
func (l *layout) put(name string, f file) error {
	if !l.isFile(name) {
		if err := l.enter(name, false); err != nil {
			return err
		}
	}
	l.files[name] = f
	return nil
}

func (l *layout) mkdir(name string) error {
	if l.isDir(name) {
		return nil
	}
	if err := l.enter(name, true); err != nil {
		return err
	}
	l.dirs[name] = nil
	return nil
}

// enter lists a new name in its directory.
func (l *layout) enter(name string, isDir bool) error {
	switch {
	case len(name) > maxName:
		return fmt.Errorf("the name %.60q… is longer than %d bytes", name, maxName)
	case path.IsAbs(name) || name == ".." || strings.HasPrefix(name, "../"):
		return fmt.Errorf("%q leads outside the artifact", name)
	case l.isDir(name) || l.isFile(name):
		return fmt.Errorf("%q is both a file and a directory", name)
	}
	parent := path.Dir(name)
	if err := l.mkdir(parent); err != nil {
		return err
	}
	l.dirs[parent] = append(l.dirs[parent], tree.Entry{Name: path.Base(name), IsDir: isDir})
	return l.charge(entryCost)
}

func (l *layout) charge(size int64) error { return l.unpacking.Charge(size) }

// A linkRule says what becomes of a symbolic link in an archive.
type linkRule int

const (
	skipLinks   linkRule = iota // as for an artifact
	refuseLinks                 // as for an ArtifactGenerator's Extract
)

// untar unpacks a .tgz below dir. It refuses the names and kinds of entry that
// Untar in fluxcd/pkg/tar does.
func (l *layout) untar(archive []byte, dir string, links linkRule) error {
	for entry, err := range l.unpacking.Entries(archive) {
		if err != nil {
			return err
		}
		if path.IsAbs(entry.Name) || strings.Contains(entry.Name+"/", "../") || strings.Contains(entry.Name, `\`) {
			return fmt.Errorf("the archive's entry %q could lead outside it", entry.Name)
		}
		name, mode := path.Join(dir, entry.Name), entry.FileInfo().Mode()
		switch {
		case mode.IsDir():
			err = l.mkdir(name)
		case mode.IsRegular():
			err = l.put(name, file{data: entry.Data})
		case mode&fs.ModeSymlink == 0:
			err = fmt.Errorf("the archive's entry %q is neither a file nor a directory", entry.Name)
		case links == refuseLinks:
			err = fmt.Errorf("the archive's entry %q is a symbolic link, which Flux does not extract", entry.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
