package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/config"
	"github.com/preflux/preflux/internal/tree"
)

// A side is one revision, with the configuration under which it is rendered.
type side struct {
	checkout
	config *config.File
	// configFrom has the files that the configuration supplies.
	configFrom tree.Tree
	// isListed says that the configuration is the side's own and describes the present,
	// so that the clusters which it lists have to exist.
	isListed bool
	// only has globs for the clusters that are wanted, if not all are.
	only []string
	// isCompared says that there is another side.
	isCompared bool
}

// withFiles returns the same side with other files.
func (s *side) withFiles(files tree.Tree) *side {
	other := *s
	other.files = files
	return &other
}

func (c *call) openSides(ctx context.Context) error {
	head, err := openCheckout(c.dir, cmp.Or(c.config.Path, "."), c.limits)
	if err != nil {
		return err
	}
	if head.git != nil {
		head.git.Remember(&c.lastFiles)
	}
	c.head = &side{checkout: *head, isListed: !c.config.Untrusted, only: c.Clusters}
	for name := range c.Overlay {
		if !fs.ValidPath(name) {
			return fmt.Errorf("the overlay's file %q is not named from the top of the repository", name)
		}
	}
	if len(c.Overlay) > 0 {
		c.head.files = tree.Overlay(head.files, c.Overlay)
	}
	c.head.configFrom = c.head.files

	if c.purpose.compares || c.Base != "" || c.PathOrig != "" || c.config.Untrusted {
		base, err := c.openBase(ctx)
		if err != nil {
			return err
		}
		c.base = &side{checkout: *base, only: c.Clusters, isCompared: true}
		c.head.isCompared = true
	}
	if c.config.Untrusted {
		c.head.configFrom = c.base.files
	}
	if c.head.config, err = config.Load(c.head.configFrom, c.limits); err != nil {
		return err
	}
	c.leaveSubdirectory()
	c.pathFromConfig = c.config.Path == "" && c.head.dir == "."
	if c.pathFromConfig && c.head.config.Path != "" {
		c.head.dir = c.head.config.Path
	}
	if c.base != nil {
		c.configureBase()
	}
	return nil
}

func (c *call) openBase(ctx context.Context) (*checkout, error) {
	switch {
	case c.PathOrig != "" && c.Base != "":
		return nil, errors.New("give either a base revision or a directory to compare with, not both")
	case c.PathOrig != "":
		base, err := openCheckout(c.PathOrig, c.PathOrig, c.limits)
		if err != nil {
			return nil, err
		}
		// A copy to compare with is often kept where Git ignores it.
		if tree.StatusOf(base.files, base.dir) == tree.Ignored {
			base.files = tree.OnDisk(base.files)
		}
		// The other directory may be the top of a copy, and not its entry.
		if base.dir == "." && tree.KindOf(base.files, c.head.dir) == tree.Directory {
			base.dir = c.head.dir
		}
		return base, nil
	case c.head.git == nil:
		return nil, fmt.Errorf("%s is not in a Git checkout: give a directory to compare with, by -P", c.head.label)
	}
	commit, label, err := c.head.git.Base(ctx, c.Base, c.config.Offline, os.Getenv)
	if err != nil {
		return nil, err
	}
	files, err := c.head.git.Tree(commit)
	return &checkout{files: files, dir: c.head.dir, label: label, commit: func() string { return commit }}, err
}

// configureBase gives the base its own configuration, so that an edit to that
// is a change like any other. If the base's is broken, the change may be what
// repairs it, and the head's stands in.
func (c *call) configureBase() {
	base, head := c.base, c.head
	base.config, base.configFrom = head.config, head.configFrom
	if c.pathFromConfig && head.config.Path != "" {
		base.dir = head.config.Path
	}
	if c.config.Untrusted { // The head's is the base's.
		return
	}
	file, err := config.Load(base.files, c.limits)
	if err != nil {
		return
	}
	// Both sides look at one directory, unless the change moves it.
	if c.pathFromConfig && file.Path != "" && tree.KindOf(base.files, base.dir) == tree.Missing {
		base.dir = file.Path
	}
	// A supply file holds Secrets, and so is often in the working tree alone.
	uncommitted := map[string][]byte{}
	for _, name := range supplyFiles(file) {
		if tree.KindOf(base.files, name) == tree.Missing {
			uncommitted[name], _ = head.configFrom.ReadFile(name) // What neither side has supplies nothing.
		}
	}
	base.config, base.configFrom = file, tree.Overlay(base.files, uncommitted)
}

// checkHeadConfig returns the error that every run would end with once the
// change is merged. An untrusted run makes no other use of the head's file.
func (c *call) checkHeadConfig() error {
	file, err := config.Load(c.head.files, c.limits)
	if err != nil {
		return err
	}
	merged := &side{checkout: c.head.checkout, config: file, configFrom: c.head.files, isListed: true}
	if c.pathFromConfig {
		merged.dir = cmp.Or(file.Path, ".")
		if tree.KindOf(merged.files, merged.dir) != tree.Directory {
			return fmt.Errorf("%s: the path %s does not exist", config.FileName, merged.dir)
		}
	}
	jobs, err := c.jobsIfAny(merged)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		if _, err := apiserver.New(job.KubeVersion); err != nil {
			return err
		}
	}
	return nil
}

func supplyFiles(file *config.File) []string {
	names := slices.Clone(file.Supply)
	for _, cluster := range file.Clusters {
		names = append(names, cluster.Supply...)
	}
	return names
}

// configChanged reports whether the two sides differ in their configuration, or
// in what that supplies.
func (c *call) configChanged() bool {
	return slices.ContainsFunc(append(supplyFiles(c.head.config), config.FileName), func(name string) bool {
		before, _ := c.base.files.ReadFile(name)
		after, _ := c.head.configFrom.ReadFile(name)
		return !bytes.Equal(before, after)
	})
}
