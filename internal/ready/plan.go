package ready

import (
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
)

// Options say what units wait for, beside what their definitions name.
type Options struct {
	// RenderOnly has units wait only for what keeps them from being rendered.
	RenderOnly bool
	// Uses returns the namespaces and CRDs that a unit's objects need.
	Uses func(*engine.Unit) []Use
	// Makers has, for a unit that misses an object, a failed one that may have it.
	Makers map[*engine.Unit]*engine.Unit
	// IsRunning, if set, reports whether a running cluster has an object already. by is
	// what needs it, if it is a namespace or a CRD.
	IsRunning func(target string, id object.ID, by *object.Object) bool
}

// A Use is a unit's need of a namespace, or of the CRDs of a group.
type Use struct {
	What object.ID
	// By is the first object that needs it, or the unit's own for a release's storage.
	By *object.Object
	// From provides it at the given stage. It is nil if nothing does.
	From  *engine.Unit
	Stage Stage
}

// A Plan says what each unit waits for.
type Plan struct {
	Stalls []Stall
	// Cycles have been cut out of the plan.
	Cycles []Cycle

	cluster *engine.Cluster
	options Options
	waits   graph
}

// A Stall is an entry of dependsOn that a new cluster never gets past.
type Stall struct {
	Unit, On *engine.Unit
	Index    int // in dependsOn
	Cause    StallCause
	Err      error // for BadExpression and FailingExpression
}

// A StallCause says why a dependency is never met.
type StallCause uint8

// The causes.
const (
	BadExpression     StallCause = iota // readyExpr does not compile
	FalseExpression                     // readyExpr is false, whatever the dependency's status
	FailingExpression                   // readyExpr reads a field that is not there
	Suspended
)

// NewPlan returns the plan of a cluster.
func NewPlan(cluster *engine.Cluster, options Options) *Plan {
	p := &Plan{cluster: cluster, options: options, waits: graph{}}
	for _, u := range cluster.Units {
		p.plan(u)
	}
	_, p.Cycles = p.waits.settle(cluster.Units, nil)
	if p.knowsOrder() || options.RenderOnly {
		return p
	}

	// A running cluster has its namespaces and CRDs, in whatever order it got them.
	// The cycles through them are only of note, so the plan does not wait for them.
	inNewCluster := p.waits.clone()
	for _, u := range cluster.Units {
		p.planUses(inNewCluster, u)
	}
	_, more := inNewCluster.settle(cluster.Units, nil)
	p.Cycles = append(p.Cycles, more...)
	return p
}

// knowsOrder reports whether it is known which namespaces and CRDs are there at the start.
func (p *Plan) knowsOrder() bool { return p.cluster.ClosedWorld || p.options.IsRunning != nil }

func (p *Plan) isRunning(target string, id object.ID, by *object.Object) bool {
	return p.options.IsRunning != nil && p.options.IsRunning(target, id, by)
}

func (p *Plan) plan(u *engine.Unit) {
	for stage := Begun; stage <= Ready; stage++ {
		p.waits.add(u, stage, wait{on: milestone{u, stage - 1}})
	}
	if !u.Root && u.Parent != nil && !p.isRunning("", u.ID, nil) {
		p.waits.add(u, Created, wait{on: milestone{u.Parent, Applied}})
	}
	if u.Result.Skipped {
		return
	}
	if maker := p.options.Makers[u]; maker != nil {
		p.waits.add(u, Begun, wait{on: milestone{maker, Begun}, isMaker: true})
	}
	for i, dependency := range u.DependsOn {
		if other := p.cluster.Unit(dependency.ID); other != nil {
			field := object.Path{"spec", "dependsOn"}.Index(i).Child("name")
			p.waits.add(u, Begun, wait{
				on: milestone{other, p.awaited(u, i, other)}, what: other.ID, of: u.ID, field: field,
			})
		}
	}
	if p.options.RenderOnly {
		return
	}
	p.planNeeds(u)
	if p.knowsOrder() {
		p.planUses(p.waits, u)
	}
	p.planHealth(u)
}

