package workspace

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fix"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// Fix returns the mechanical edits after which Flux itself gets it right.
func (w *Workspace) Fix(ctx context.Context, options option.Call) (*result.FixPlan, error) {
	if len(options.Overlay) > 0 {
		return nil, errors.New("a fix edits the files on disk, so it takes no overlay")
	}
	c, err := w.begin(ctx, options, purpose{predicts: true})
	if err != nil {
		return nil, err
	}
	defer c.close()
	f := &fixer{
		call: c, editable: newEditable(&c.head.checkout),
		edited: map[string][]byte{}, fixed: map[string][]result.Finding{},
		failures: map[attempt]int{}, abandoned: map[attempt]bool{}, shown: map[attempt]result.Finding{},
	}
	// One edit uncovers the next: in the layer below, or further on in a script.
	for round := 0; ; round++ {
		c.head.files = f.editable.committed(f.edited)
		summaries, err := c.test()
		if err != nil {
			return nil, err
		}
		offered := f.offered(summaries)
		if len(offered) == 0 || round == mostRounds {
			return f.plan(summaries)
		}
		if f.clusters == nil {
			if f.clusters, err = f.judgeAll(f.edited); err != nil {
				return nil, err
			}
			if err := f.editable.protect(f.clusters, c.limits); err != nil {
				return nil, err
			}
		}
		if err := f.keepSound(offered); err != nil {
			return nil, err
		}
	}
}

const mostRounds = 200

type fixer struct {
	*call
	editable  *editable
	edited    map[string][]byte           // as they are to be on disk
	clusters  []fix.Judged                // all of the repository's, with those edits
	fixed     map[string][]result.Finding // by file
	failures  map[attempt]int             // how many edits for a finding were dropped
	abandoned map[attempt]bool
	shown     map[attempt]result.Finding
}

// An attempt identifies a finding from one trial to the next.
type attempt struct {
	cluster, unit, rule, file, message string
	line                               int
}

func attemptOf(f check.Finding) attempt {
	return attempt{f.Cluster, f.Unit, f.Rule, f.File, f.Message, f.Line}
}

func (f *fixer) plan(summaries []*summary) (*result.FixPlan, error) {
	names := slices.Sorted(maps.Keys(f.edited))
	censor := fix.NewCensor(f.clusters, names)
	plan := &result.FixPlan{}
	for _, name := range names {
		before, _ := f.editable.disk.ReadFile(name) // A new file has no text before.
		edit := result.Edit{
			Root: f.head.root, File: name, Before: string(before), After: string(f.edited[name]), Fixes: f.fixed[name],
		}
		shown := result.Edit{File: name, Fixes: edit.Fixes}
		shown.Before, shown.After = censor.Texts(name, edit.Before, edit.After)
		plan.Edits = append(plan.Edits, edit)
		plan.Preview = append(plan.Preview, shown)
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
func (f *fixer) judgeAll(edited map[string][]byte) ([]fix.Judged, error) {
	var jobs []engine.Job
	for _, dir := range slices.Compact([]string{f.head.dir, "."}) {
		unedited := f.head.withFiles(f.editable.committed(nil))
		unedited.dir, unedited.only = dir, nil
		found, err := f.jobs(unedited)
		if err != nil && !isAbsent(err) {
			return nil, err
		}
		for _, job := range found {
			if !slices.ContainsFunc(jobs, func(known engine.Job) bool { return known.Path() == job.Path() }) {
				jobs = append(jobs, job)
			}
		}
	}
	trial := f.head.withFiles(f.editable.committed(edited))
	sources, err := f.localSources(trial)
	if err != nil {
		return nil, err
	}
	snapshot := f.snapshot(trial, sources)
	return each(jobs, func(job engine.Job) (fix.Judged, error) {
		job.Snapshot, job.Resume = snapshot, anyUnit
		cluster, err := f.run.Converge(job)
		if err != nil {
			return fix.Judged{}, err
		}
		return fix.Judged{
			Cluster: cluster, Findings: check.Run(cluster, trace.New(cluster), f.checkOptions(f.head)).Findings,
		}, nil
	})
}

// keepSound keeps all the remedies if they hold together, or else those of each
// half that do.
func (f *fixer) keepSound(remedies []check.Finding) error {
	edited, touched := maps.Clone(f.edited), map[string][]result.Finding{}
	var made []check.Finding
	for _, finding := range remedies {
		files := tree.Overlay(f.editable.disk, edited)
		changes := fix.Apply(files, finding, f.failures[attemptOf(finding)])
		if finding.Remedy.Kind == check.MigrateAPI && len(changes) > 0 {
			maps.Copy(changes, fix.MigratePatches(tree.Overlay(files, changes), finding, f.editable.yamlFiles))
		}
		if len(changes) == 0 || !f.editable.mayWrite(changes) {
			f.abandoned[attemptOf(finding)] = true
			continue
		}
		made = append(made, finding)
		for name, data := range changes {
			edited[name] = data
			touched[name] = append(touched[name], f.shown[attemptOf(finding)])
		}
	}
	if len(made) == 0 {
		return nil
	}
	next, err := f.judgeAll(edited)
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
	if err := f.keepSound(made[:len(made)/2]); err != nil {
		return err
	}
	return f.keepSound(made[len(made)/2:])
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
