package check

import (
	"slices"
	"sync"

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
			// A finding that loses its comment is new, and a release's comments are in what its parent reads.
			if slices.ContainsFunc(slices.Concat(model.Base.Units, model.Head.Units), func(u *engine.Unit) bool {
				return changed[u.ID] && readsIgnoreComment(u)
			}) {
				return nil
			}
			return changed
		}),
	}
}

func readsIgnoreComment(u *engine.Unit) bool {
	return slices.ContainsFunc(u.Result.Read(), func(name string) bool {
		files, _ := u.Result.Files.Tree() // The unit has read it.
		data, _ := files.ReadFile(name)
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

// serverInputs are all that the API server's answers to a unit depend on, beside its rendering.
type serverInputs struct {
	validation, admission string
	isClientSide          bool
}

func (p *Pass) serverInputs(u *engine.Unit) serverInputs {
	return serverInputs{p.validationInputs(u), p.admissionInputs(u), p.appliesClientSide(u)}
}

// isSpared reports whether the API server is not to be asked about a unit's objects.
func (p *Pass) isSpared(u *engine.Unit) bool { return p.SpareUnchanged && p.Unchanged.has(u) }
