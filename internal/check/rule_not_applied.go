package check

import (
	"cmp"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/merge"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/result"
)

var notAppliedRule = &Rule{
	Name:     "not-applied",
	Severity: result.Warning,
	Summary:  "Flux succeeds, but never applies the change",
	Doc: "This rule needs a base. Flux reconciles without an error, but does not apply a change to a chart in\n" +
		"Git whose version stays the same, to a chart's `crds/`, to an object annotated with `ssa:\n" +
		"IfNotPresent`, to a field listed in `spec.ignore`, or to a suspended unit.",
	Scope: AfterMerging,
	Run:   checkApplied,
}

// A held is some changes of one unit that are held back for one reason.
type held struct {
	unit *engine.Unit
	hold merge.Hold
}

func checkApplied(p *Pass) {
	if p.Cluster != p.Outcome.Head {
		return
	}
	steps := map[held][]*merge.Step{}
	for _, step := range p.Outcome.Steps {
		if step.Hold != merge.NotHeld {
			key := held{p.Unit(cmp.Or(step.New, step.Old).Owner.ID), step.Hold}
			steps[key] = append(steps[key], step)
		}
	}
	for _, u := range p.Units {
		// The release is upgraded, but with the chart as it was.
		if u.Result.Action.StaleChart && u.Result.Action.Kind == engine.Upgrade {
			steps[held{u, merge.SameChartVersion}] = nil
		}
	}
	for key, group := range steps {
		if key.unit != nil {
			p.report(key.unit, p.notApplied(key, group))
		}
	}
}

func (p *Pass) notApplied(key held, steps []*merge.Step) *draft {
	u := key.unit
	var names []string
	for _, step := range steps {
		names = append(names, merge.Describe(cmp.Or(step.New, step.Old).ID()))
	}
	spot := p.tracer.Unit(u, trace.At())
	var hint string
	switch key.hold {
	case merge.SameChartVersion:
		if pos, isLocal := p.tracer.ChartVersion(u); isLocal {
			spot = trace.Spot{Pos: pos}
		}
		hint = "raise the version in Chart.yaml, or set reconcileStrategy: Revision"
	case merge.CRDPolicy:
		if changed := p.tracer.Change(u, cmp.Or(p.Outcome.Before(u), u), p.Outcome.Base, nil, ""); changed.Line > 0 {
			spot = changed
		}
		hint = "set upgrade.crds: CreateReplace in the HelmRelease"
	case merge.Suspended:
		spot = p.tracer.Unit(u, trace.At("spec", "suspend"))
		hint = "remove suspend: true from " + merge.Describe(u.ID)
	case merge.IgnoredFields:
		spot = p.tracer.Unit(u, trace.At("spec", "ignore"))
		hint = "change those fields in the cluster, or remove them from spec.ignore"
	case merge.IfNotPresent:
		spot = p.tracer.Field(u, steps[0].New.Object, trace.At())
		hint = "remove " + flux.IfNotPresent.String() + " from the object, or make the same change in the cluster"
	default:
		spot = p.tracer.Field(u, steps[0].New.Object, trace.At())
		hint = "remove " + flux.ReconcileDisabled.Key + " or " + flux.Ignore.Key +
			" from the object in the cluster, with kubectl annotate or kubectl label"
	}
	what := cmp.Or(listFew(names), "the chart of "+merge.Describe(u.ID))
	return finding(spot, "the change to %s is not applied, because %s", what, key.hold).hint("%s", hint)
}
