package merge

import (
	"cmp"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// force deletes the objects whose update a unit forces. Flux does that during its dry
// run, and so even if the unit then fails.
func (out *Outcome) force(u *engine.Unit) {
	halt, isHalted := out.failures.Halts[u]
	if u.Release != nil || isHalted && (halt.Cause != u || halt.Before < ready.Applied) {
		return
	}
	for _, o := range u.Result.Objects {
		update := out.UpdateOf(u, o)
		isRefused := update != nil && len(update.Problems) > 0
		if !isRefused && !out.failures.Invalid[o] || !out.Forces(u, o) || out.Holds(u, o) != NotHeld {
			continue
		}
		step := out.ofNew[Key{u.ID, o.ID()}]
		loss := out.newLoss(Forced, step.New)
		if isRefused {
			loss.Field = update.Problems[0].Path
		}
		if step.Old.Owner != nil {
			out.remove(step.Old, loss, "force deletes it, since the API server refuses the update")
		}
	}
}

// prune deletes what a unit that stays no longer has.
func (out *Outcome) prune(before *engine.Unit) {
	u := counterpart(before, out.Head)
	if u == nil {
		return
	}
	if loss := out.uninstallation(u); loss != nil {
		out.uninstall(before, u, loss)
	}
	for _, o := range before.Result.Objects {
		old := engine.Placed{Object: o, Owner: before}
		if out.ofOld[KeyOf(old)] != nil || u.Target == before.Target && out.ofNew[Key{u.ID, o.ID()}] != nil {
			continue
		}
		if hold := HoldOf(u); hold != NotHeld {
			if step := out.leave(old, result.NoEffect, hold.String()); step != nil && hold != NotUpgraded {
				step.Hold = hold
			}
		} else if reason := out.haltReason(u, nil); reason != "" {
			if step := out.leave(old, result.NoEffect, reason); step != nil {
				step.isHalted = true
			}
		} else if reason := spared(old, out.pruner(before)); reason != "" {
			out.leave(old, result.Orphan, reason)
		} else {
			out.release(old, out.newLoss(Pruned, old))
		}
	}
}

// IsSpared reports whether a stored object stays in the cluster if its unit gives it up.
func (m *Merge) IsSpared(old engine.Placed) bool {
	if u := m.pruner(old.Owner); u != nil {
		return spared(old, u) != ""
	}
	return !old.Owner.CleansUp() || protection(old) != ""
}

// spared says why a unit does not prune an object that it no longer has, or returns "".
func spared(old engine.Placed, u *engine.Unit) string {
	isUnsent := func(unsent *object.Object) bool { return unsent.ID() == old.ID() }
	switch {
	case u.Target != old.Owner.Target:
		return "its unit now applies to another cluster"
	case slices.ContainsFunc(u.Result.Build.Unsent, isUnsent):
		return "it is marked to be left alone"
	case !u.Prunes():
		return Describe(u.ID) + " has prune: false"
	}
	return protection(old)
}

// protection says why an object outlives its unit's interest in it, or returns "".
func protection(old engine.Placed) string {
	switch {
	case old.Role == object.Hook:
		return "Helm does not delete a hook that it no longer has"
	case old.Role != object.Managed:
		return "it is not part of the Helm release"
	case old.Owner.Spares(old.Object):
		return "it is marked " + old.Owner.Protection().String()
	}
	return ""
}

// uninstallation returns the loss that begins if helm-controller uninstalls a release whose
// HelmRelease stays, or nil.
func (out *Outcome) uninstallation(u *engine.Unit) *Loss {
	halt, isHalted := out.failures.Halts[u]
	if u.Release == nil || u.Result.Skipped || isHalted && halt.Cause != u {
		return nil
	}
	definition := engine.Placed{Object: u.Manifest, Owner: u.Parent}
	if u.Result.Action.Kind == engine.Reinstall {
		loss := out.newLoss(Reinstalled, definition)
		loss.Field = u.Result.Action.Field
		return loss
	}
	hasFailed := isHalted && halt.Before == ready.Applied && uninstallsOnFailure(u)
	if !hasFailed && !out.Reinstalls(u) {
		return nil
	}
	loss := out.newLoss(Remediated, definition)
	loss.Field = object.Path{"spec", "upgrade", "remediation", "strategy"}
	return loss
}

func (out *Outcome) uninstall(before, u *engine.Unit, loss *Loss) {
	hasMoved := before.Release.GetReleaseNamespace() != u.Release.GetReleaseNamespace()
	for _, o := range before.Result.Objects {
		old := engine.Placed{Object: o, Owner: before}
		switch reason := protection(old); {
		case reason != "":
			out.leave(old, result.Orphan, reason)
		case hasMoved && before.Result.Release.Chart.Unplaced[o.ID()]:
			out.leave(old, result.Orphan, "it states no namespace, so the uninstall looks for it in the new one")
		default:
			out.remove(old, loss, "the release is uninstalled")
		}
	}
}

// abandon notes the objects of a unit that the head lacks, and that nothing has deleted.
func (out *Outcome) abandon(before *engine.Unit) {
	if counterpart(before, out.Head) != nil {
		return
	}
	for _, o := range before.Result.Objects {
		old := engine.Placed{Object: o, Owner: before}
		if out.ofOld[KeyOf(old)] == nil {
			out.leave(old, result.Orphan, "nothing deletes "+Describe(before.ID))
		}
	}
}

// leave notes that an object which its unit no longer has stays in the cluster. It returns
// nil if a unit of the head has the object.
func (out *Outcome) leave(old engine.Placed, effect result.Effect, reason string) *Step {
	at := engine.LocationOf(old.Owner, old.Object)
	if len(out.rendered[at]) > 0 || out.deleted[at] {
		return nil
	}
	step := out.oldStep(old)
	step.Effect, step.Reason = effect, reason
	return step
}

func (out *Outcome) oldStep(old engine.Placed) *Step {
	key := KeyOf(old)
	if out.ofOld[key] == nil {
		out.ofOld[key] = &Step{Old: old}
		out.Steps = append(out.Steps, out.ofOld[key])
	}
	return out.ofOld[key]
}

// release deletes an object that its unit gives up, unless another takes it over in time.
func (out *Outcome) release(old engine.Placed, loss *Loss) {
	heirs := out.rendered[engine.LocationOf(old.Owner, old.Object)]
	if len(heirs) == 0 || heirs[0].Owner.ID == old.Owner.ID {
		out.remove(old, loss, loss.reasonFor(old))
		return
	}
	heir := heirs[0]
	if out.takesOverFirst(heir, old) {
		return
	}
	move := out.newLoss(Moved, heir)
	move.From = old.Owner
	move.IsRace = !out.isPrunedFirst(old, heir)
	reason := Describe(old.Owner.ID) + " deletes it before " + Describe(heir.Owner.ID) + " takes it over"
	if move.IsRace {
		reason = "it is a race whether " + reason
	}
	out.remove(old, move, reason)
}

// takesOverFirst reports whether an object has its new unit's labels by the time that the
// old one prunes, which then leaves it alone.
func (out *Outcome) takesOverFirst(heir, old engine.Placed) bool {
	step := out.ofNew[KeyOf(heir)]
	if step.Effect != result.Update || counterpart(old.Owner, out.Head) == nil ||
		old.Owner.Kustomization == nil || heir.Owner.Kustomization == nil {
		return false
	}
	// A dependency that the same change adds may come too late.
	return old.Owner.SourceID() == heir.Owner.SourceID() && dependsOn(old.Owner, heir.Owner)
}

// isPrunedFirst reports whether the new unit cannot apply an object until the old one has pruned it.
func (out *Outcome) isPrunedFirst(old, heir engine.Placed) bool {
	giver := counterpart(old.Owner, out.Head)
	if out.ofNew[KeyOf(heir)].isHalted {
		return true
	}
	// The new unit may meet the revision with its old definition.
	waiter := cmp.Or(out.Before(heir.Owner), heir.Owner)
	return giver != nil && giver.Kustomization != nil && waiter.Kustomization != nil &&
		giver.SourceID() == waiter.SourceID() && dependsOn(waiter, giver)
}

func dependsOn(u, other *engine.Unit) bool {
	return slices.ContainsFunc(u.DependsOn, func(d flux.Dependency) bool {
		return d.ID == other.ID && d.ReadyExpr == ""
	})
}

// remove deletes a stored object, and all that goes with it.
func (out *Outcome) remove(old engine.Placed, loss *Loss, reason string) {
	at := engine.LocationOf(old.Owner, old.Object)
	heirs := out.rendered[at]
	if len(heirs) == 0 {
		step := out.oldStep(old)
		step.Effect, step.Reason, step.Hold, step.isHalted = result.Delete, reason, NotHeld, false
	}
	for _, heir := range heirs {
		step := out.ofNew[KeyOf(heir)]
		step.Effect, step.Reason, step.Hold = result.Delete, reason, NotHeld
		if out.isMadeAgain(step) {
			step.Effect, step.Restarts = result.Replace, rollsOut(heir.Object)
		}
	}
	if out.deleted[at] {
		return
	}
	out.deleted[at] = true
	loss.Objects = append(loss.Objects, old)
	out.cascade(old, loss)
}

// isMadeAgain reports whether a unit of the head brings back an object that is deleted.
func (out *Outcome) isMadeAgain(step *Step) bool {
	u, o := step.New.Owner, step.New.Object
	isGone := func(id object.ID) bool {
		at := engine.Location{Target: u.Target, ID: id}
		return out.deleted[at] && len(out.rendered[at]) == 0
	}
	if served := out.Base.API(u.Target, o.APIVersion, o.Kind); len(served) > 0 && served[0].CRD.Object != nil &&
		isGone(served[0].CRD.ID()) {
		return false
	}
	switch {
	case out.isWithoutRoot():
		return false
	case step.isHalted || u.Result.Skipped || isGone(object.ID{Kind: "Namespace", Name: o.Namespace}):
		return false
	case u.Result.Action.Kind != engine.NoAction || out.deleted[engine.Location{ID: u.ID}]:
		return true
	}
	// Without an upgrade, only drift correction looks at a release's objects.
	return u.Release.GetDriftDetection().GetMode() == helmv2.DriftDetectionEnabled
}

// cascade deletes what a deleted Namespace, CRD or unit takes with it.
func (out *Outcome) cascade(old engine.Placed, loss *Loss) {
	if u := out.Base.Unit(old.ID()); u != nil && old.Owner.Target == "" && (!u.Root || out.isWithoutRoot()) {
		out.finalize(u, loss)
		return
	}
	isInside := func(o *object.Object) bool { return engine.Address(o).Namespace == old.Name }
	if old.IsCRD() {
		spec := object.Map(old.Outline(), "spec")
		group, kind := object.String(spec, "group"), object.String(spec, "names", "kind")
		isInside = func(o *object.Object) bool { return o.Is(group, kind) }
	} else if !old.Is("", "Namespace") {
		return
	}
	for _, u := range out.Base.Units {
		for _, o := range u.Result.Objects {
			if u.Target == old.Owner.Target && isInside(o) && (o.Role != object.Hook || !isGoneAfterwards(o)) {
				out.remove(engine.Placed{Object: o, Owner: u}, loss, "it goes with "+Describe(old.ID()))
			}
		}
	}
}

// finalize does what a controller does when one of its units is deleted.
func (out *Outcome) finalize(u *engine.Unit, loss *Loss) {
	if u.Failed() && u.CleansUp() {
		loss.Unknown = append(loss.Unknown, u)
	}
	for _, o := range u.Result.Objects {
		old := engine.Placed{Object: o, Owner: u}
		switch reason := protection(old); {
		case u.Suspended:
			out.leave(old, result.Orphan, Describe(u.ID)+" is suspended when it is deleted")
		case !u.CleansUp():
			out.leave(old, result.Orphan, "the deletion policy of "+Describe(u.ID)+" leaves it")
		case reason != "":
			out.leave(old, result.Orphan, reason)
		default:
			out.release(old, loss)
		}
	}
}
