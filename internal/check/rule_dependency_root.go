package check

import (
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/merge"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// The root Kustomization and its source are otherwise taken for granted, since flux bootstrap makes
// them. Here are the merges that take them away, after which no commit can repair the cluster.

// prunedOwnSource reports each unit that reads this repository through a source which the merge prunes.
func (p *Pass) prunedOwnSource() {
	id := p.OwnSource()
	if _, stays := p.Get("", id); stays || p.Merge == nil || p.Merge.DropsRoot() {
		return
	}
	old, _ := p.Merge.Base.Get("", id)
	if old.Owner == nil || old.Owner.Result.Object(id) == nil || p.Merge.IsSpared(old) {
		return
	}
	if owner := p.Unit(old.Owner.ID); owner != nil && isUnrendered(owner) {
		return
	}
	for _, u := range p.Units {
		reads := slices.ContainsFunc(u.Result.Needs, func(need engine.Need) bool { return need.ID == id })
		if u.Result.Skipped || !reads && !u.Root {
			continue
		}
		spot := p.tracer.Unit(u, trace.At("spec", "sourceRef"))
		d := finding(spot, "%s needs %s, which this change removes", u.ID, id)
		d.Cause = "the change removes the source through which Flux reads this repository"
		d.stops = ready.Ready // The unit is applied once more before the source is pruned.
		p.report(u, d.hint("keep it; Flux cannot read a later commit that restores it"))
	}
}

// lostRoot reports a merge after which the cluster no longer follows Git.
func (p *Pass) lostRoot() {
	if p.Cluster != p.Outcome.Base {
		p.lostBranch()
		return
	}
	root := p.Units[0]
	if p.Outcome.Head == nil {
		p.removedEntry(root)
		return
	}
	p.deletedInstance()
	if !p.Outcome.DeletesRoot() {
		return
	}
	d := failure(p.tracer.Unit(root, trace.At()),
		"merging deletes the root %s, so the cluster stops following this repository", merge.Describe(root.ID))
	d.Rule, d.OnBase = dependencyName, true
	p.report(root, d.hint("keep it, with its namespace and Flux's CRDs; to remove Flux, run flux uninstall first"))
}

// deletedInstance reports a merge that deletes the FluxInstance, for which Flux Operator uninstalls Flux.
func (p *Pass) deletedInstance() {
	for _, step := range p.Outcome.Steps {
		old := step.Old
		if step.Effect != result.Delete || old.Owner == nil || old.Owner.Target != "" || !flux.IsInstance(old.Object) {
			continue
		}
		d := failure(p.tracer.Field(old.Owner, old.Object, trace.At()),
			"merging deletes %s, so Flux Operator uninstalls Flux", merge.Describe(old.ID()))
		d.Rule, d.OnBase = dependencyName, true
		p.report(old.Owner, d.hint("keep it, or first merge a change that annotates it with %s",
			old.Owner.Protection()))
	}
}

// removedEntry reports a cluster whose directory the change removes or renames. Git does not say
// whether that cluster still runs.
func (p *Pass) removedEntry(root *engine.Unit) {
	if p.WithoutFlux {
		return
	}
	d := finding(p.tracer.Unit(root, trace.At("spec", "path")),
		"the change removes or renames %s; Preflux assumes that no cluster syncs it any more", p.Path()).
		note(result.Pos{}, "if one does, its root Kustomization fails, and cannot read a new spec.path from Git")
	d.OnBase = true
	p.report(root, d.asAssumption().hint("to rename it, first merge a copy, with the new spec.path in both "+
		"directories, and remove the old one in a later change"))
}

// redirection returns this repository's source on both sides, if the change points it at another
// repository or revision.
func (p *Pass) redirection(base *engine.Cluster) (old, own engine.Placed, isRedirected bool) {
	if base == nil || !p.ReadsElsewhereThan(base) {
		return old, own, false
	}
	old, _ = base.Get("", base.OwnSource())
	own, _ = p.Get("", p.OwnSource())
	return old, own, old.Object != nil && own.Owner != nil
}

// missingBranch returns the server's answer if it lacks the branch that a source follows, or nil. A
// tag or an artifact proves nothing by its absence, since it is often made from the merge.
func (p *Pass) missingBranch(own engine.Placed) *engine.Obstacle {
	if own.Kind != "GitRepository" {
		return nil
	}
	o := p.ProbeRemote(own.Owner, own.Object)
	if o == nil || o.Kind != engine.BadSource {
		return nil
	}
	ref := object.Path{"spec", "ref"}
	namesBranch := strings.HasPrefix(object.String(own.Fields(), ref.Child("name")...), "refs/heads/")
	if slices.Equal(o.Field, ref.Child("branch")) || namesBranch && slices.Equal(o.Field, ref.Child("name")) {
		return o
	}
	return nil
}

// lostBranch reports a merge that points this repository's source at a branch which does not exist.
// The units stay Ready, with the last revision that Flux fetched.
func (p *Pass) lostBranch() {
	_, own, isRedirected := p.redirection(p.Outcome.Base)
	if !isRedirected {
		return
	}
	if o := p.missingBranch(own); o != nil {
		d := failure(p.tracer.Object(own.ID(), trace.Query{Path: o.Field}),
			"%s: %s, so the cluster stops following this repository", own.ID(), o.Message)
		d.Rule = "source"
		p.report(own.Owner, d.hint("%s", o.Hint))
	}
}

// redirectedOwnSource reports a merge after which Flux reads another repository or revision. The working
// tree stands for that one too, though nothing says that it has the same files.
func (p *Pass) redirectedOwnSource() {
	old, own, isRedirected := p.redirection(p.Base)
	if !isRedirected || p.missingBranch(own) != nil {
		return
	}
	field := object.Path{"spec", "ref"}
	if object.String(own.Fields(), "spec", "url") != object.String(old.Fields(), "spec", "url") {
		field = object.Path{"spec", "url"}
	}
	d := finding(p.tracer.Object(own.ID(), trace.Query{Path: field}),
		"%s of %s changes, so Flux reads another revision after the merge; Preflux assumes that it exists and has "+
			"the same files", field, own.ID())
	p.report(own.Owner, d.hint("push these files there before you merge; if Flux cannot fetch them, it cannot read a "+
		"later commit that corrects this"))
}
