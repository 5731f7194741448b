package check

import (
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/result"
	"github.com/preflux/preflux/internal/trace"
)

// A stage is how far a unit gets. Each needs the one before.
type stage uint8

const (
	created stage = iota // its definition is applied
	begun                // its CRDs, namespaces and cluster roles are
	applied              // all its objects are
	ready
)

// stageOf returns the stage in which a unit applies an object.
func stageOf(u *engine.Unit, o *object.Object) stage {
	if u.Kustomization != nil && (o.IsCRD() || o.Is("", "Namespace") || o.Kind == "ClusterRole") {
		return begun
	}
	return applied
}

// A milestone is a unit's reaching a stage.
type milestone struct {
	unit  *engine.Unit
	stage stage
}

// A wait is one milestone's need of another.
type wait struct {
	on milestone
	// what is waited for, and the field that says so. They are zero for the order
	// of a unit's own stages, and for a parent.
	what, of object.ID
	field    object.Path
	isUse    bool // what is a namespace or a CRD
}

// A judgement finds which milestones a new cluster reaches.
type judgement struct {
	*checker
	waits map[milestone][]wait
	// cause has, for each milestone that is settled, the unit that keeps it from
	// being reached, or nil.
	cause map[milestone]*engine.Unit
	trail []milestone
	open  map[milestone]int // index in trail
}

func (c *checker) judge() {
	j := &judgement{checker: c, waits: map[milestone][]wait{}}
	for _, u := range c.Units {
		j.plan(u)
	}
	c.verdict.Status, c.verdict.BlockedBy = map[*engine.Unit]result.Status{}, map[*engine.Unit]*engine.Unit{}
	j.settleAll()
	if !c.Engine.ClosedWorld && !c.RenderOnly {
		j.assumeOrder()
	}
	// A unit is blocked by its parent, a source or a dependency. That an error also
	// fails the health checks above it is told with the error, unless every status
	// is to be exactly a new cluster's.
	c.verdict.HeldBy = map[*engine.Unit]*engine.Unit{}
	for _, u := range c.Units {
		if cause := j.cause[milestone{u, ready}]; cause != u && !c.Engine.ClosedWorld {
			c.verdict.HeldBy[u], j.waits[milestone{u, ready}] = cause, j.waits[milestone{u, ready}][:1]
		}
	}
	j.settleAll()
	for _, u := range c.Units {
		status, cause := result.Passed, j.cause[milestone{u, ready}]
		_, failed := c.stops[u]
		switch parentCause := j.cause[milestone{u, created}]; {
		case parentCause != nil:
			status, cause = result.Blocked, parentCause
		case u.Suspended && u.Aside:
			status = result.Suspended
		case failed:
			status = result.Failed
		case cause != nil:
			status = result.Blocked
		}
		if c.verdict.Status[u] = status; status == result.Blocked {
			c.verdict.BlockedBy[u] = cause
		}
	}
}

func (j *judgement) settleAll() {
	j.cause = map[milestone]*engine.Unit{}
	for _, u := range j.Units {
		for settled := false; !settled; {
			j.trail, j.open = nil, map[milestone]int{}
			settled = j.settle(milestone{u, ready})
		}
	}
}

func (j *judgement) add(u *engine.Unit, at stage, w wait) {
	j.waits[milestone{u, at}] = append(j.waits[milestone{u, at}], w)
}

func (j *judgement) plan(u *engine.Unit) {
	for at := begun; at <= ready; at++ {
		j.add(u, at, wait{on: milestone{u, at - 1}})
	}
	if !u.Root && u.Parent != nil {
		j.add(u, created, wait{on: milestone{u.Parent, applied}})
	}
	if u.Suspended && u.Aside {
		return
	}
	if maker := j.checker.waits[u]; maker != nil {
		j.add(u, begun, wait{on: milestone{maker, begun}})
	}
	for i, dependency := range u.DependsOn {
		if other := j.Unit(dependency.ID); other != nil {
			j.add(u, begun, wait{on: milestone{other, j.awaited(u, i, other)}, what: other.ID, of: u.ID, field: dependsOn(i).Path})
		}
	}
	if j.RenderOnly {
		return
	}
	for _, need := range u.Needs {
		// What another controller makes from a declaration is not waited for.
		placed, exists := j.Get("", need.By)
		if exists && placed.Owner != nil && !need.Optional && (need.By == need.ID || need.ID.Kind == "ExternalArtifact") && !j.IsThere(need.ID) {
			j.add(u, begun, wait{on: milestone{placed.Owner, applied}, what: need.ID, of: need.Of, field: need.Field})
		}
	}
	if j.Engine.ClosedWorld {
		j.planUses(u)
	}
	j.planHealth(u)
}

// planUses has a unit wait for the namespaces and CRDs that it needs.
func (j *judgement) planUses(u *engine.Unit) {
	for _, use := range j.uses[u] {
		if use.from != nil && use.from != u {
			j.add(u, stageOf(u, use.by), wait{on: milestone{use.from, use.stage}, what: use.what, isUse: true})
		}
	}
}

// assumeOrder lists the namespaces and CRDs that a new cluster could never get. A
// running one has them, in whatever order it got them.
func (j *judgement) assumeOrder() {
	inNewCluster := &judgement{checker: j.checker, waits: map[milestone][]wait{}}
	for m, waits := range j.waits {
		inNewCluster.waits[m] = slices.Clone(waits)
	}
	for _, u := range j.Units {
		inNewCluster.planUses(u)
	}
	inNewCluster.settleAll()
}

