package merge

import (
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/result"
)

// DropsRoot reports whether the base defines the root Kustomization, and the head no longer does.
func (m *Merge) DropsRoot() bool {
	if m.Base == nil || m.Head == nil || m.Head.Units[0].Failed() {
		return false
	}
	root := m.Base.Units[0]
	_, stays := m.Head.Get("", root.ID)
	return root.Parent != nil && !stays
}

// pruner returns the unit whose spec says what is pruned of a unit of the base, or nil if there is
// none. A root that Git no longer defines goes on with the spec that it has.
func (m *Merge) pruner(before *engine.Unit) *engine.Unit {
	if before.Root && m.DropsRoot() {
		return before
	}
	return counterpart(before, m.Head)
}

// DeletesRoot reports whether the root Kustomization is pruned, or goes with its namespace or CRD.
func (out *Outcome) DeletesRoot() bool {
	root := out.Base.Units[0]
	if root.Parent == nil {
		return false
	}
	key := Key{root.Parent.ID, root.ID}
	if step := out.ofNew[key]; step != nil {
		return step.Effect == result.Delete
	}
	return out.DropsRoot() && out.deleted[engine.Location{ID: root.ID}]
}

// isWithoutRoot reports whether the root has pruned itself and no other takes its place, so that
// nothing is applied again.
func (out *Outcome) isWithoutRoot() bool {
	return out.DropsRoot() && out.Head.Units[0].Parent == nil &&
		out.deleted[engine.Location{ID: out.Base.Units[0].ID}]
}