// planNeeds has a unit wait for the sources, variables and values that it reads.
func (p *Plan) planNeeds(u *engine.Unit) {
	for _, need := range u.Result.Needs {
		provider, _ := p.cluster.Get("", need.By)
		// What another controller makes from a declaration is not waited for.
		isMadeByFlux := need.By == need.ID || need.ID.Kind == "ExternalArtifact"
		isThere := p.cluster.IsThere(need.ID) || p.isRunning("", need.By, nil)
		if provider.Owner != nil && isMadeByFlux && !need.Optional && !isThere {
			p.waits.add(u, Begun, wait{
				on: milestone{provider.Owner, Applied}, what: need.ID, of: need.Of, field: need.Field,
			})
		}
	}
}

// planUses has a unit wait for the namespaces and CRDs that it needs.
func (p *Plan) planUses(waits graph, u *engine.Unit) {
	for _, use := range p.options.Uses(u) {
		if use.From != nil && use.From != u && !p.isRunning(u.Target, use.What, use.By) {
			waits.add(u, StageOf(u, use.By), wait{on: milestone{use.From, use.Stage}, what: use.What, isUse: true})
		}
	}
}

// planHealth has a Kustomization wait for the units whose health it checks.
func (p *Plan) planHealth(u *engine.Unit) {
	if u.Kustomization == nil || u.Target != "" {
		return
	}
	for _, check := range u.HealthChecks() {
		if other := p.cluster.Unit(check.ID); other != nil && other != u && !other.Suspended {
			p.waits.add(u, Ready, wait{on: milestone{other, Ready}, what: other.ID, of: u.ID, field: check.Field})
		}
	}
}

// awaited returns the stage that an entry of dependsOn waits for.
func (p *Plan) awaited(u *engine.Unit, index int, other *engine.Unit) Stage {
	dependency := u.DependsOn[index]
	if dependency.Exists {
		return Created
	}
	if p.options.RenderOnly {
		return Ready
	}
	stall := Stall{Unit: u, On: other, Index: index}
	if dependency.ReadyExpr != "" && p.meetsExpression(dependency.ReadyExpr, stall) {
		return Created
	}
	if other.Suspended && p.isStillReady(other, u) {
		return Created
	}
	if other.Suspended {
		p.stall(stall, Suspended, nil)
		return Created
	}
	return Ready
}

// isStillReady reports whether a suspended unit of a running cluster satisfies one that depends
// on it. A Kustomization also wants a dependency with its own source to have the same revision.
func (p *Plan) isStillReady(suspended, dependant *engine.Unit) bool {
	sharesSource := suspended.Kustomization != nil && dependant.Kustomization != nil &&
		suspended.SourceID() == dependant.SourceID()
	return p.isRunning("", suspended.ID, nil) && len(suspended.Result.Objects) > 0 && !sharesSource
}

// meetsExpression reports whether a readyExpr lets a unit go ahead as soon as its
// dependency exists. It notes the stall if the expression is never met.
func (p *Plan) meetsExpression(expression string, stall Stall) bool {
	program, err := compileReady(expression)
	if err != nil {
		p.stall(stall, BadExpression, err)
		return false
	}
	holds, known, err := evaluateReady(program, stall.Unit.Definition, stall.On.Definition)
	if err != nil {
		p.stall(stall, FailingExpression, err)
	} else if known && !holds {
		p.stall(stall, FalseExpression, nil)
	}
	controller, _ := p.cluster.Settings().ControllerOf(stall.Unit.Manifest)
	return holds && !controller.AdditiveCEL
}

func (p *Plan) stall(stall Stall, cause StallCause, err error) {
	stall.Cause, stall.Err = cause, err
	p.Stalls = append(p.Stalls, stall)
}
