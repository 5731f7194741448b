package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/preflux/preflux/internal/config"
	"github.com/preflux/preflux/internal/entry"
	"github.com/preflux/preflux/internal/gitrev"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
)

// A checkout is one revision of a repository.
type checkout struct {
	root   string // on disk
	files  tree.Tree
	dir    string // the directory that was asked for, as a name in files
	label  string
	commit func() string
	git    *gitrev.Repository // nil outside Git, and for a revision of another checkout
}

// gitRoot returns the top of the checkout, or "" outside Git.
func (c *checkout) gitRoot() string {
	if c.git == nil {
		return ""
	}
	return c.root
}

// openCheckout opens the repository that a directory is in. Messages call that by its label.
func openCheckout(dir, label string, limits limit.Limits) (*checkout, error) {
	absolute, err := resolve(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(absolute); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", label)
	}
	c := &checkout{label: label, commit: func() string { return "" }}
	c.git, err = gitrev.Open(absolute, limits)
	switch {
	case err == nil:
		c.root, c.files, c.commit = c.git.Root(), c.git.Files(), c.git.Head
		c.git.SetOffline(true) // until the options are applied
	case errors.Is(err, gitrev.ErrNotRepository):
		workDir, _ := resolve(".") // Without one, the root is found from dir alone.
		c.root, err = entry.Root(absolute, cmp.Or(workDir, absolute), config.FileName, limits)
		if err != nil {
			return nil, err
		}
		c.files = tree.Dir(c.root, limits)
	default:
		return nil, err
	}
	inside, err := filepath.Rel(c.root, absolute)
	c.dir = filepath.ToSlash(inside)
	return c, err
}

func resolve(dir string) (string, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	absolute, err = filepath.EvalSymlinks(absolute)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s does not exist", dir)
	}
	return absolute, err
}

func isAbsent(err error) bool {
	return errors.Is(err, entry.ErrNoManifests) || errors.Is(err, fs.ErrNotExist)
}

// relative returns what follows dir in a name that is in it.
func relative(name, dir string) string {
	if dir == "." {
		return name
	}
	return tree.Clean(strings.TrimPrefix(name, dir))
}
