package engine

import (
	"cmp"
	"path"
	"slices"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// Changed returns the units that are not certain to do the same in two revisions
// of a converged cluster. Either may be nil.
func Changed(base, head *Cluster) map[object.ID]bool {
	changed := map[object.ID]bool{}
	if base == nil || head == nil {
		for _, u := range cmp.Or(base, head).Units {
			changed[u.ID] = true
		}
		return changed
	}
	r := &revisions{base: base, head: head, repository: filePair{base.repositoryFiles(), head.repositoryFiles()}}
	for _, u := range slices.Concat(base.Units, head.Units) {
		if _, known := changed[u.ID]; !known {
			changed[u.ID] = !r.same(base.Unit(u.ID), head.Unit(u.ID))
		}
	}
	return changed
}

// revisions are one cluster before and after a change.
type revisions struct {
	base, head *Cluster
	repository filePair
}

func (c *Cluster) repositoryFiles() *Files {
	return &Files{Artifact: source.FromTree(tree.Sub(c.Repository, c.Top), "")}
}

func (r *revisions) same(a, b *Unit) bool {
	switch {
	case a == nil || b == nil:
		return false
	case !a.Manifest.SameAs(b.Manifest) || a.Result.Skipped != b.Result.Skipped || a.Failed() != b.Failed():
		return false
	case a.Result.key != b.Result.key: // An edit may leave the objects as they were, and still bring a finding.
		return false
	case a.Failed():
		// A render that stops has not read all its inputs, so equal answers prove nothing.
		return obstacleText(a) == obstacleText(b) && a.Result.inputs == b.Result.inputs && r.sameNeeds(a, b) &&
			r.sameFiles(a, b)
	}
	return slices.EqualFunc(a.Result.Objects, b.Result.Objects, (*object.Object).SameAs)
}

func obstacleText(u *Unit) string {
	if u.Result.Obstacle == nil {
		return ""
	}
	return u.Result.Obstacle.Message
}

// sameNeeds compares the sources, variables and values that a unit names.
func (r *revisions) sameNeeds(a, b *Unit) bool {
	return slices.EqualFunc(a.Result.Needs, b.Result.Needs, func(x, y Need) bool {
		before, _ := r.base.Get("", x.By)
		after, _ := r.head.Get("", y.By)
		return x.ID == y.ID && x.By == y.By && before.SameAs(after.Object)
	})
}

// sameFiles compares the files that a failed unit could have come to.
func (r *revisions) sameFiles(a, b *Unit) bool {
	files := filePair{a.Result.Files, b.Result.Files}
	switch {
	case a.Kustomization == nil && a.Release == nil: // A ResourceSet may define any unit.
		return r.repository.sameBelow(".")
	case a.Result.Files == nil && b.Result.Files == nil:
		if r.head.stoppedAtRemoteSource(b) {
			return true
		}
		files = r.repository
	case a.Result.Files == nil || b.Result.Files == nil:
		return false
	}
	inputs := inputComparison{
		filePair: files, limits: r.head.Run.Limits, placeholders: a.Manifest.Placeholders, seen: map[string]bool{},
	}
	switch {
	case a.Release != nil && files.sameDigest():
	case a.Release != nil:
		inputs.chart(a.Release, a.Result.Files != nil)
	case a.Result.Files == nil && a.SourceID().Kind == "ExternalArtifact": // Its path says nothing of the repository's.
		inputs.unbounded = true
	default:
		inputs.kustomization(a.Kustomization.Spec.Path, a.Kustomization.Spec.Components)
	}
	return !inputs.differ && (!inputs.unbounded || r.repository.sameBelow(".") && files.sameBelow("."))
}

// stoppedAtRemoteSource reports whether a unit has no files because of a source
// that is not the repository.
func (c *Cluster) stoppedAtRemoteSource(u *Unit) bool {
	if u.Result.Obstacle.Kind == Unreachable || u.Result.Obstacle.Kind == Unknowable {
		return true
	}
	manifest, found := c.Get("", u.Result.Obstacle.Of)
	if !found || manifest.Group() != flux.SourceGroup || manifest.ID() == c.ownSource {
		return false
	}
	return manifest.Kind == "Bucket" || c.Run.address(manifest.Object) != c.state.ownAddress
}

// A filePair is one artifact before and after a change.
type filePair struct{ before, after *Files }

func (p filePair) sameDigest() bool {
	return p.after.Digest() != "" && p.before.Digest() == p.after.Digest()
}

func (p filePair) sameAnswer(about topic, name string) bool {
	q := question{about, name}
	return p.before.answer(q) == p.after.answer(q)
}

// sameBelow compares a file, or a directory and all that is in it.
func (p filePair) sameBelow(name string) bool {
	if p.sameDigest() {
		return true
	}
	files, err := p.after.Tree()
	if err != nil || !p.sameAnswer(aboutKind, name) {
		return false
	}
	switch tree.KindOf(files, name) {
	case tree.Missing:
		return true
	case tree.File:
		return p.sameAnswer(aboutFile, name)
	case tree.Directory:
	}
	entries, _ := files.ReadDir(name) // An error is part of the answer.
	return p.sameAnswer(aboutListing, name) && !slices.ContainsFunc(entries, func(entry tree.Entry) bool {
		return !p.sameBelow(path.Join(name, entry.Name))
	})
}
