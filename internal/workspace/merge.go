package workspace

import (
	"maps"
	"slices"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/merge"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// merged is what comes of merging the head of one cluster into its base.
type merged struct {
	baseExit *exit
	// earlier is the verdict on the base, and verdict that on the head. verdict is nil if the
	// change removes the cluster.
	earlier, verdict *check.Verdict
	outcome          *merge.Outcome
	// review has the findings about the outcome, and silenced counts those that were left out.
	review   []reported
	silenced int
}

// merges reports whether the call predicts a merge onto a running cluster.
func (c *call) merges() bool { return c.purpose.compares || c.purpose.predicts && c.hasBase() }

// merge completes a scope whose two sides have been converged.
func (sc *scope) merge() (err error) {
	if sc.before, err = sc.upgradedBefore(); err != nil {
		return err
	}
	m := &merged{baseExit: newExit(sc.before), earlier: &check.Verdict{}}
	sc.merged = m
	if sc.cluster == nil {
		sc.exit, m.outcome = newExit(nil), merge.New(sc.before, nil).Play(merge.Failures{})
		sc.reviewOutcome()
		return sc.run.Err()
	}

	// Findings are about the cluster as it would be if nothing failed, so that one run shows them all.
	model, err := sc.settle(merge.New(sc.before, sc.cluster))
	if err != nil {
		return err
	}
	sc.cluster, sc.exit = model.Head, newExit(model.Head)
	sc.judgeMerge(model)
	m.outcome = model.Play(m.verdict.Failures)
	if err := sc.followFailures(); err != nil {
		return err
	}
	sc.reviewOutcome()
	sc.noteAffected()
	return sc.run.Err()
}

// upgradedBefore returns the base with one upgrade of each release that the change upgrades, so
// that the two sides differ by the change alone.
func (sc *scope) upgradedBefore() (*engine.Cluster, error) {
	upgrades := map[object.ID]bool{}
	for _, u := range unitsOf(sc.cluster) {
		if u.Result.Action.Kind == engine.Upgrade {
			upgrades[u.ID] = true
		}
	}
	if len(upgrades) == 0 || sc.before.ClosedWorld {
		return sc.before, nil
	}
	installed, job := sc.before, sc.before.Job
	job.Running, job.Upgrades = func() *engine.Cluster { return installed }, upgrades
	return sc.run.Converge(job)
}

// mostKeptRounds bounds how far units that are left behind are followed to what they leave behind.
const mostKeptRounds = 8

// settle converges the head again until its units read what the cluster really holds.
func (sc *scope) settle(model *merge.Merge) (*merge.Merge, error) {
	for range mostKeptRounds {
		next, err := sc.keeping(model.Play(merge.Failures{}))
		if next == nil || err != nil {
			return model, err
		}
		model = next
	}
	return model, nil
}

// keeping converges the head of an outcome with the objects that it keeps. It returns nil
// if the head has them all already.
func (sc *scope) keeping(outcome *merge.Outcome) (*merge.Merge, error) {
	job, kept := outcome.Head.Job, outcome.Kept()
	maps.Copy(kept, job.Kept.Objects)
	if len(kept) == len(job.Kept.Objects) {
		return nil, nil
	}
	job.Kept = engine.Kept{From: outcome.Base, Objects: kept}
	head, err := sc.run.Converge(job)
	return merge.New(outcome.Base, head), err
}

// judgeMerge gives the verdicts on the base and on the head.
//
// If the caller wants no unit's status, it first spares the units that the change leaves as they are. That is a
// third of a diff from an empty cache. What was spared may bear on any finding, so if there is one to tell of,
// it starts again without sparing.
func (sc *scope) judgeMerge(model *merge.Merge) {
	options := sc.mergeOptions(model)
	options.SpareUnchanged = sc.purpose.needsNoVerdicts && options.Unchanged != nil &&
		len(model.Head.Kept.Objects) == 0 && !slices.ContainsFunc(model.Head.Units, (*engine.Unit).Failed)
	sc.judgeSides(model, options)
	isTold := func(f check.Finding) bool { return f.IsNew() || f.Unreachable }
	if options.SpareUnchanged && slices.ContainsFunc(sc.merged.verdict.Findings, isTold) {
		options.SpareUnchanged = false
		sc.judgeSides(model, options)
	}
}

func (sc *scope) judgeSides(model *merge.Merge, head check.Options) {
	m, base := sc.merged, sc.checkOptions(sc.base)
	base.Unchanged, base.SpareUnchanged = head.Unchanged, head.SpareUnchanged
	if sc.before != nil {
		m.earlier = check.Run(sc.before, m.baseExit.tracer, base)
	}
	head.Earlier = m.earlier
	m.verdict = check.Run(model.Head, sc.exit.tracer, head)
}

// mergeOptions are those for judging the head of a merge.
func (sc *scope) mergeOptions(model *merge.Merge) check.Options {
	options := sc.checkOptions(sc.head)
	options.Base, options.Earlier = model.Base, sc.merged.earlier
	if !sc.configChanged() {
		options.Unchanged = check.UnchangedBy(model)
	}
	if model.Base != nil {
		options.Merge = model
	}
	return options
}

// followFailures corrects the outcome for the units that go on with their old definitions,
// variables or values, because what would update those fails.
func (sc *scope) followFailures() error {
	m := sc.merged
	model, err := sc.keeping(m.outcome)
	if model == nil || err != nil {
		return err
	}
	verdict := check.Run(model.Head, trace.New(model.Head), sc.mergeOptions(model))
	m.outcome = model.Play(verdict.Failures)
	for _, u := range sc.cluster.Units {
		real := model.Head.Unit(u.ID)
		isStuck := verdict.Status[real] == result.Failed || verdict.Status[real] == result.Blocked
		if isStuck && m.verdict.Status[u] == result.Passed {
			m.verdict.Status[u] = result.Blocked
			m.verdict.BlockedBy[u] = u.Parent
		}
	}
	return nil
}

// reviewOutcome reports what is lost or not applied, each on the side that has its line.
func (sc *scope) reviewOutcome() {
	m := sc.merged
	headExit := sc.exit
	if m.outcome.Head != sc.cluster {
		headExit = newExit(m.outcome.Head)
	}
	for _, exits := range [][2]*exit{{headExit, m.baseExit}, {m.baseExit, headExit}} {
		own, other := exits[0], exits[1]
		if own.cluster == nil {
			continue
		}
		options := sc.checkOptions(sc.head)
		options.Outcome = m.outcome
		verdict := check.Run(own.cluster, own.tracer, options)
		for _, count := range verdict.Silenced {
			m.silenced += count
		}
		for _, f := range verdict.Findings {
			// It may name objects of both sides.
			f.Message, f.Hint, f.New = other.names.Text(f.Message), other.names.Text(f.Hint), new(true)
			if sc.selector.picks(f.Of) {
				m.review = append(m.review, reported{f, own.finding(f)})
			}
		}
	}
}

// noteAffected notes the units to which the change gives a new finding or another status.
func (sc *scope) noteAffected() {
	m := sc.merged
	sc.affected = map[*engine.Unit]bool{}
	for _, f := range m.verdict.Findings {
		if f.IsNew() {
			sc.affected[f.Of] = true
		}
	}
	// A diff tells of what the change brings, and not of how far an old error reaches.
	if sc.purpose.compares && len(sc.affected) == 0 {
		return
	}
	for _, u := range sc.cluster.Units {
		status := m.verdict.Status[u]
		if status != result.Passed && status != m.earlier.Status[sc.before.Unit(u.ID)] {
			sc.affected[u] = true
		}
	}
}

// addMerge adds to a summary what only a merge has.
func (sc *scope) addMerge(sum *summary) {
	m := sc.merged
	hasNewError := map[*engine.Unit]bool{}
	for i, f := range sum.findings {
		hasNewError[f.Of] = hasNewError[f.Of] || f.IsNew() && f.Severity == result.Error
		// Git no longer has the definition of a unit that is left behind.
		if before := sc.before.Unit(f.Of.ID); f.File == "" && before != nil {
			sum.findings[i].shown.Pos = m.baseExit.tracer.Unit(before, trace.At()).Pos
			sum.findings[i].shown.OnBase = true
			sum.findings[i].shown.Notes = append(f.shown.Notes, result.Note{
				Message: "the cluster keeps this definition, since the change to it is not applied or not pruned",
			})
		}
	}
	for i, u := range sc.cluster.Units {
		sum.cluster.Units[i].AlreadyFailing = sum.cluster.Units[i].Status == result.Failed && !hasNewError[u]
	}
	if sc.NewOnly || sc.purpose.compares {
		// An error that keeps the change from being seen counts even if it is old.
		sum.findings = slices.DeleteFunc(sum.findings, func(f reported) bool {
			isUnrendered := f.Severity == result.Error && (f.Of.Failed() || f.Unreachable)
			return !f.IsNew() && !isUnrendered
		})
	}
	sum.findings = append(sum.findings, m.review...)
	sum.silenced += m.silenced
}
