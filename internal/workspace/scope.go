package workspace

import (
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A scope is a converged cluster, and the units of it that a call is about.
//
// The whole cluster is always rendered and checked. A scope only filters the
// result, so what it covers is exactly as in a full run.
type scope struct {
	*call
	cluster *engine.Cluster // nil in a diff that removes it
	exit    *exit
	// before is the cluster on the base. It is nil if the cluster is new, or if
	// nothing is compared.
	before *engine.Cluster
	// narrowed says that only what the change reaches is wanted.
	narrowed bool
	// changed are the units whose inputs the change may touch, and affected those
	// that it gives a new finding or another status.
	changed  map[object.ID]bool
	affected map[*engine.Unit]bool
}

// scopeOf converges a cluster. With a base, it narrows the scope to what the
// change reaches, which for a change to the configuration is everything.
func (c *call) scopeOf(p pair) (*scope, error) {
	sc, err := c.convergeBoth(p, c.selector.names)
	if err != nil {
		return nil, err
	}
	if (c.Base != "" || c.PathOrig != "") && !c.configChanged() {
		sc.narrowToChange()
	}
	return sc, nil
}

// convergeBoth converges each side of a cluster, with the suspended units that
// resume picks.
func (c *call) convergeBoth(p pair, resume func(*engine.Unit) bool) (*scope, error) {
	sc := &scope{call: c}
	var group errgroup.Group
	start := func(job *engine.Job, into **engine.Cluster) {
		if job == nil {
			return
		}
		resumed := *job
		resumed.Resume = resume
		group.Go(func() (err error) {
			*into, err = c.run.Converge(resumed)
			return err
		})
	}
	start(p.head, &sc.cluster)
	start(p.base, &sc.before)
	if err := group.Wait(); err != nil {
		return nil, err
	}
	sc.exit = newExit(sc.cluster)
	return sc, nil
}

func (sc *scope) narrowToChange() {
	sc.narrowed = true
	sc.changed = engine.Changed(sc.before, sc.cluster)
}

func (sc *scope) reached(u *engine.Unit) bool {
	return !sc.narrowed || sc.changed[u.ID] || sc.affected[u]
}

func (sc *scope) selected(u *engine.Unit) bool { return sc.selector.picks(u) && sc.reached(u) }

// judge checks the cluster.
func (sc *scope) judge(renderOnly bool) *check.Verdict {
	options := sc.checkOptions(sc.head)
	options.RenderOnly = renderOnly
	options.Base = sc.before
	return check.Run(sc.cluster, sc.exit.tracer, options)
}

// novel returns the findings that the base does not have, and notes the units
// that are affected.
func (sc *scope) novel(verdict *check.Verdict) []check.Finding {
	if sc.before == nil {
		return verdict.Findings
	}
	earlier := check.Run(sc.before, trace.New(sc.before), sc.checkOptions(sc.base))
	old := map[findingKey]int{}
	for _, f := range earlier.Findings {
		old[keyOf(f)]++
	}
	sc.affected = map[*engine.Unit]bool{}
	var found []check.Finding
	for _, f := range verdict.Findings {
		if key := keyOf(f); old[key] > 0 {
			old[key]--
			continue
		}
		found = append(found, f)
		sc.affected[f.Of] = true
	}
	for _, u := range sc.cluster.Units {
		if verdict.Status[u] != earlier.Status[sc.before.Unit(u.ID)] {
			sc.affected[u] = true
		}
	}
	return found
}

// A findingKey is equal for one finding on both sides, though its line moves.
type findingKey struct{ rule, severity, unit, message string }

func keyOf(f check.Finding) findingKey {
	key := findingKey{f.Rule, string(f.Severity), f.Unit, f.Message}
	// A warning that many units share is told of once, at whichever comes first.
	if f.Severity == result.Warning {
		key.unit = ""
	}
	return key
}

// relevant returns the findings of the selected units, and the errors that block
// those or may hide others.
func (sc *scope) relevant(verdict *check.Verdict) []check.Finding {
	blocking := map[*engine.Unit]bool{}
	// A unit that may hide a reader of the selected paths is selected itself.
	named := slices.ContainsFunc(sc.cluster.Units, sc.selector.names) || len(sc.selector.paths) > 0
	for _, u := range sc.cluster.Units {
		switch {
		case sc.selected(u):
			blocking[verdict.BlockedBy[u]] = true
			blocking[verdict.HeldBy[u]] = true
		case !named && u.Release == nil && u.Failed() && sc.reached(u):
			blocking[u] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(verdict.Findings), func(f check.Finding) bool {
		return !sc.selected(f.Of) && (f.Severity != result.Error || !blocking[f.Of])
	})
}
