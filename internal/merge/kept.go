package merge

import (
	"cmp"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// Kept returns what the cluster holds after the merge in place of what the head renders. Other
// units read that, so the head has to be converged again with it.
func (out *Outcome) Kept() map[engine.Location]engine.Placed {
	kept := map[engine.Location]engine.Placed{}
	// Without the root's own source, nothing tells which files the other units would read.
	if out.Base == nil || out.Head == nil || out.Head.Units[0].Failed() {
		return kept
	}
	for _, step := range out.Steps {
		placed := cmp.Or(step.New, step.Old)
		if at := engine.LocationOf(placed.Owner, placed.Object); out.keeps(step) && at.ID != out.Base.Units[0].ID {
			kept[at] = step.Old
		}
	}
	return kept
}

func (out *Outcome) keeps(step *Step) bool {
	o := cmp.Or(step.New, step.Old)
	switch {
	case o.Role == object.Hook || step.Old.Object != nil && step.Old.Owner == nil:
		return false
	case step.isHalted:
		// The failure has a finding already. It is enough that the other units go on as they were.
		isRead := flux.IsUnit(o.Object) || o.Group() == flux.SourceGroup || o.Is("", "ConfigMap") || o.Is("", "Secret")
		return step.Old.Object != nil && (isRead || step.New.Object == nil)
	case step.Effect == result.Orphan:
		// A unit that is itself left behind goes on applying its objects.
		return counterpart(o.Owner, out.Head) != nil || out.deleted[engine.Location{ID: o.Owner.ID}]
	case step.Effect == result.Update:
		return o.Group() == flux.SourceGroup && object.Bool(o.Outline(), "spec", "suspend") &&
			o.ID() != out.Head.OwnSource() // A suspended source keeps its last artifact.
	}
	return step.Effect == result.NoEffect && step.Hold != NotHeld
}
