package check

import (
	"cmp"
	"strings"
	"sync"

	"github.com/preflux/preflux/internal/admission"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/parallel"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A Pass is one rule's look at a cluster.
type Pass struct {
	*examination
	rule *Rule
}

// An examination is what the rules share while they judge one cluster.
type examination struct {
	Options
	*engine.Cluster
	tracer *trace.Tracer
	rules  []*Rule

	// These are facts that several rules ask for. Each is worked out once.
	remarks     memo.Map[*engine.Unit, map[site][]engine.Remark]
	variables   memo.Map[*engine.Unit, []string]
	diagnoses   memo.Map[*engine.Unit, trace.Diagnosis]
	excuses     memo.Map[*engine.Unit, *engine.Excuse]
	servings    memo.Map[*engine.Unit, *serving]
	chains      memo.Map[string, *admission.Chain] // by target
	validations memo.Map[*engine.Unit, []refusal]
	wired       memo.Map[*engine.Unit, map[object.ID]wiring]
	listed      memo.Map[engine.Location, *targetIndex] // by target and kind
	operated    memo.Map[string, []*object.Object]      // by target
	podIndexes  memo.Map[*engine.Cluster, podIndex]
	unread      memo.Map[*engine.Cluster, []string]

	// plan is left by the dependency rule.
	plan *ready.Plan

	mutex   sync.Mutex
	verdict Verdict
	// overruled has the units that are unchecked, or fail only by the user's rules.
	// uncheckedBy has, for some of the first, the unchecked unit that may provide what they miss.
	overruled   map[*engine.Unit]result.Status
	uncheckedBy map[*engine.Unit]*engine.Unit
	forced      []*object.Object // past a policy
}

// A site is a field of one object.
type site struct {
	id   object.ID
	path string
}

// eachUnit calls check for every unit that is not suspended, in parallel.
func (p *Pass) eachUnit(check func(*engine.Unit)) {
	p.Run.InParallel(len(p.Units), func(i int) {
		u := p.Units[i]
		defer p.survive(u)
		if !u.Result.Skipped {
			check(u)
		}
	})
}

// survive turns a panic into a finding, so that the other units are still checked.
func (p *Pass) survive(u *engine.Unit) {
	if cause := recover(); cause != nil {
		d := failure(trace.Spot{Pos: result.Pos{File: p.Path()}}, "Preflux crashed while checking %s: %v", u.ID, cause)
		d.Unreachable = true
		p.report(u, d.hint("this is a bug in Preflux; please report it"))
	}
}

// report completes and keeps a finding, unless it is silenced. It returns
// whether an error stands.
func (p *Pass) report(u *engine.Unit, d *draft) bool {
	d.Rule = cmp.Or(d.Rule, p.rule.Name)
	d.Severity = cmp.Or(d.Severity, p.rule.Severity)
	if p.RenderOnly && d.Severity != result.Error {
		return false
	}
	p.complete(u, d)
	if d.Rule == assumedName && d.Severity == result.Warning {
		a := d.assumption
		if a.Kind == "" {
			a = Assumption{Kind: result.AssumedOther, Finding: d.Finding}
		}
		a.Reported = true
		p.assume(u, a)
	}
	kept, silenced := d.Finding, false
	// Silence cannot make a partial render pass for a whole one.
	if !p.RenderOnly && !d.Unreachable {
		level := p.Levels[d.Rule]
		silenced = p.silenced(kept.Finding) || level == Off
		kept.Severity = cmp.Or(result.Severity(level), d.Severity)
	}

	p.mutex.Lock()
	defer p.mutex.Unlock()
	if silenced {
		p.verdict.Silenced[u]++
		return false
	}
	kept.isRaised = kept.Severity == result.Error && d.Severity != result.Error
	p.verdict.Findings = append(p.verdict.Findings, kept)
	switch {
	case kept.Severity == result.Error && d.Unchecked:
		p.overruled[u] = cmp.Or(p.overruled[u], result.Unchecked)
	case kept.isRaised:
		p.overruled[u] = result.Failed
	}
	return d.Severity == result.Error && kept.Severity == result.Error
}

func (p *Pass) complete(u *engine.Unit, d *draft) {
	if via := d.Spot.Via; via != nil && via.Result.Variables != nil {
		p.noteVariables(d, via)
	}
	if d.Spot.Remote != "" {
		d.note(result.Pos{}, "it is at %s, in a source outside this repository", d.Spot.Remote)
	}
	if d.File == "" {
		d.Pos = p.tracer.Unit(u, trace.At()).Pos
	}
	d.Of, d.Unit = u, u.ID.String()
	if about := d.Spot.Of.Object; about != nil {
		d.Object, d.Field = about.ID().String(), d.Spot.Field.String()
	}
	d.Cluster = p.Name
	d.Fixable = d.Remedy != nil
}

// noteVariables says where the variables in a finding's field are set.
func (p *Pass) noteVariables(d *draft, via *engine.Unit) {
	expressions := postbuild.Expressions(d.Spot.Text)
	if strings.Contains(d.Spot.Text, "\n") {
		expressions = postbuild.Expressions(p.tracer.Line(d.Pos))
	}
	for _, e := range expressions {
		for _, name := range e.Names() {
			source, found := via.Result.Variables.Find(name)
			if !found || e.Escaped {
				continue
			}
			pos := p.tracer.Variable(via, source, name).Pos
			value, isPublic := p.ShownVariable(via, source, name)
			if source.IsSecret() || !isPublic || len(value) > 80 {
				d.note(pos, "%s is set by %s", name, cmp.Or(source.ID.Name, "postBuild.substitute"))
			} else {
				d.note(pos, "%s is set to %q here", name, value)
			}
		}
	}
}

// remarksAt returns a unit's remarks on one field of an object.
func (p *Pass) remarksAt(u *engine.Unit, id object.ID, field object.Path) []engine.Remark {
	return p.remarks.Get(u, func() map[site][]engine.Remark {
		index := map[site][]engine.Remark{}
		for _, remark := range u.Result.Build.Remarks {
			at := site{remark.Object, remark.Path.String()}
			index[at] = append(index[at], remark)
		}
		return index
	})[site{id, field.String()}]
}

// fieldOf returns a field of one of a unit's objects, as a remark names them.
func (p *Pass) fieldOf(u *engine.Unit, remark engine.Remark, needle string) trace.Spot {
	o := u.Result.Object(remark.Object)
	if o == nil {
		return p.tracer.Unit(u, trace.At("spec", "path"))
	}
	return p.tracer.Field(u, o, trace.Query{Path: remark.Path, Needle: needle})
}

// perObject returns what find has for each of a unit's objects, by index, where that is anything.
func perObject[T any](u *engine.Unit, find func(i int) []T) map[int][]T {
	lists := make([][]T, len(u.Result.Objects))
	parallel.Each(len(lists), func(i int) { lists[i] = find(i) })
	found := map[int][]T{}
	for i, list := range lists {
		if len(list) > 0 {
			found[i] = list
		}
	}
	return found
}
