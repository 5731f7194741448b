package workspace

import (
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A scope is a converged cluster, and the units of it that a call is about.
//
// The whole cluster is always rendered and judged. A scope only filters the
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
	// merged is set if the cluster is judged as one that runs the base.
	merged *merged
}

// scopeOf converges a cluster. With a base, it narrows the scope to what the
// change reaches, which for a change to the configuration is everything.
func (c *call) scopeOf(p pair) (*scope, error) {
	sc, err := c.convergeBoth(p, c.selector.names)
	if err == nil && c.hasBase() && !c.configChanged() {
		sc.narrowToChange()
	}
	return sc, err
}

// hasBase reports whether the caller has named one.
func (c *call) hasBase() bool { return c.Base != "" || c.PathOrig != "" }

// convergeBoth converges each side of a cluster, with the suspended units that
// resume picks.
func (c *call) convergeBoth(p pair, resume func(*engine.Unit) bool) (*scope, error) {
	sc := &scope{call: c}
	base := sync.OnceValues(func() (*engine.Cluster, error) {
		if p.base == nil {
			return nil, nil
		}
		job := *p.base
		job.Resume = resume
		job.WasActive = c.merges() && !job.ClosedWorld
		return c.run.Converge(job)
	})
	var group errgroup.Group
	group.Go(func() (err error) {
		sc.before, err = base()
		return err
	})
	if p.head != nil {
		job := *p.head
		job.Resume = resume
		if c.merges() {
			job.Running = func() *engine.Cluster {
				running, _ := base() // The error is reported above.
				return running
			}
		}
		group.Go(func() (err error) {
			sc.cluster, err = c.run.Converge(job)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if c.merges() {
		return sc, sc.merge()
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
	if sc.merged != nil {
		return sc.merged.verdict
	}
	options := sc.checkOptions(sc.head)
	options.RenderOnly = renderOnly
	options.Base = sc.before
	return check.Run(sc.cluster, sc.exit.tracer, options)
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