// planHealth has a Kustomization wait for the units whose health it checks.
func (j *judgement) planHealth(u *engine.Unit) {
	if u.Kustomization == nil || u.Target != "" {
		return
	}
	for _, check := range u.HealthChecks() {
		if other := j.Unit(check.ID); other != nil && other != u && !other.Suspended {
			j.add(u, ready, wait{on: milestone{other, ready}, what: other.ID, of: u.ID, field: check.Field})
		}
	}
}

// awaited returns the stage that an entry of dependsOn waits for.
func (j *judgement) awaited(u *engine.Unit, i int, other *engine.Unit) stage {
	dependency := u.DependsOn[i]
	if dependency.Exists {
		return created
	}
	if j.RenderOnly {
		return ready
	}
	if dependency.ReadyExpr != "" {
		spot := func() trace.Spot {
			return j.tracer.Unit(u, trace.Query{Path: object.Path{"spec", "dependsOn"}.Index(i).Child("readyExpr")})
		}
		controller, _ := j.Settings().ControllerOf(u.Manifest)
		switch holds, known, err := evaluateReady(dependency.ReadyExpr, u.Manifest, other.Manifest); {
		case err != nil:
			j.report(u, failure(diag.RuleDependency, spot(), "readyExpr does not compile: %v", err).hint("write a CEL expression over dep and self that gives a boolean"))
		case known && !holds:
			j.report(u, failure(diag.RuleDependency, spot(), "readyExpr is false for %s, so %s waits for ever", other.ID, u.ID).hint("change the expression, or what it reads"))
		case known && !controller.AdditiveCEL:
			return created
		}
	}
	if !other.Suspended {
		return ready
	}
	d := failure(diag.RuleDependency, j.tracer.Unit(u, dependsOn(i)), "%s depends on %s, which is suspended and so never becomes ready", u.ID, other.ID).
		hint("resume it, or remove the dependency")
	if !j.Engine.ClosedWorld {
		d.assume().Message = u.ID.String() + " depends on " + other.ID.String() + ", which is suspended; it is taken to have been ready before"
	}
	j.report(u, d)
	return created
}

// settle finds what keeps a milestone from being reached. It returns false if it
// met a cycle, which it has then reported and cut.
func (j *judgement) settle(m milestone) bool {
	if _, settled := j.cause[m]; settled {
		return true
	}
	if from, again := j.open[m]; again {
		j.cut(j.trail[from:])
		return false
	}
	j.open[m], j.trail = len(j.trail), append(j.trail, m)
	var cause *engine.Unit
	for _, w := range j.waits[m] {
		if !j.settle(w.on) {
			return false
		}
		if cause == nil {
			cause = j.cause[w.on]
		}
	}
	if at, failed := j.stops[m.unit]; failed && at <= m.stage && j.cause[milestone{m.unit, created}] == nil {
		cause = m.unit
	}
	delete(j.open, m)
	j.cause[m], j.trail = cause, j.trail[:len(j.trail)-1]
	return true
}

// cut reports a cycle at its weakest link, and removes that.
func (j *judgement) cut(cycle []milestone) {
	var at milestone
	var index, weakest int
	var names []string
	for n, m := range cycle {
		next := cycle[(n+1)%len(cycle)]
		i := slices.IndexFunc(j.waits[m], func(w wait) bool { return w.on == next })
		if w := weakness(j.waits[m][i]); w > weakest || at.unit == nil {
			at, index, weakest = m, i, w
		}
		if !slices.Contains(names, m.unit.ID.String()) {
			names = append(names, m.unit.ID.String())
		}
	}
	w := j.waits[at][index]
	j.waits[at] = slices.Delete(j.waits[at], index, index+1)
	if w.isUse && !j.Engine.ClosedWorld {
		j.assume(at.unit, assumption(result.AssumedOther, orderHint,
			"%s is there already: %s needs it, but it comes from %s, which cannot go first", w.what, at.unit.ID, w.on.unit.ID))
		return
	}
	spot := j.tracer.Object(w.of, trace.Query{Path: w.field})
	if weakest < weakNeed {
		j.report(at.unit, failure(diag.RuleDependency, spot, "these wait for each other, so none is ever ready: %s", strings.Join(names, ", ")).
			hint("remove this dependency, or another in the cycle"))
		return
	}
	d := failure(diag.RuleDependency, spot, "%s needs %s before it can apply anything, but that comes from %s, which cannot go first", at.unit.ID, w.what, w.on.unit.ID)
	if w.on.unit == at.unit {
		d.Message = at.unit.ID.String() + " needs " + w.what.String() + " before it can apply anything, but is itself what applies it"
	}
	d.hint("move it to a Kustomization that goes first; if it is put there by hand when a cluster is set up, declare it under external in .preflux.yaml (preflux init does that)")
	if d.Missing = w.what; weakest == weakBootstrap && !j.Engine.ClosedWorld {
		d.assumeThat(assumedObject(w.what)).Message += "; it is taken to be there already"
	}
	j.report(at.unit, d)
}

// How likely a link of a cycle is to be what the user has to hear about.
const (
	weakHealth = iota + 1
	weakDependsOn
	weakNeed
	weakBootstrap // it is usual to make this by hand, once
)

func weakness(w wait) int {
	switch {
	case w.what == object.ID{}:
		return 0
	case w.what.Kind == "Secret" || w.what.Group == engine.SourceGroup:
		return weakBootstrap
	case w.what != w.on.unit.ID:
		return weakNeed
	case w.field[1] == "dependsOn":
		return weakDependsOn
	}
	return weakHealth
}
