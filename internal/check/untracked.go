package check

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/internal/tree"
)

// untracked reports where the files that a unit uses differ between the disk and
// what Flux will get.
func (c *checker) untracked(u *engine.Unit) {
	if u.Files == nil || !u.Files.Own {
		return
	}
	files, err := u.Files.Tree()
	if err != nil {
		return
	}
	own := tree.Sub(c.Repository, u.Files.Top)
	for _, name := range u.Read() {
		if tree.StatusOf(own, name) == tree.Untracked && tree.KindOf(files, name) == tree.File {
			file := path.Join(u.Files.Top, name)
			spot := trace.Spot{Pos: diag.Pos{File: file}}
			c.report(u, warning(diag.RuleUntracked, spot, "%s is used, but Git does not track it yet", file).
				hint("add it with git add, or Flux will not get it"))
		}
	}
	c.emptySubmodule(u, own, files)
	names := slices.Concat(u.LookedFor(), u.Read())
	for _, name := range names {
		if err := listingError(files, path.Dir(name)); err != nil {
			c.unreadable(u, err)
			return
		}
	}
	if !u.Failed() {
		return
	}
	// A chart is loaded by listings, so only the message says what it misses.
	if u.ChartFailure != nil {
		names = append(names, strings.Fields(u.ChartFailure.Message)...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if err := listingError(files, name); err != nil {
			c.unreadable(u, err)
			return
		}
		if fs.ValidPath(name) && tree.KindOf(files, name) == tree.Missing {
			c.explainMissing(u, own, name)
		}
	}
}

// listingError returns why a directory cannot be listed, unless it is not there.
func listingError(files tree.Tree, dir string) error {
	_, err := files.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

const submoduleHint = "list it in .gitmodules, and set recurseSubmodules: true in the GitRepository"

// emptySubmodule reports a Kustomization that succeeds with nothing, because its
// path is a submodule that Flux does not clone.
func (c *checker) emptySubmodule(u *engine.Unit, own, files tree.Tree) {
	if u.Kustomization == nil {
		return
	}
	dir := tree.Clean(u.Kustomization.Spec.Path)
	listing, err := files.ReadDir(dir)
	if err == nil && len(listing) == 0 && tree.SubmoduleOf(own, dir) == dir {
		spot := c.tracer.Unit(u, trace.At("spec", "path"))
		c.report(u, warning(diag.RuleUntracked, spot, "%s is a submodule, which Flux gets as an empty directory", dir).
			hint(submoduleHint))
	}
}

// unreadable reports a unit that looked into a directory which cannot be listed.
// Its build took that for empty, so neither success nor failure means anything.
func (c *checker) unreadable(u *engine.Unit, cause error) {
	const hint = "this is a fault of the checkout, and Flux may well succeed"
	amended := c.amendFailures(u, func(f *Finding) {
		f.Message, f.Hint, f.Unreachable = cause.Error(), hint, true
	})
	if !amended {
		d := failure(diag.RuleSource, c.tracer.Unit(u, trace.At()), "%v", cause).hint(hint)
		d.Unreachable = true
		c.report(u, d)
	}
}

// explainMissing gives the reason to a failure that is about a name which is on
// disk, but not in the artifact.
func (c *checker) explainMissing(u *engine.Unit, own tree.Tree, name string) {
	var why, hint string
	switch submodule := tree.SubmoduleOf(own, name); {
	case submodule != "" && !hasFiles(u.Files, submodule):
		why, hint = "is in the submodule "+submodule+", which Flux does not clone", submoduleHint
	case tree.StatusOf(own, name) == tree.Ignored:
		why, hint = "is ignored by Git, so Flux never gets it", "git check-ignore -v shows the rule in .gitignore; git add -f overrides it"
	case tree.StatusOf(own, name) == tree.Empty:
		why, hint = "is an empty directory, which Git does not keep", "commit a file in it, such as a kustomization.yaml"
	default:
		return
	}
	c.amendFailures(u, func(f *Finding) {
		subject := strings.TrimPrefix(f.Message, u.ID.String()+": ")
		if strings.HasPrefix(subject, name+" ") {
			f.Message, f.Hint = strings.TrimSuffix(f.Message, subject)+name+" "+why, hint
		} else {
			f.Notes = append(f.Notes, diag.Note{Message: name + " " + why})
		}
	})
}

func hasFiles(artifact *engine.Files, dir string) bool {
	files, _ := artifact.Tree() // The caller has had it.
	listing, _ := files.ReadDir(dir)
	return len(listing) > 0
}

// amendFailures changes the findings that say why a unit was not rendered, and
// reports whether there are any.
func (c *checker) amendFailures(u *engine.Unit, amend func(*Finding)) (found bool) {
	if !u.Failed() {
		return false
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for i := range c.verdict.Findings {
		f := &c.verdict.Findings[i]
		if f.Of == u && (f.Rule == diag.RuleBuild || f.Rule == diag.RuleChart) {
			amend(f)
			found = true
		}
	}
	return found
}
