package gitrev

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/preflux/preflux/internal/tree"
)

// openSubmodule returns a submodule's files at the commit that the snapshot has.
// If that cannot be had, the error is never [fs.ErrNotExist].
func (s *snapshot) openSubmodule(dir string) (tree.Tree, error) {
	name, err := s.submoduleName(dir)
	if err != nil {
		return nil, err
	}
	if name == "" { // Flux clones only what .gitmodules lists.
		return tree.Files(nil), nil
	}
	r, e := s.repository, s.entries[dir]
	sub := r.submodule(dir, name)
	if sub == nil {
		return nil, fmt.Errorf("the submodule %s is not in this clone; run: git submodule update --init --recursive",
			dir)
	}
	commit := e.id
	if e.onDisk && !sub.bare { // git add records the commit that is checked out.
		commit = cmp.Or(sub.Head(), commit)
	}
	search, err := sub.newSearch(r.ctx)
	if err == nil {
		_, err = search.revision(commit)
	}
	if err != nil {
		return nil, fmt.Errorf("in the submodule %s: %w", dir, err)
	}
	return sub.Tree(commit)
}

// submoduleName returns what .gitmodules calls the submodule at dir, or "".
func (s *snapshot) submoduleName(dir string) (string, error) {
	data, err := s.ReadFile(".gitmodules")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	modules := config.New()
	if err := config.NewDecoder(bytes.NewReader(data)).Decode(modules); err != nil {
		return "", fmt.Errorf(".gitmodules: %w", err)
	}
	for _, section := range modules.Section("submodule").Subsections {
		if path.Clean(section.Option("path")) == dir {
			return section.Name, nil
		}
	}
	return "", nil
}

// submodule returns the repository that has a submodule's objects, or nil. Git
// keeps it even when the submodule is moved, removed or no longer checked out.
func (r *Repository) submodule(dir, name string) *Repository {
	root := filepath.Join(r.root, filepath.FromSlash(dir))
	resolved, _ := filepath.EvalSymlinks(root)
	if !r.bare && resolved == root && isCheckout(root) {
		return newRepository(r.ctx, root, r.limits, r.offline)
	}
	if !filepath.IsLocal(name) {
		return nil
	}
	kept, _ := r.ask(r.ctx, "rev-parse", "--git-path", "modules/"+name)
	if !filepath.IsAbs(kept) {
		kept = filepath.Join(r.root, kept)
	}
	if _, err := os.Stat(filepath.Join(kept, "HEAD")); err != nil {
		return nil
	}
	sub := newRepository(r.ctx, kept, r.limits, r.offline)
	sub.bare = true
	return sub
}
