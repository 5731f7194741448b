// Package check judges a converged cluster: what Flux will refuse, what it will
// do that nobody intended, and which units become ready.
//
// Call [Run]. Each [Rule] has a file, rule_NAME.go, and a line in rules.go. The other
// files hold what several rules share. A finding may quote a secret: it says what it
// is about, so that the library can hide that before the finding leaves it.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/merge"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/result"
)

// Options say how much is checked.
type Options struct {
	// RenderOnly reports only what keeps a unit from being rendered.
	RenderOnly bool
	// Base, if set, is the cluster before a change. What it has is not assumed to
	// exist once it is gone.
	Base *engine.Cluster
	// Merge, if set, has the cluster judged as one that runs the base already.
	Merge *merge.Merge
	// Earlier, if set, is the verdict on the base, by which a finding is new or not.
	Earlier *Verdict
	// Unchanged, if set, has units to which the API server says nothing new. With SpareUnchanged
	// it is not asked, so those units lack its findings, and statuses do not follow from them.
	Unchanged      *Unchanged
	SpareUnchanged bool
	// Outcome, if set, is all that is reported on. The cluster may be either side of it.
	Outcome *merge.Outcome
	// CheckImages has registries asked for container images.
	CheckImages bool
	// Silenced, if set, is asked about each finding.
	Silenced func(result.Finding) bool
	// Levels has "error", "warning" or [Off] for the rules whose severity the user states.
	Levels map[string]string
	// Trusted, if set, has the only ignore comments that count.
	Trusted tree.Tree
}

// Off is the level of a rule whose findings are all silenced.
const Off = "off"

// A Verdict is the judgement of one cluster.
type Verdict struct {
	ready.Verdict
	Findings    []Finding    // sorted
	Assumptions []Assumption // sorted
	// Silenced counts the findings of each unit that were left out.
	Silenced map[*engine.Unit]int
	// Failures are those that a merge brings.
	Failures merge.Failures
}

// Run judges a cluster.
func Run(cluster *engine.Cluster, tracer *trace.Tracer, options Options) *Verdict {
	e := &examination{
		Options: options, Cluster: cluster, tracer: tracer, rules: rules,
		overruled: map[*engine.Unit]result.Status{}, uncheckedBy: map[*engine.Unit]*engine.Unit{},
		verdict: Verdict{Silenced: map[*engine.Unit]int{}},
	}
	var group sync.WaitGroup
	for _, rule := range rules {
		if rule.Run != nil && e.isIn(rule.Scope) {
			group.Go(func() {
				pass := &Pass{e, rule}
				defer pass.survive(e.Units[0])
				rule.Run(pass)
			})
		}
	}
	group.Wait()
	e.verdict.Findings = withoutEchoes(e.verdict.Findings)
	slices.SortFunc(e.verdict.Findings, func(a, b Finding) int {
		return cmp.Or(a.Compare(b.Finding), cmp.Compare(a.Hint, b.Hint))
	})
	if e.Earlier != nil {
		e.compareWithBase()
	}
	if e.plan != nil {
		e.verdict.Verdict = e.plan.Judge(stopsOf(e.verdict.Findings))
		e.overrule()
	}
	e.finish()
	return &e.verdict
}

func (e *examination) isIn(scope Scope) bool {
	switch {
	case e.Outcome != nil:
		return scope == AfterMerging
	case e.RenderOnly:
		return scope == WhenRendering
	case e.Plain:
		return scope == WhenRendering || scope == WhenBuilding
	}
	return scope != AfterMerging && (scope != WhenMerging || e.Merge != nil)
}

// overrule gives their status to the units that Flux may well apply, and that hold
// back no others, but that have not passed.
func (e *examination) overrule() {
	v := &e.verdict
	for u, status := range e.overruled {
		if v.Status[u] != result.Passed {
			continue
		}
		v.Status[u] = status
		if cause := e.uncheckedBy[u]; cause != nil && status == result.Unchecked {
			v.BlockedBy[u] = cause
		}
	}
}

// stopsOf returns, for each unit with an error, the earliest stage that one keeps it from.
func stopsOf(findings []Finding) map[*engine.Unit]ready.Stage {
	stops := map[*engine.Unit]ready.Stage{}
	for _, f := range findings {
		isFluxs := f.Severity == result.Error && !f.Unchecked && !f.isRaised
		if earlier, found := stops[f.Of]; isFluxs && (!found || f.stops < earlier) {
			stops[f.Of] = f.stops
		}
	}
	return stops
}

// finish sorts the assumptions, and has each cause say what it blocks.
func (e *examination) finish() {
	v := &e.verdict
	slices.SortFunc(v.Assumptions, func(a, b Assumption) int {
		return cmp.Or(a.compare(b), cmp.Compare(a.rank(), b.rank()))
	})
	v.Assumptions = slices.CompactFunc(v.Assumptions, func(a, b Assumption) bool { return a.compare(b) == 0 })

	blocks, holds := map[*engine.Unit][]string{}, map[*engine.Unit]int{}
	for _, u := range e.Units {
		if cause := v.BlockedBy[u]; cause != nil {
			blocks[cause] = append(blocks[cause], u.ID.String())
		} else if cause := v.HeldBy[u]; cause != nil {
			holds[cause]++
		}
	}
	for i := range v.Findings {
		f := &v.Findings[i]
		if f.Severity != result.Error {
			continue
		}
		f.Blocks = blocks[f.Of]
		if held := holds[f.Of]; held > 1 {
			message := fmt.Sprintf("through health checks, %d more units wait until this is fixed", held)
			f.Notes = append(f.Notes, result.Note{Message: message})
		}
		delete(blocks, f.Of)
		delete(holds, f.Of)
	}
}
