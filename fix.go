package preflux

import (
	"context"
	"maps"
	"slices"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fix"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/internal/tree"
)

// Fix returns the mechanical edits after which Flux itself gets it right, and
// what [Test] reports once they are made. Nothing is written until the edits are
// given to [Apply]. They hold whole files, Secrets included: to show them, use
// [PlanFix].
//
// Each edit is verified by rendering every cluster of the repository again, and
// kept only if nothing else changes.
func Fix(ctx context.Context, options Options) ([]Edit, *Report, error) {
	plan, err := PlanFix(ctx, options)
	if plan == nil {
		return nil, nil, err
	}
	return plan.Edits, plan.Left, err
}

// A FixPlan is what [Fix] returns, with a form of the edits that is safe to show.
type FixPlan struct {
	Edits []Edit
	// Preview has the same edits without the lines that may hold a Secret's value.
	// It has no Root, and is not for [Apply].
	Preview []Edit
	Left    *Report
}

// PlanFix is [Fix] for a caller that shows the edits.
func PlanFix(ctx context.Context, options Options) (*FixPlan, error) {
	s, err := open(ctx, options, purpose{predicts: true})
	if err != nil {
		return nil, err
	}
	defer s.close()
	f := &fixer{
		session: s, editable: newEditable(s.head),
		edited: map[string][]byte{}, fixed: map[string][]Finding{},
		failures: map[attempt]int{}, abandoned: map[attempt]bool{}, shown: map[attempt]Finding{},
	}
	// One edit uncovers the next: in the layer below, or further on in a script.
	for round := 0; ; round++ {
		s.head.files = f.editable.committed(f.edited)
		summaries, err := s.test(ctx)
		if err != nil {
			return nil, err
		}
		offered := f.offered(summaries)
		if len(offered) == 0 || round == mostRounds {
			return f.plan(summaries)
		}
		if f.clusters == nil {
			if f.clusters, err = f.judgeAll(ctx, f.edited); err != nil {
				return nil, err
			}
			if err := f.editable.protect(f.clusters, s.Limits); err != nil {
				return nil, err
			}
		}
		if err := f.keepSound(ctx, offered); err != nil {
			return nil, err
		}
	}
}

const mostRounds = 200

type fixer struct {
	*session
	editable  *editable
	edited    map[string][]byte    // as they are to be on disk
	clusters  []fix.Judged         // all of the repository's, with those edits
	fixed     map[string][]Finding // by file
	failures  map[attempt]int      // how many edits for a finding were dropped
	abandoned map[attempt]bool
	shown     map[attempt]Finding
}

// An attempt identifies a finding from one trial to the next.
type attempt struct {
	cluster, unit, rule, file, message string
	line                               int
}

func attemptOf(f check.Finding) attempt {
	return attempt{f.Cluster, f.Unit, f.Rule, f.File, f.Message, f.Line}
}

func (f *fixer) plan(summaries []*summary) (*FixPlan, error) {
	names := slices.Sorted(maps.Keys(f.edited))
	censor := fix.NewCensor(f.clusters, names)
	plan := &FixPlan{}
	for _, name := range names {
		before, _ := f.editable.disk.ReadFile(name) // A new file has no text before.
		edit := Edit{Root: f.head.root, File: name, Before: string(before), After: string(f.edited[name]), Fixes: f.fixed[name]}
		shown := Edit{File: name, Fixes: edit.Fixes}
		shown.Before, shown.After = censor.Texts(name, edit.Before, edit.After)
		plan.Edits, plan.Preview = append(plan.Edits, edit), append(plan.Preview, shown)
	}
	var err error
	plan.Left, err = f.report(summaries)
	return plan, err
}

// offered returns the remedies to try next: of one kind, and one for a line.
func (f *fixer) offered(summaries []*summary) (offered []check.Finding) {
	for _, sum := range summaries {
		for _, found := range sum.findings {
			finding := found.Finding
			f.shown[attemptOf(finding)] = found.shown
			clashes := func(other check.Finding) bool {
				return fix.SameLine(other, finding) || other.Remedy.Kind != finding.Remedy.Kind
			}
			if finding.Remedy != nil && !f.abandoned[attemptOf(finding)] && !slices.ContainsFunc(offered, clashes) {
				offered = append(offered, finding)
			}
		}
	}
	return offered
}

// judgeAll renders every unit of every cluster with some files edited, whatever
// is selected or suspended. The clusters always come in the same order.
func (f *fixer) judgeAll(ctx context.Context, edited map[string][]byte) ([]fix.Judged, error) {
	var jobs []engine.Job
	for _, dir := range slices.Compact([]string{f.head.dir, "."}) {
		side := *f.head
		side.dir, side.files = dir, f.editable.committed(nil)
		found, err := f.jobs(&side)
		if err != nil && !isAbsent(err) {
			return nil, err
		}
		for _, job := range found {
			if !slices.ContainsFunc(jobs, func(known engine.Job) bool { return known.Path() == job.Path() }) {
				jobs = append(jobs, job)
			}
		}
	}
	side := *f.head
	side.files = f.editable.committed(edited)
	sources, err := f.localSources(&side)
	if err != nil {
		return nil, err
	}
	return each(jobs, func(job engine.Job) (fix.Judged, error) {
		job.Repository, job.Sources, job.Resume = side.files, sources, anyUnit
		cluster, err := f.converge(ctx, job)
		if err != nil {
			return fix.Judged{}, err
		}
		return fix.Judged{Cluster: cluster, Findings: check.Run(cluster, trace.New(cluster), f.checkOptions()).Findings}, nil
	})
}

// keepSound keeps all the remedies if they hold together, or else those of each
// half that do.
func (f *fixer) keepSound(ctx context.Context, remedies []check.Finding) error {
	edited, touched := maps.Clone(f.edited), map[string][]Finding{}
	var made []check.Finding
	for _, finding := range remedies {
		changes := fix.Apply(tree.Overlay(f.editable.disk, edited), finding, f.failures[attemptOf(finding)])
		if len(changes) == 0 || !f.editable.mayWrite(changes) {
			f.abandoned[attemptOf(finding)] = true
			continue
		}
		made = append(made, finding)
		for name, data := range changes {
			edited[name], touched[name] = data, append(touched[name], f.shown[attemptOf(finding)])
		}
	}
	if len(made) == 0 {
		return nil
	}
	next, err := f.judgeAll(ctx, edited)
	switch {
	case err != nil:
		return err
	case f.isSound(next, made, slices.Collect(maps.Keys(touched))):
		for name, findings := range touched {
			f.fixed[name] = append(f.fixed[name], findings...)
		}
		f.edited, f.clusters = edited, next
		return nil
	case len(made) == 1:
		f.failures[attemptOf(made[0])]++
		return nil
	}
	if err := f.keepSound(ctx, made[:len(made)/2]); err != nil {
		return err
	}
	return f.keepSound(ctx, made[len(made)/2:])
}

// isSound reports whether the remedies' findings are gone from the next clusters,
// and nothing else has changed.
func (f *fixer) isSound(next []fix.Judged, remedies []check.Finding, files []string) bool {
	left := map[attempt]bool{}
	for i, after := range next {
		if !fix.Harmless(f.clusters[i], after, remedies, files) {
			return false
		}
		for _, finding := range after.Findings {
			left[attemptOf(finding)] = true
		}
	}
	return !slices.ContainsFunc(remedies, func(r check.Finding) bool { return left[attemptOf(r)] })
}
