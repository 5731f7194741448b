package check

import (
	"slices"
	"sync"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/merge"
	"github.com/preflux/preflux/object"
)

// Unchanged are the units that send the same objects after a merge as before it, to an API server with the same
// CRDs and policies for them. The base is running, so whatever the server then says to them, it says today.
// A nil *Unchanged has no unit.
type Unchanged struct {
	base, head *Pass
	// changed is nil if no unit is to count as unchanged.
	changed func() map[object.ID]bool
	answers memo.Map[object.ID, bool]
}

// UnchangedBy returns the units that a merge leaves unchanged. Both sides must have the same configuration.
func UnchangedBy(model *merge.Merge) *Unchanged {
	// In a closed world, the base has only been installed, and no object has been sent a second time.
	if model.Base == nil || model.Base.ClosedWorld {
		return nil
	}
	return &Unchanged{
		base: &Pass{examination: &examination{Cluster: model.Base}},
		head: &Pass{examination: &examination{Cluster: model.Head}},
		changed: sync.OnceValue(func() map[object.ID]bool {
			changed := engine.Changed(model.Base, model.Head)
			if slices.ContainsFunc(slices.Concat(model.Base.Units, model.Head.Units), func(u *engine.Unit) bool {
				return changed[u.ID] && (controlsAdmission(u) || mayReadIgnoreComment(u))
			}) {
				return nil
			}
			return changed
		}),
	}
}

// controlsAdmission reports whether a unit has a policy or a webhook. Even one that stays the same may
// take effect only now, if the unit was suspended or failing.
func controlsAdmission(u *engine.Unit) bool {
	return slices.ContainsFunc(u.Result.Objects, func(o *object.Object) bool {
		return o.Group() == admissionregistrationv1.GroupName
	})
}

// mayReadIgnoreComment matters because a finding that loses its comment is new, and the comments for a
// release are in what its parent reads.
func mayReadIgnoreComment(u *engine.Unit) bool {
	return slices.ContainsFunc(u.Result.Read(), func(name string) bool {
		files, err := u.Result.Files.Tree()
		if err != nil {
			return true
		}
		data, _ := files.ReadFile(name) // If that fails, the unit has no objects from it.
		return ignoreComment.Match(data)
	})
}

// has takes a unit of either side.
func (s *Unchanged) has(u *engine.Unit) bool {
	if s == nil || s.changed() == nil || s.changed()[u.ID] {
		return false
	}
	return s.answers.Get(u.ID, func() bool {
		return s.base.serverInputs(s.base.Unit(u.ID)) == s.head.serverInputs(s.head.Unit(u.ID))
	})
}

// serverInputs are what the findings of validation and admission depend on, beside the unit's rendering
// and the cluster's webhooks.
type serverInputs struct {
	validation, admission       string
	isClientSide, isBareOverlay bool
}

func (p *Pass) serverInputs(u *engine.Unit) serverInputs {
	return serverInputs{
		validation: p.validationInputs(u), admission: p.admissionInputs(u),
		isClientSide: p.appliesClientSide(u), isBareOverlay: u.Root && p.IsBareOverlay(),
	}
}

// isSpared reports whether the API server is not to be asked about a unit's objects.
func (p *Pass) isSpared(u *engine.Unit) bool { return p.SpareUnchanged && p.Unchanged.has(u) }
