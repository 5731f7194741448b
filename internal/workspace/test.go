package workspace

import (
	"context"
	"errors"
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// Test predicts Flux's verdict on every unit, and reports what is wrong.
func (w *Workspace) Test(ctx context.Context, options option.Call) (*result.Report, error) {
	c, err := w.begin(ctx, options, purpose{predicts: true})
	if err != nil {
		return nil, err
	}
	defer c.close()
	if c.NewOnly && !c.hasBase() {
		return nil, errors.New("to tell which findings are new, give a base to compare with")
	}
	summaries, err := c.test()
	if err != nil {
		return nil, err
	}
	c.addUnusedIgnores(summaries)
	return c.report(summaries)
}

// test judges every cluster.
func (c *call) test() ([]*summary, error) {
	pairs, err := c.heads()
	if err != nil {
		return nil, err
	}
	return each(pairs, func(p pair) (*summary, error) {
		sc, err := c.scopeOf(p)
		if err != nil {
			return nil, err
		}
		// Most workspaces get only one call, and checking then needs no more memory than rendering had.
		if len(pairs) == 1 && c.calls.Load() == 1 {
			c.store.Shrink()
		}
		sum := sc.summarize(sc.judge(false))
		return sum, sc.listDormant(sum)
	})
}

// listDormant adds the units that only a suspended Kustomization defines. A new
// cluster never gets them, but a running one may have them from before.
func (sc *scope) listDormant(sum *summary) error {
	suspended := func(u *engine.Unit) bool { return u.Kustomization != nil && u.Result.Skipped }
	if sc.cluster.ClosedWorld || sc.merged != nil || !slices.ContainsFunc(sc.cluster.Units, suspended) {
		return sc.run.Err()
	}
	job := sc.cluster.Job
	job.Resume = func(u *engine.Unit) bool { return u.Kustomization != nil }
	resumed, err := sc.run.Converge(job)
	if err != nil {
		return err
	}
	exit := newExit(resumed)
	for _, u := range resumed.Units {
		if sc.cluster.Unit(u.ID) == nil && sc.selector.picks(u) {
			sum.named = sum.named || sc.selector.isNamed(u)
			unit := exit.unit(u)
			unit.Status, unit.Objects = result.Suspended, 0
			sum.cluster.Units = append(sum.cluster.Units, unit)
		}
	}
	return nil
}

// List returns the clusters, units, sources and images of a repository. Nothing
// is validated, so a unit's status says only whether it renders.
func (w *Workspace) List(ctx context.Context, options option.Call) (*result.Report, error) {
	c, err := w.begin(ctx, options, purpose{})
	if err != nil {
		return nil, err
	}
	defer c.close()
	summaries, err := c.render(false, func(sc *scope, sum *summary) error {
		sum.cluster.Sources = sc.sources()
		c.run.InParallel(len(sc.cluster.Units), func(i int) {
			if u := sc.cluster.Units[i]; sc.selected(u) {
				sum.cluster.Units[i].Images = sc.exit.images(u)
			}
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c.report(summaries)
}
