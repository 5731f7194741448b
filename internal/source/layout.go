package source

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/once"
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
	limits limit.Limits
	size   int64
	files  map[string]file
	dirs   map[string][]tree.Entry
	sorted once.Map[string, []tree.Entry]
}

// A file has its data at hand, or a way to read it.
type file struct {
	data []byte
	read func() ([]byte, error)

	from     *Artifact // set if it is a copy
	original string
}

func newLayout(limits limit.Limits) *layout {
	return &layout{limits: limits, files: map[string]file{}, dirs: map[string][]tree.Entry{".": nil}}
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
		return nil, err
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

func (l *layout) charge(size int64) error {
	if size > l.limits.ArchiveSize-l.size {
		return &limit.Error{What: "the artifact unpacks to more than " + limit.Bytes(l.limits.ArchiveSize), Flag: "max-archive-size"}
	}
	l.size += size
	return nil
}

// A linkRule says what becomes of a symbolic link in an archive.
type linkRule int

const (
	skipLinks   linkRule = iota // as for an artifact
	refuseLinks                 // as for an ArtifactGenerator's Extract
)

// untar unpacks a .tgz below dir. It refuses the names and kinds of entry that
// Untar in fluxcd/pkg/tar does.
func (l *layout) untar(archive []byte, dir string, links linkRule) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return fmt.Errorf("the archive is not a .tar.gz file: %w", err)
	}
	// Headers are not all charged for, so they need a bound of their own.
	stream := &io.LimitedReader{R: unzipped, N: 4 * l.limits.ArchiveSize}
	for entries := tar.NewReader(stream); ; {
		header, err := entries.Next()
		switch {
		case stream.N == 0:
			return l.charge(l.limits.ArchiveSize + 1)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("the archive is damaged: %w", err)
		}
		if path.IsAbs(header.Name) || strings.Contains(header.Name+"/", "../") || strings.Contains(header.Name, `\`) {
			return fmt.Errorf("the archive's entry %q could lead outside it", header.Name)
		}
		if err := l.charge(max(header.Size, 0)); err != nil {
			return err
		}
		name, mode := path.Join(dir, header.Name), header.FileInfo().Mode()
		switch {
		case mode.IsDir():
			err = l.mkdir(name)
		case mode.IsRegular():
			data := make([]byte, max(header.Size, 0))
			if _, err := io.ReadFull(entries, data); err != nil {
				return fmt.Errorf("the archive is damaged: %w", err)
			}
			err = l.put(name, file{data: data})
		case mode&fs.ModeSymlink == 0:
			err = fmt.Errorf("the archive's entry %q is neither a file nor a directory", header.Name)
		case links == refuseLinks:
			err = fmt.Errorf("the archive's entry %q is a symbolic link, which Flux does not extract", header.Name)
		}
		if err != nil {
			return err
		}
	}
}
