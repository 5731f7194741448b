package check

import (
	"slices"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/merge"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A findingKey is equal for one finding on both sides, though its line moves.
type findingKey struct{ rule, severity, unit, message string }

func keyOf(f Finding) findingKey {
	key := findingKey{f.Rule, string(f.Severity), f.Unit, f.Message}
	// A warning that many units share is told of once, at whichever comes first.
	if f.Severity == result.Warning {
		key.unit = ""
	}
	return key
}

// IsNew reports whether a change brings the finding.
func (f *Finding) IsNew() bool { return f.New != nil && *f.New }

// compareWithBase says of each finding whether it is new, and works out what the new errors stop.
func (e *examination) compareWithBase() {
	old := map[findingKey]int{}
	for _, f := range e.Earlier.Findings {
		old[keyOf(f)]++
	}
	var brought []Finding
	for i := range e.verdict.Findings {
		f := &e.verdict.Findings[i]
		f.New = new(old[keyOf(*f)] <= 0)
		old[keyOf(*f)]--
		if f.IsNew() && e.Merge != nil {
			e.excuseIfUnsent(f)
			// The base is judged as a new cluster, to which a policy may answer otherwise.
			if f.isServersAnswer && e.Unchanged.has(f.Of) {
				f.New = new(false)
				continue
			}
			e.pointAtChange(f)
			brought = append(brought, *f)
		}
	}
	if e.Merge == nil || e.plan == nil {
		return
	}
	// The base is taken to be running, so only a new error holds anything back.
	failures := merge.Failures{
		Halts: e.plan.Halts(stopsOf(brought)), Invalid: map[*object.Object]bool{}, Refused: map[*object.Object]bool{},
	}
	for _, f := range brought {
		if o := f.Spot.Of.Object; f.Severity == result.Error && o != nil {
			failures.Refused[o] = true
			failures.Invalid[o] = failures.Invalid[o] || f.isInvalid
		}
	}
	for _, o := range e.forced {
		failures.Invalid[o] = true
	}
	e.verdict.Failures = failures
}

// rulesOnSending find errors only in what Flux sends to the API server.
var rulesOnSending = []string{"schema", "admission", "forbidden"}

// excuseIfUnsent makes a warning of an error in something that the merge does not send.
func (e *examination) excuseIfUnsent(f *Finding) {
	if f.Severity != result.Error || f.Unreachable || f.isRaised {
		return
	}
	hold := merge.NotHeld
	switch about := f.Spot.Of; {
	case slices.Contains(rulesOnSending, f.Rule) && about.Owner == f.Of && about.Object != f.Of.Manifest:
		hold = e.Merge.Holds(f.Of, about.Object)
	case slices.Contains(rulesOnSending, f.Rule) || f.Rule == "chart":
		hold = merge.HoldOf(f.Of)
	}
	if hold != merge.NotHeld {
		f.Severity = result.Warning
		f.Notes = append(f.Notes, result.Note{Message: "this does not fail yet, because " + hold.String()})
	}
}

// pointAtChange moves a finding from a release's name to the line that the change has touched.
func (e *examination) pointAtChange(f *Finding) {
	u, before := f.Of, e.Merge.Before(f.Of)
	if u.Release == nil || before == nil || f.Pos != e.tracer.Unit(u, trace.At()).Pos {
		return
	}
	if spot := e.tracer.Change(u, before, e.Merge.Base, f.Spot.Of.Object, f.Message); spot.Line > 0 {
		spot.Of, spot.Field = f.Spot.Of, f.Spot.Field
		f.Spot, f.Pos = spot, spot.Pos
	}
}

// ratcheted leaves out the problems of a custom resource that come from a change to its CRD, and
// that the API server tolerates in an object which it holds already.
func (p *Pass) ratcheted(u *engine.Unit, o *object.Object, problems []apiserver.Problem) []apiserver.Problem {
	if p.Merge == nil {
		return problems
	}
	update, isUpdate := p.Merge.Request(u, o)
	if !isUpdate || update.CRD == nil {
		return problems
	}
	standing := p.Server().Ratchet(update, problems)
	// What the base's CRD refuses too may never have been stored, so that stays an error.
	var refusedBefore []apiserver.Problem
	if served := p.Merge.Base.API(u.Target, update.Old.APIVersion, o.Kind); len(served) > 0 {
		refusedBefore = p.Server().Validate(update.Old, served[0].CRD.Object)
	}
	return slices.DeleteFunc(slices.Clone(problems), func(problem apiserver.Problem) bool {
		isSame := func(other apiserver.Problem) bool { return other.Message == problem.Message }
		return !slices.ContainsFunc(standing, isSame) && !slices.ContainsFunc(refusedBefore, isSame)
	})
}
