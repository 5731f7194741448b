package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var dependencyRule = &Rule{
	Name:     dependencyName,
	Severity: result.Error,
	Summary:  "A source, dependency or referenced object is missing, or dependencies form a cycle",
	Doc: "An object named by `sourceRef`, `dependsOn`, `substituteFrom` or `valuesFrom` does not exist, the\n" +
		"dependencies form a cycle, no controller reconciles a unit or its source, or a health check can\n" +
		"never pass. With a base, it also reports a change that removes the root Kustomization, its source or the\n" +
		"FluxInstance.",
	Scope: WhenRendering,
	Run:   checkDependencies,
}

const dependencyName = "dependency"

func checkDependencies(p *Pass) {
	p.eachUnit(func(u *engine.Unit) {
		if d := p.obstacle(u, engine.BadReference, ""); d != nil {
			p.listValuesKeys(d, u)
			p.report(u, d)
		}
		if !p.RenderOnly && !p.Plain {
			p.controllers(u)
			p.suspendedSources(u)
			p.healthExpressions(u)
			p.healthChecks(u)
			p.resourceSetNeeds(u)
		}
	})
	s := &search{
		Pass: p, told: map[object.ID]*engine.Unit{}, makers: map[*engine.Unit]*engine.Unit{},
		untold: map[*engine.Unit]*draft{},
	}
	for _, u := range p.Units {
		if !u.Result.Skipped {
			s.needs(u)
		}
	}
	if p.Plain {
		return
	}
	p.prunedOwnSource()

	uses := func(u *engine.Unit) []ready.Use { return p.serving(u).uses }
	options := ready.Options{RenderOnly: p.RenderOnly, Uses: uses, Makers: s.makers}
	if p.Merge != nil {
		options.IsRunning = p.Merge.IsRunning
	}
	p.plan = ready.NewPlan(p.Cluster, options)
	for _, stall := range p.plan.Stalls {
		p.report(stall.Unit, p.stalled(stall))
	}
	for _, cycle := range p.plan.Cycles {
		if cycle.Link == ready.ByMaker {
			p.report(cycle.Unit, s.untold[cycle.Unit])
		} else {
			p.cycle(cycle)
		}
	}
}

// listValuesKeys completes the finding for a key of valuesFrom that its ConfigMap or Secret lacks.
func (p *Pass) listValuesKeys(d *draft, u *engine.Unit) {
	if u.Result.Values == nil {
		return
	}
	for i, source := range u.Result.Values.Sources {
		if !slices.Equal(u.Result.Obstacle.Field, object.Path{"spec", "valuesFrom"}.Index(i)) {
			continue
		}
		if offered, isThere := p.offer(p.Cluster, "", source.ID); isThere {
			d.hint("valuesKey names the key: %s", choiceHint("key", source.Key, p.shownParts(offered)))
		}
	}
}

func (p *Pass) stalled(stall ready.Stall) *draft {
	u, other := stall.Unit.ID, stall.On.ID
	if stall.Cause == ready.Suspended {
		spot := p.tracer.Unit(stall.Unit, dependsOn(stall.Index))
		d := finding(spot, "%s depends on %s, which is suspended and so never becomes ready", u, other)
		if !p.ClosedWorld {
			d.Message = fmt.Sprintf("%s depends on %s, which is suspended; Preflux assumes that it was ready before", u,
				other)
			d.asAssumption()
		}
		return d.hint("remove suspend: true from %s, or remove this entry of dependsOn", other)
	}
	field := object.Path{"spec", "dependsOn"}.Index(stall.Index).Child("readyExpr")
	spot := p.tracer.Unit(stall.Unit, trace.Query{Path: field})
	if stall.Cause == ready.BadExpression {
		return finding(spot, "readyExpr does not compile: %v", stall.Err).
			hint("write a CEL expression that returns a boolean; dep is the dependency, and self is this object")
	}
	if stall.Cause == ready.FailingExpression {
		return finding(spot, "readyExpr fails for %s, so %s never reconciles: %v", other, u, stall.Err).
			hint("set the field, or test for it with has(); Flux leaves out most fields that are false or empty")
	}
	return finding(spot, "readyExpr is false for %s, so %s never reconciles", other, u).
		hint("change the expression, or the fields that it compares; dep is the dependency, and self is this object")
}

func (p *Pass) cycle(cycle ready.Cycle) {
	u := cycle.Unit
	isExcused := cycle.IsUse && !p.ClosedWorld && p.Merge == nil
	// No order of units can help a Kustomization that needs the CRDs of its own release.
	isOwnRelease := cycle.On.Release != nil && cycle.On.Parent == u && cycle.What.Group != ""
	isFirst := func() bool {
		i := slices.IndexFunc(p.plan.Cycles, func(other ready.Cycle) bool {
			return other.Unit == u && other.On == cycle.On && other.What.Group != ""
		})
		return p.plan.Cycles[i].What == cycle.What
	}
	if isExcused && (!isOwnRelease || !isFirst()) {
		p.assume(u, assumption(result.AssumedOther, orderHint,
			"%s exists already: %s needs it, but it comes from %s, which cannot be reconciled first", cycle.What, u.ID,
			cycle.On.ID))
		return
	}
	spot := p.tracer.Object(cycle.Of, trace.Query{Path: cycle.Field})
	if isRootsOwnWait(cycle) && !p.ClosedWorld {
		d := finding(spot, "%s depends on %s, which it applies itself; Preflux assumes that it exists already", u.ID,
			cycle.On.ID)
		p.report(u, d.asAssumption().hint(orderHint))
		return
	}
	if i := slices.IndexFunc(p.serving(u).uses, func(use ready.Use) bool { return use.What == cycle.What }); i >= 0 {
		spot = p.tracer.Field(u, p.serving(u).uses[i].By, trace.At())
	}
	if cycle.Link < ready.ByNeed {
		var names []string
		for _, member := range cycle.Units {
			names = append(names, member.ID.String())
		}
		d := finding(spot, "these wait for each other, so none is ever ready: %s", strings.Join(names, ", "))
		p.report(u, d.hint("remove this dependency, or another one in the cycle"))
		return
	}

	why := fmt.Sprintf("that comes from %s, which cannot be reconciled first", cycle.On.ID)
	if cycle.On == u {
		why = "it applies that object itself"
	}
	d := finding(spot, "%s needs %s before it can apply anything, but %s", u.ID, cycle.What, why)
	d.hint("move it to a Kustomization that is reconciled earlier; if it is created by hand when a cluster is set " +
		"up, list it under external in .preflux.yaml (preflux init does that)")
	d.Missing = cycle.What
	if cycle.IsUse && isOwnRelease {
		d.hint("move the objects that need the CRDs of %s to a Kustomization that depends on this one", cycle.On.ID)
	}
	if isExcused {
		d.asAssumption().Message += "; Preflux assumes that it exists already"
		d.Missing = object.ID{}
	} else if cycle.Link == ready.ByBootstrap && !p.ClosedWorld {
		d.Message += "; Preflux assumes that it exists already"
		d.asAssumptionOf(assumedObject(cycle.What))
	}
	p.report(u, d)
}

// isRootsOwnWait reports whether a cycle is only the root's dependsOn for what it has
// applied. Whatever set Flux up has then applied the entry once without that.
func isRootsOwnWait(cycle ready.Cycle) bool {
	root := cycle.Unit
	return root.Root && cycle.Link == ready.ByDependsOn && !slices.ContainsFunc(cycle.Units, func(u *engine.Unit) bool {
		return slices.ContainsFunc(u.DependsOn, func(d flux.Dependency) bool { return d.ID == root.ID })
	})
}
