package gitrev

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // Git's object ids
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/tree"
)

// A workTree is what git add -A would commit.
type workTree struct {
	repository *Repository
	disk       tree.Tree
	snapshot   func() (*snapshot, error)
	settings   func() (map[string]string, error)
	attributes func() (map[string]attributes, error)
	files      *memo.Map[string, workFile]
	statuses   memo.Map[string, tree.Status]

	opened  time.Time
	earlier *memo.Map[string, workFile] // the files of the last time, or nil
}

// A workFile is a file that was read from the disk.
type workFile struct {
	data []byte
	// indexed says that data is the blob in the index, so that no more need be
	// asked of Git.
	indexed bool
	// from is the entry as it was listed, and isSettled says that any later edit shows in that.
	from      entry
	isSettled bool
}

func newWorkTree(r *Repository) *workTree {
	w := &workTree{
		repository: r, disk: tree.Dir(r.root, r.limits), files: &memo.Map[string, workFile]{}, opened: time.Now(),
	}
	w.snapshot = sync.OnceValues(w.list)
	w.settings = sync.OnceValues(w.readSettings)
	w.attributes = sync.OnceValues(w.readAttributes)
	go w.snapshot() //nolint:errcheck // The first read waits for it, and gets the error.
	return w
}

func (w *workTree) ReadFile(name string) ([]byte, error) {
	s, err := w.snapshot()
	if err != nil {
		return nil, err
	}
	return s.ReadFile(name)
}

func (w *workTree) ReadDir(name string) ([]tree.Entry, error) {
	s, err := w.snapshot()
	if err != nil {
		return nil, err
	}
	return s.ReadDir(name)
}

func (w *workTree) OnDisk() tree.Tree { return w.disk }

func (w *workTree) Status(name string) tree.Status {
	s, err := w.snapshot()
	if err != nil {
		return tree.Ordinary
	}
	_, isEntry := s.entries[name]
	_, isDir := s.dirs[name]
	if isEntry || isDir || s.boundary(name) != "" {
		return s.Status(name)
	}
	return w.statuses.Get(name, func() tree.Status {
		switch kind := tree.KindOf(w.disk, name); {
		case kind == tree.Missing:
			return tree.StatusOf(w.disk, name)
		case kind == tree.Directory && !holdsFiles(w.disk, name):
			return tree.Empty
		}
		return tree.Ignored
	})
}

func holdsFiles(files tree.Tree, dir string) bool {
	found := errors.New("found")
	return errors.Is(tree.Walk(files, dir, func(_ string, isDir bool) error {
		if isDir {
			return nil
		}
		return found
	}), found)
}

// Git passes over a directory that it cannot read, and says so only in this way.
var unreadableWarning = regexp.MustCompile(`(?m)^warning: could not open directory '(.+)/': `)

func (w *workTree) list() (*snapshot, error) {
	r := w.repository
	command := r.command(r.ctx, "ls-files", "-z", "-v", "--stage", "--cached", "--others", "--exclude-standard")
	var stderr bytes.Buffer
	command.Env = append(command.Env, "LC_ALL=C")
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s is a Git checkout, but its files cannot be listed: %w", r.root,
			&gitError{err, stderr.String()})
	}
	entries := make(map[string]entry, bytes.Count(out, []byte{0}))
	realDirs := map[string]bool{".": true}
	for line := range strings.SplitSeq(string(out), "\x00") {
		name, e := parseListed(line)
		exists := name != ""
		if exists && e.onDisk {
			e, exists = w.inspect(name, e, realDirs)
		}
		if exists {
			entries[name] = e
		}
	}
	for _, match := range unreadableWarning.FindAllStringSubmatch(stderr.String(), -1) {
		entries[match[1]] = entry{kind: unreadable}
	}
	return r.newSnapshot(entries, w.read), nil
}

// parseListed reads "? NAME" or "TAG MODE ID STAGE\tNAME".
func parseListed(line string) (string, entry) {
	tag, rest, _ := strings.Cut(line, " ")
	if tag == "?" {
		if name, isRepository := strings.CutSuffix(rest, "/"); isRepository {
			return name, entry{kind: submodule, onDisk: true}
		}
		return rest, entry{onDisk: true}
	}
	mode, rest, _ := strings.Cut(rest, " ")
	id, rest, _ := strings.Cut(rest, " ")
	_, name, _ := strings.Cut(rest, "\t")
	// Any other tag is for a file outside a sparse checkout, or one that Git was
	// told to assume unchanged.
	return name, entry{kind: kindOfMode(mode), id: id, onDisk: tag == "H" || tag == "M"}
}

