package preflux

import (
	"context"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fix"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/tree"
)

// Fix returns the mechanical edits after which Flux itself gets it right, and
// what [Test] reports once they are made. Each edit is verified by rendering
// again. Nothing is written until the edits are given to [Apply].
func Fix(ctx context.Context, options Options) ([]Edit, *Report, error) {
	s, err := open(ctx, options, purpose{predicts: true})
	if err != nil {
		return nil, nil, err
	}
	defer s.close()
	f := &fixer{session: s, original: s.head.files, fixed: map[string][]Finding{}, tried: map[attempt]bool{}}
	if f.current, err = f.try(ctx, map[string][]byte{}); err != nil {
		return nil, nil, err
	}
	// One edit uncovers the next: in the layer below, or further on in a script.
	for rounds, more := 0, true; more && rounds < mostRounds; rounds++ {
		if more, err = f.round(ctx); err != nil {
			return nil, nil, err
		}
	}
	var edits []Edit
	for _, name := range slices.Sorted(maps.Keys(f.current.files)) {
		before, _ := f.original.ReadFile(name) // A new file has no text before.
		edits = append(edits, Edit{Root: s.head.root, File: name, Before: string(before), After: string(f.current.files[name]), Fixes: f.fixed[name]})
	}
	report, err := s.report(f.current.summaries)
	return edits, report, err
}

const mostRounds = 200

type fixer struct {
	*session
	original tree.Tree
	current  *trial
	fixed    map[string][]Finding // by file
	tried    map[attempt]bool
}

// A trial is the repository with some files changed, and what comes of it.
type trial struct {
	files     map[string][]byte
	summaries []*summary
	findings  []check.Finding
	units     map[[2]string]*engine.Unit // by cluster and name
}

// An attempt identifies a finding from one trial to the next.
type attempt struct {
	cluster, unit, rule, file, message string
	line                               int
}

func attemptOf(f check.Finding) attempt {
	return attempt{f.Cluster, f.Unit, f.Rule, f.File, f.Message, f.Line}
}

func (f *fixer) try(ctx context.Context, files map[string][]byte) (_ *trial, err error) {
	t := &trial{files: files, units: map[[2]string]*engine.Unit{}}
	f.head.files = tree.Overlay(f.original, files)
	var mutex sync.Mutex
	t.summaries, err = f.test(ctx, func(cluster *engine.Cluster) {
		mutex.Lock()
		defer mutex.Unlock()
		for _, u := range cluster.Units {
			t.units[[2]string{cluster.Name, u.ID.String()}] = u
		}
	})
	for _, sum := range t.summaries {
		if sum != nil {
			t.findings = append(t.findings, sum.findings...)
		}
	}
	return t, err
}

// round tries the remedies on offer, of one kind and one for a line, and reports
// whether there were any.
func (f *fixer) round(ctx context.Context) (bool, error) {
	var offered []check.Finding
	for _, finding := range f.current.findings {
		clashes := func(other check.Finding) bool {
			return sameLine(other, finding) || other.Remedy.Kind != finding.Remedy.Kind
		}
		if finding.Remedy != nil && !f.tried[attemptOf(finding)] && !slices.ContainsFunc(offered, clashes) && !f.current.isWantedAsItIs(finding) {
			offered = append(offered, finding)
		}
	}
	return len(offered) > 0, f.keepSound(ctx, offered)
}

func sameLine(a, b check.Finding) bool { return a.File == b.File && a.Line == b.Line }

// affected returns the units with a finding on the line of a remedy, and those
// that define them.
func (t *trial) affected(remedies ...check.Finding) map[*engine.Unit]bool {
	units := map[*engine.Unit]bool{}
	for _, f := range t.findings {
		if f.Remedy != nil && slices.ContainsFunc(remedies, func(r check.Finding) bool { return sameLine(r, f) }) {
			for _, u := range append(f.Of.Ancestors(), f.Of) {
				units[u] = true
			}
		}
	}
	return units
}

// isWantedAsItIs reports whether an expression that is to be escaped is also read
// by a unit that has no trouble with it.
func (t *trial) isWantedAsItIs(f check.Finding) bool {
	if f.Remedy.Kind != check.Escape {
		return false
	}
	affected := t.affected(f)
	for _, u := range t.units {
		if !affected[u] && u.Files != nil &&
			slices.ContainsFunc(u.Read(), func(name string) bool { return path.Join(u.Files.Top, name) == f.File }) {
			return true
		}
	}
	return false
}

// keepSound keeps all the remedies if they hold together, or else those of each
// half that do.
func (f *fixer) keepSound(ctx context.Context, remedies []check.Finding) error {
	if len(remedies) == 0 {
		return nil
	}
	files := maps.Clone(f.current.files)
	touched := map[string][]Finding{}
	for _, finding := range remedies {
		for name, data := range fix.Apply(tree.Overlay(f.original, files), finding) {
			files[name], touched[name] = data, append(touched[name], finding.Finding)
		}
	}
	next, err := f.try(ctx, files)
	switch {
	case err != nil:
		return err
	case f.current.improvedBy(next, remedies):
		for name, findings := range touched {
			f.fixed[name] = append(f.fixed[name], findings...)
		}
		f.current = next
		return nil
	case len(remedies) == 1:
		f.tried[attemptOf(remedies[0])] = true
		return nil
	}
	if err := f.keepSound(ctx, remedies[:len(remedies)/2]); err != nil {
		return err
	}
	return f.keepSound(ctx, remedies[len(remedies)/2:])
}

// improvedBy reports whether the remedies' findings are gone from the next trial,
// and nothing else has suffered.
func (t *trial) improvedBy(next *trial, remedies []check.Finding) bool {
	errorsIn := func(of *trial, cluster, unit string) (count int) {
		for _, f := range of.findings {
			if f.Severity == Error && f.Remedy == nil && f.Cluster == cluster && f.Unit == unit {
				count++
			}
		}
		return count
	}
	remedied := t.affected(remedies...)
	for _, f := range next.findings {
		if slices.ContainsFunc(remedies, func(r check.Finding) bool { return attemptOf(r) == attemptOf(f) }) {
			return false
		}
	}
	for key, u := range t.units {
		after := next.units[key]
		if after == nil || after.Failed() && !u.Failed() {
			return false
		}
		// A file may be shared with a unit that had nothing wrong with it.
		line := append(u.Ancestors(), u)
		affected := remedied[u] || slices.ContainsFunc(line, func(above *engine.Unit) bool {
			return slices.ContainsFunc(remedies, func(r check.Finding) bool { return r.Of.ID == above.ID })
		})
		retyped := remedies[0].Remedy.Kind == check.Quote && slices.ContainsFunc(line, engine.Retypes)
		if !affected && !retyped && !slices.EqualFunc(u.Objects, after.Objects, (*object.Object).SameAs) {
			return false
		}
		if !affected && errorsIn(next, key[0], key[1]) > errorsIn(t, key[0], key[1]) {
			return false
		}
	}
	return !slices.ContainsFunc(next.findings, func(f check.Finding) bool {
		return f.Severity == Error && f.Remedy == nil && errorsIn(t, f.Cluster, f.Unit) == 0 &&
			slices.ContainsFunc(remedies, func(r check.Finding) bool { return sameLine(r, f) })
	})
}
