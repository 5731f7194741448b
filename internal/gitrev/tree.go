package gitrev

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // Git's object ids
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/preflux/preflux/internal/once"
	"github.com/preflux/preflux/internal/tree"
)

// Tree returns the files of a commit as a checkout here would have them: with
// this machine's line ends and filters, and with the submodules that are
// checked out. Otherwise a diff would show changes that nobody made.
func (r *Repository) Tree(commit string) (tree.Tree, error) {
	return r.trees.Do(commit, func() (tree.Tree, error) {
		listing, err := run(r.command(r.ctx, "ls-tree", "-r", "-t", "-z", "--full-tree", "--end-of-options", commit))
		if err != nil {
			return nil, fmt.Errorf("commit %s: %w", commit, err)
		}
		return r.newCommitTree(string(listing)), nil
	})
}

type commitTree struct {
	repository *Repository
	blobs      map[string]string // ids, by name
	dirs       map[string][]tree.Entry
	submodules map[string]func() (tree.Tree, error)
	converted  func() (map[string]bool, error)
	contents   once.Map[string, []byte]
}

func (r *Repository) newCommitTree(listing string) *commitTree {
	t := &commitTree{
		repository: r, blobs: map[string]string{}, dirs: map[string][]tree.Entry{".": nil},
		submodules: map[string]func() (tree.Tree, error){},
	}
	for line := range strings.SplitSeq(listing, "\x00") {
		head, name, _ := strings.Cut(line, "\t")
		mode, id := head[:max(strings.IndexByte(head, ' '), 0)], head[strings.LastIndexByte(head, ' ')+1:]
		parent, base := path.Dir(name), path.Base(name)
		// Git stores names that it would refuse to check out.
		if _, listed := t.dirs[parent]; !listed || !filepath.IsLocal(name) || path.Clean(name) != name || base == ".git" || base == "." {
			continue
		}
		switch mode {
		case "120000": // a symbolic link
			continue
		case "160000":
			t.submodules[name] = sync.OnceValues(func() (tree.Tree, error) { return r.submodule(name, id) })
		case "040000":
			t.dirs[name] = nil
		default:
			t.blobs[name] = id
		}
		t.dirs[parent] = append(t.dirs[parent], tree.Entry{Name: base, IsDir: t.blobs[name] == ""})
	}
	for _, entries := range t.dirs { // Git sorts a directory as if its name ended in a slash.
		slices.SortFunc(entries, func(a, b tree.Entry) int { return strings.Compare(a.Name, b.Name) })
	}
	t.converted = sync.OnceValues(func() (map[string]bool, error) { return r.converted(t.blobs) })
	go t.converted() //nolint:errcheck // The first changed file needs the answer, and gets the error.
	return t
}

// submodule returns a submodule's files, or none if it is not checked out.
func (r *Repository) submodule(name, commit string) (tree.Tree, error) {
	root := filepath.Join(r.root, filepath.FromSlash(name))
	if tree.KindOf(r.files, name) != tree.Directory || !isCheckout(root) {
		return tree.Files(nil), nil
	}
	sub := newRepository(r.ctx, root, r.limits, r.offline)
	s, err := sub.newSearch(r.ctx)
	if err == nil {
		_, err = s.revision(commit)
	}
	if err != nil {
		return nil, fmt.Errorf("in submodule %s: %w", name, err)
	}
	return sub.Tree(commit)
}

// inSubmodule returns the submodule that is or holds name, and the name there.
func (t *commitTree) inSubmodule(name string) (tree.Tree, string, error) {
	for dir, open := range t.submodules {
		if strings.HasPrefix(name+"/", dir+"/") {
			sub, err := open()
			return sub, tree.Clean(name[len(dir):]), err
		}
	}
	return nil, "", tree.NotExist(name)
}

func (t *commitTree) ReadDir(name string) ([]tree.Entry, error) {
	if entries, found := t.dirs[name]; found {
		return entries, nil
	}
	sub, rest, err := t.inSubmodule(name)
	if err != nil {
		return nil, err
	}
	return sub.ReadDir(rest)
}

func (t *commitTree) ReadFile(name string) ([]byte, error) {
	if id, found := t.blobs[name]; found {
		return t.contents.Do(name, func() ([]byte, error) { return t.read(name, id) })
	}
	sub, rest, err := t.inSubmodule(name)
	if err != nil {
		return nil, err
	}
	return sub.ReadFile(rest)
}

func (t *commitTree) read(name, id string) ([]byte, error) {
	// Nearly every file is the same on both sides, and hashing the working
	// tree's is quicker than asking Git.
	r := t.repository
	current, err := r.files.ReadFile(name)
	if err == nil && hasID(current, id) {
		return current, nil
	}
	converted, err := t.converted()
	switch {
	case err != nil:
		return nil, err
	case !converted[name]:
		return r.blob(name, id)
	case len(current) > 0 && hasID(bytes.ReplaceAll(current, []byte("\r\n"), []byte("\n")), id):
		return current, nil
	}
	return r.convertedBlob(name, id)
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
