package check

import (
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var duplicateOwnerRule = &Rule{
	Name:     "duplicate-owner",
	Severity: result.Warning,
	Summary:  "Several Kustomizations or releases apply the same object",
	Doc: "Several units apply the same object, so they overwrite each other and any of them may prune it.\n" +
		"Preflux does not report an object annotated with `ssa: IfNotPresent` or `ssa: Merge`, or a Namespace\n" +
		"that none of them can prune. The finding is an error if a HelmRelease with `disableTakeOwnership` is\n" +
		"installed after the object exists.",
	Run: func(p *Pass) {
		p.duplicateOwners()
		p.eachUnit(p.takenOwnership)
	},
}

// duplicateOwners reports once for all the objects that the same units share.
func (p *Pass) duplicateOwners() {
	type address struct {
		target string
		id     object.ID
	}
	owners := map[address][]engine.Placed{}
	var shared []address
	for _, u := range p.Units {
		for _, o := range u.Result.Managed() {
			at := address{u.Target, engine.Address(o)}
			if earlier := owners[at]; len(earlier) > 0 &&
				(earlier[len(earlier)-1].Owner == u || sharedOnPurpose(earlier[0].Object, o)) {
				continue
			}
			owners[at] = append(owners[at], engine.Placed{Object: o, Owner: u})
			if len(owners[at]) == 2 {
				shared = append(shared, at)
			}
		}
	}
	names := func(at address) string {
		var all []string
		for _, placed := range owners[at] {
			all = append(all, placed.Owner.ID.String())
		}
		return strings.Join(all[:len(all)-1], ", ") + " and " + all[len(all)-1]
	}
	count := map[string]int{}
	for _, at := range shared {
		count[names(at)]++
	}
	for _, at := range shared {
		first, second, more := owners[at][0], owners[at][1], count[names(at)]-1
		if more < 0 {
			continue
		}
		count[names(at)] = 0
		d := finding(p.tracer.Field(second.Owner, second.Object, trace.At()), "%s is applied by each of %s", at.id,
			names(at))
		if other := p.tracer.Field(first.Owner, first.Object, trace.At()).Pos; other.File != d.File {
			d.note(other, "%s applies it from this file", first.Owner.ID)
		}
		if more > 0 {
			d.note(result.Pos{}, "they have %d objects in common", more+1)
		}
		p.report(second.Owner, d.note(p.tracer.Unit(first.Owner, trace.At()).Pos, "%s is defined here", first.Owner.ID).
			hint("remove it from all but one of them, since they overwrite each other and any of them may prune it"))
	}
}

// sharedOnPurpose reports whether an object yields to other owners, or is a
// namespace that neither owner can delete.
func sharedOnPurpose(a, b *object.Object) bool {
	yields := func(o *object.Object) bool {
		return flux.IfNotPresent.IsOn(o) || flux.Merge.IsOn(o)
	}
	return a.Placeholders.In(a.ID().String()) || yields(a) || yields(b) ||
		a.Is("", "Namespace") && flux.PruneDisabled.IsOn(a) && flux.PruneDisabled.IsOn(b)
}

// takenOwnership reports a release that is told not to take over an object which
// is there before it is installed or upgraded.
func (p *Pass) takenOwnership(u *engine.Unit) {
	if u.Result.Release.Chart == nil || u.Result.Action.Kind == engine.NoAction {
		return
	}
	action, done, isDisabled := "install", "installed", u.Release.GetInstall().DisableTakeOwnership
	if u.Result.Action.Kind == engine.Upgrade {
		action, done, isDisabled = "upgrade", "upgraded", u.Release.GetUpgrade().DisableTakeOwnership
	}
	if !isDisabled {
		return
	}
	for _, o := range u.Result.Managed() {
		if other := p.earlierOwner(u, o); other.Object != nil {
			d := failure(p.tracer.Unit(u, trace.At("spec", action, "disableTakeOwnership")),
				"%s cannot be %s: %s exists already, and disableTakeOwnership keeps Helm from taking it over",
				u.ID, done, o.ID())
			if other.Owner != nil && other.Owner == p.Unit(other.Owner.ID) {
				d.note(p.tracer.Field(other.Owner, other.Object, trace.At()).Pos, "%s applies it", other.Owner.ID)
			}
			p.report(u,
				d.hint("remove the object from the chart or from its other owner, or remove disableTakeOwnership"))
			return
		}
	}
}

// earlierOwner returns what is in the place of one of a release's objects, and is not the release's.
func (p *Pass) earlierOwner(u *engine.Unit, o *object.Object) engine.Placed {
	var stored engine.Placed
	if p.Merge != nil {
		stored = p.Merge.Stored(u, o)
	}
	if stored.Owner != nil && stored.Owner.ID == u.ID {
		return engine.Placed{}
	}
	for _, other := range p.List(u.Target, o.Group(), o.Kind) {
		isEarlier := other.Owner == nil || stored.Object != nil || p.Follows(u, other.Owner)
		if other.Owner != u && isEarlier && engine.Address(other.Object) == engine.Address(o) &&
			!belongsTo(other.Object, u) {
			return other
		}
	}
	if stored.Owner != nil && p.Merge.IsSpared(stored) && !belongsTo(stored.Object, u) {
		return stored
	}
	return engine.Placed{}
}

// belongsTo reports whether an object has the metadata by which Helm knows it as a
// release's. See checkOwnership in Helm's pkg/action.
func belongsTo(o *object.Object, u *engine.Unit) bool {
	metadata := object.Map(o.Outline(), "metadata")
	return object.String(metadata, "labels", "app.kubernetes.io/managed-by") == "Helm" &&
		object.String(metadata, "annotations", "meta.helm.sh/release-name") == helm.ReleaseName(u.Release) &&
		object.String(metadata, "annotations", "meta.helm.sh/release-namespace") == u.Release.GetReleaseNamespace()
}
