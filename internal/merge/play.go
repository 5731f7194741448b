package merge

import (
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// Failures say which units of the head do not get through.
type Failures struct {
	Halts map[*engine.Unit]ready.Halt
	// Invalid has the objects to which validation or a policy answers Invalid, and Refused
	// all that fail their unit.
	Invalid, Refused map[*object.Object]bool
}

// A Step is what happens to one object.
type Step struct {
	// Old is the object in the base, and New in the head. One may be missing.
	Old, New engine.Placed
	Effect   result.Effect
	// Reason explains an effect that is not simply what the manifests say.
	Reason string
	// Hold is set if a change, or some of it, is never applied though nothing fails.
	Hold     Hold
	Restarts bool
	// isHalted says that the step is not taken because something fails.
	isHalted bool
}

// A Key names the step of one unit's object.
type Key struct{ Unit, Object object.ID }

// KeyOf returns the key of an object on either side.
func KeyOf(placed engine.Placed) Key { return Key{placed.Owner.ID, placed.ID()} }

// An Outcome is what a merge does to a cluster.
type Outcome struct {
	*Merge
	// Steps are those of the head's objects, and then those of the objects that it lacks.
	// An object that is left as it was has none.
	Steps []*Step
	// Losses are the deletions that take data with them, or that depend on a race.
	Losses []*Loss

	failures Failures
	// ofNew and ofOld index the steps by the object on each side.
	ofNew, ofOld map[Key]*Step
	// rendered has the head's objects by location, and stored the base's.
	rendered map[engine.Location][]engine.Placed
	deleted  map[engine.Location]bool
}

// Play returns the outcome of the merge, given what fails in it.
func (m *Merge) Play(failures Failures) *Outcome {
	out := &Outcome{
		Merge: m, failures: failures, ofNew: map[Key]*Step{}, ofOld: map[Key]*Step{},
		rendered: map[engine.Location][]engine.Placed{}, deleted: map[engine.Location]bool{},
	}
	units := unitsOf(m.Head)
	steps := make([][]*Step, len(units))
	if m.Head != nil {
		m.Head.Run.InParallel(len(units), func(i int) {
			for _, o := range units[i].Result.Objects {
				steps[i] = append(steps[i], out.apply(units[i], o))
			}
		})
	}
	for _, step := range slices.Concat(steps...) {
		out.ofNew[KeyOf(step.New)] = step
		at := engine.LocationOf(step.New.Owner, step.New.Object)
		out.rendered[at] = append(out.rendered[at], step.New)
		out.Steps = append(out.Steps, step)
	}
	for _, u := range units {
		out.force(u)
	}
	for _, before := range unitsOf(m.Base) {
		out.prune(before)
	}
	for _, before := range unitsOf(m.Base) {
		out.abandon(before)
	}
	for _, u := range units {
		out.meetWithOldSpec(u)
	}
	out.Steps = slices.DeleteFunc(out.Steps, func(step *Step) bool {
		return step.Effect == result.NoEffect && step.Old.SameAs(step.New.Object)
	})
	out.Losses = slices.DeleteFunc(out.Losses, func(loss *Loss) bool { return !loss.matters() })
	return out
}

// apply returns what becomes of an object of the head, as long as nothing deletes it.
func (out *Outcome) apply(u *engine.Unit, o *object.Object) *Step {
	step := &Step{Old: out.Stored(u, o), New: engine.Placed{Object: o, Owner: u}, Effect: result.NoEffect}
	if hold := out.Holds(u, o); hold != NotHeld {
		step.Reason = hold.String()
		if hold != NotUpgraded && hold != OnlyOnInstall && !step.Old.SameAs(o) {
			step.Hold = hold
		}
		return step
	}
	if reason := out.haltReason(u, o); reason != "" {
		step.Reason, step.isHalted = reason, true
		return step
	}

	switch update := out.UpdateOf(u, o); {
	case o.Role == object.Hook && (step.Old.Object == nil || isGoneAfterwards(o)):
		step.Effect, step.Reason = result.Create, "it is a hook that Helm runs"
	case step.Old.Object == nil:
		step.Effect = result.Create
	case o.Role == object.Hook && isDeletedFirst(o):
		step.Effect, step.Reason = result.Replace, "it is a hook that Helm runs again"
	case u.Result.Action.Kind == engine.Upgrade && u.Result.Rerolled(o).ID() != o.ID():
		step.Effect, step.Reason = result.Replace, "the chart gives it a new name on every upgrade"
	case update != nil:
		step.update(update)
	}
	return step
}

func (s *Step) update(update *Update) {
	u, o := s.New.Owner, s.New.Object
	switch {
	case !update.Changes() && !o.IsCRD(): // The outcome leaves out large schemas.
		s.Reason = "the API server has it like that already"
	case ignoresAll(u, update):
		s.Reason, s.Hold = IgnoredFields.String(), IgnoredFields
	default:
		s.Effect, s.Restarts = result.Update, restarts(update)
		if ignoresSome(u, update) {
			s.Hold = IgnoredFields
		}
		if update.New != o {
			s.Reason = "the chart makes a random value or a time in it anew"
		}
	}
}

// restarts reports whether a workload's controller replaces its Pods after an update.
func restarts(update *Update) bool {
	spec := object.Map(update.After, "spec")
	replicas, _ := object.Get(spec, "replicas")
	isHeld := object.Bool(spec, "paused") || object.String(spec, "updateStrategy", "type") == "OnDelete"
	return rollsOut(update.New) && update.Changes("spec", "template") && !isHeld && replicas != int64(0)
}

func rollsOut(o *object.Object) bool {
	return o.Is("apps", "Deployment") || o.Is("apps", "StatefulSet") || o.Is("apps", "DaemonSet")
}

// haltReason says why a unit does not get as far as applying an object, or with a nil
// object as far as pruning. It returns "" if it does.
func (out *Outcome) haltReason(u *engine.Unit, o *object.Object) string {
	halt, isHalted := out.failures.Halts[u]
	switch {
	case u.Failed():
		return Describe(u.ID) + " cannot be rendered"
	case !isHalted:
		return ""
	case halt.Before == ready.Applied && o != nil && out.isAppliedEarly(u, o):
		return ""
	case halt.Cause == u:
		return Describe(u.ID) + " fails"
	}
	return Describe(u.ID) + " waits for " + Describe(halt.Cause.ID) + ", which fails"
}

// isAppliedEarly reports whether an object is in a stage before the one in which its unit
// fails. See ApplyAllStaged in fluxcd/pkg/ssa.
func (out *Outcome) isAppliedEarly(u *engine.Unit, o *object.Object) bool {
	if u.Release != nil {
		return o.Role == object.ChartCRD && !out.failures.Refused[o]
	}
	isClass := func(o *object.Object) bool { return strings.HasSuffix(o.Kind, "Class") }
	isRefusedClass := func(o *object.Object) bool { return isClass(o) && out.failures.Refused[o] }
	return ready.StageOf(u, o) == ready.Begun || isClass(o) && !slices.ContainsFunc(u.Result.Objects, isRefusedClass)
}

// Describe names an object in a sentence.
func Describe(id object.ID) string { return strings.Replace(id.String(), "/", " ", 1) }