// inspect corrects an entry by what is on disk. It returns false if git add would
// remove it.
func (w *workTree) inspect(name string, e entry, realDirs map[string]bool) (entry, bool) {
	if !isCheckedOut(name) || !w.isRealDir(path.Dir(name), realDirs) {
		return e, false
	}
	info, err := os.Lstat(w.path(name))
	switch {
	case err != nil:
		return e, errors.Is(err, fs.ErrPermission) // Reading it gives the error again.
	case info.IsDir():
		return e, e.kind == submodule
	case info.Mode().Type() == fs.ModeSymlink:
		e.kind = link
		return e, true
	case e.kind == link:
		// Where there are no links, as on Windows, Git checks one out as a file.
		settings, _ := w.settings()
		if settings["core.symlinks"] == "false" {
			return e, true
		}
	}
	e.kind, e.info = regular, info
	return e, info.Mode().IsRegular()
}

// isRealDir reports whether dir is reached through directories alone, and no link.
func (w *workTree) isRealDir(dir string, known map[string]bool) bool {
	isReal, found := known[dir]
	if !found && w.isRealDir(path.Dir(dir), known) {
		info, err := os.Lstat(w.path(dir))
		isReal = err == nil && info.IsDir() || errors.Is(err, fs.ErrPermission)
		known[dir] = isReal
	}
	return isReal
}

func (w *workTree) path(name string) string {
	return filepath.Join(w.repository.root, filepath.FromSlash(name))
}

func (w *workTree) read(name string, e entry) ([]byte, error) {
	if !e.onDisk {
		return w.repository.blob(name, e.id)
	}
	file, err := w.load(name, e)
	if err == nil && file.indexed {
		return file.data, nil
	}
	return w.convert(name, e)
}

func (w *workTree) load(name string, e entry) (workFile, error) {
	return w.files.Do(name, func() (workFile, error) {
		if e.info != nil {
			if err := w.repository.limits.CheckFile(name, e.info.Size()); err != nil {
				return workFile{}, err
			}
		}
		if file, found := w.readEarlier(name, e); found {
			return file, nil
		}
		data, err := os.ReadFile(w.path(name))
		if err != nil {
			return workFile{}, err
		}
		return workFile{data: data, indexed: hasID(data, e.id), from: e, isSettled: isSettled(e.info, w.opened)}, nil
	})
}

// holds returns a file's content if that is known to be the given blob.
func (w *workTree) holds(name, id string) ([]byte, bool) {
	s, err := w.snapshot()
	if err != nil {
		return nil, false
	}
	e := s.entries[name]
	if e.id != id || e.kind != regular || !e.onDisk {
		return nil, false
	}
	file, _ := w.load(name, e)
	if file.indexed {
		return file.data, true
	}
	data := withLF(file.data)
	return data, hasID(data, id)
}

func hasID(data []byte, id string) bool {
	hash := sha1.New() //nolint:gosec // Git's object ids
	if len(id) == 2*sha256.Size {
		hash = sha256.New()
	}
	_, _ = fmt.Fprintf(hash, "blob %d\x00", len(data))
	hash.Write(data)
	return hex.EncodeToString(hash.Sum(nil)) == id
}

// IntendToAdd has Git track a file without staging its content.
func (r *Repository) IntendToAdd(file string) error {
	settings, err := r.work.settings()
	if err != nil {
		return err
	}
	// Writing the index runs a hook, and the filters of files that changed lately.
	args := []string{"--literal-pathspecs", "-c", "core.hooksPath=" + os.DevNull}
	for key := range settings {
		if strings.HasPrefix(key, "filter.") {
			args = append(args, "-c", key+"=", "-c", key[:strings.LastIndex(key, ".")]+".required=false")
		}
	}
	_, err = run(r.command(r.ctx, append(args, "add", "--intent-to-add", "--", file)...))
	return err
}

// Ignores reports whether Git would leave out a new file of this name.
func (r *Repository) Ignores(name string) (bool, error) {
	out, err := r.ask(r.ctx, "check-ignore", "--", "./"+name)
	return out != "", err
}
