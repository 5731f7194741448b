package workspace

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/entry"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// leaveSubdirectory has a call that begins in a directory without a cluster look at the
// whole repository, and select the units that read from that directory.
func (c *call) leaveSubdirectory() {
	dir := c.head.dir
	isCopyOfDir := c.base != nil && c.base.dir != dir
	if c.config.Path != "" || dir == "." || isCopyOfDir || c.purpose.staysInDir {
		return
	}
	for _, stated := range c.head.config.Clusters {
		if within(stated.Path, dir) || stated.Covers(dir) {
			return
		}
	}
	if tree.KindOf(c.head.files, dir) != tree.Directory || entry.Holds(c.head.files, dir, c.limits) {
		return
	}
	c.head.dir = "."
	if c.base != nil {
		c.base.dir = "."
	}
	if len(c.Files) == 0 && !c.purpose.isWhole {
		c.selector.paths = []string{dir}
	}
}

// selectFiles gives the selector the call's files, by their names in the repository.
func (c *call) selectFiles() error {
	for _, file := range c.Files {
		name, err := c.nameOf(file)
		if err != nil {
			return err
		}
		if name == "." {
			c.selector.paths = nil
			return nil
		}
		c.selector.paths = append(c.selector.paths, name)
	}
	return nil
}

// nameOf returns the name in the repository of a file or directory on disk.
func (c *call) nameOf(file string) (string, error) {
	absolute, err := resolve(file)
	if err != nil {
		return "", err
	}
	name, isInside := c.head.nameOf(absolute)
	if !isInside {
		return "", fmt.Errorf("%s is outside the repository", file)
	}
	return name, nil
}

func (c *checkout) nameOf(absolute string) (name string, isInside bool) {
	name, err := filepath.Rel(c.root, absolute)
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}

func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

func (s *selector) covers(name string) bool {
	return slices.ContainsFunc(s.paths, func(selected string) bool { return within(name, selected) })
}

// reads reports whether a unit is made from one of the selector's paths.
func (s *selector) reads(u *engine.Unit) bool {
	return s.readers.Get(u.Cluster(), func() map[*engine.Unit]bool { return s.readersIn(u.Cluster()) })[u]
}

// readersIn returns the units that read one of the paths, and those that are defined by or
// read an object that comes of it.
func (s *selector) readersIn(cluster *engine.Cluster) map[*engine.Unit]bool {
	tracer := trace.New(cluster)
	readers, made := map[*engine.Unit]bool{}, map[object.ID]bool{}
	for _, u := range cluster.Units {
		uses := tracer.Uses(u, s.covers, false)
		if len(uses) > 0 || mayRead(u, s.paths) {
			readers[u] = true
			s.isRead.Store(true)
		}
		for _, use := range uses {
			for _, o := range use.Objects {
				made[o.ID()] = true
			}
		}
	}
	fed := map[*engine.Unit]bool{}
	for more := true; more; {
		more = false
		for _, u := range cluster.Units {
			if fed[u] || !isFedBy(u, made) {
				continue
			}
			fed[u], readers[u], more = true, true, true
			for _, o := range u.Result.Objects {
				made[o.ID()] = true
			}
		}
	}
	return readers
}

// isFedBy reports whether one of some objects defines a unit, or is read by it.
func isFedBy(u *engine.Unit, objects map[object.ID]bool) bool {
	return objects[u.ID] || slices.ContainsFunc(u.Result.Needs, func(need engine.Need) bool { return objects[need.By] })
}

// mayRead reports whether a Kustomization that is not rendered would come to one of some paths.
func mayRead(u *engine.Unit, paths []string) bool {
	if u.Kustomization == nil || !u.Failed() && !u.Result.Skipped {
		return false
	}
	cluster := u.Cluster()
	dir := brokenBuild(cluster, u)
	if u.Result.Skipped && cluster.IsWorkingTree(u.SourceID()) {
		dir = path.Join(cluster.Top, tree.Clean(u.Kustomization.Spec.Path))
	}
	if dir == "" {
		return false
	}
	reached, err := entry.Reach(cluster.Repository, []string{dir}, cluster.Run.Limits)
	for name := range reached {
		if slices.ContainsFunc(paths, func(selected string) bool { return within(name, selected) }) {
			return true
		}
	}
	return err != nil || slices.ContainsFunc(paths, func(selected string) bool { return within(dir, selected) })
}
