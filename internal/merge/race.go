package merge

import (
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
)

// meetWithOldSpec looks for what a Kustomization prunes if it gets the new revision before its
// parent has updated it. Both are woken by the same source, so either may go first.
func (out *Outcome) meetWithOldSpec(u *engine.Unit) {
	before := out.Before(u)
	if u.Root || u.Kustomization == nil || u.Parent == nil || before == nil || before.Suspended ||
		before.Manifest.SameAs(u.Manifest) || dependsOn(before, u.Parent) {
		return
	}
	if !before.Prunes() {
		// With its old spec, the unit would forget the objects before it could prune them.
		for _, loss := range out.Losses {
			if loss.Kind == Pruned && loss.At.Owner == before {
				loss.Kind, loss.IsRace = PruneTurnedOn, true
			}
		}
		return
	}

	atRisk := slices.DeleteFunc(before.Result.Managed(), func(o *object.Object) bool {
		isWeighty := Holding(o) != "" || flux.IsUnit(o)
		return !isWeighty || before.Spares(o) || out.deleted[engine.LocationOf(before, o)]
	})
	if len(atRisk) == 0 {
		return
	}
	early := out.Head.RenderAs(u, before.Definition)
	if early.Failed() {
		return
	}
	loss := out.newLoss(OldSpec, engine.Placed{Object: u.Manifest, Owner: u.Parent})
	loss.IsRace = true
	for _, o := range atRisk {
		if early.Result.Object(o.ID()) == nil {
			out.remove(engine.Placed{Object: o, Owner: before}, loss,
				"it is a race whether "+Describe(u.ID)+" meets the new revision with its old spec, and prunes it")
		}
	}
}
