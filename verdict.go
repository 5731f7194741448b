package preflux

import (
	"context"
	"slices"

	"github.com/preflux/preflux/internal/engine"
)

// Test predicts Flux's verdict on every unit, and reports what is wrong.
func Test(ctx context.Context, options Options) (*Report, error) {
	s, err := open(ctx, options, purpose{predicts: true})
	if err != nil {
		return nil, err
	}
	defer s.close()
	summaries, err := s.test(ctx)
	if err != nil {
		return nil, err
	}
	return s.report(summaries)
}

// test judges every cluster.
func (s *session) test(ctx context.Context) ([]*summary, error) {
	pairs, err := s.heads()
	if err != nil {
		return nil, err
	}
	return each(pairs, func(p pair) (*summary, error) {
		sc, err := s.scopeOf(ctx, p)
		if err != nil {
			return nil, err
		}
		if len(pairs) == 1 {
			s.engine.Rest()
		}
		verdict := sc.judge(false)
		if sc.narrowed {
			sc.novel(verdict)
		}
		sum := sc.summarize(verdict)
		return sum, sc.listDormant(ctx, sum)
	})
}

// listDormant adds the units that only a suspended Kustomization defines. A new
// cluster never gets them, but a running one may have them from before.
func (sc *scope) listDormant(ctx context.Context, sum *summary) error {
	suspended := func(u *engine.Unit) bool { return u.Kustomization != nil && u.Aside }
	if sc.ClosedWorld || sc.narrowed || !slices.ContainsFunc(sc.cluster.Units, suspended) {
		return ctx.Err()
	}
	job := sc.cluster.Job
	job.Resume = func(u *engine.Unit) bool { return u.Kustomization != nil }
	resumed, err := sc.converge(ctx, job)
	if err != nil {
		return err
	}
	exit := newExit(resumed)
	for _, u := range resumed.Units {
		if sc.cluster.Unit(u.ID) == nil && sc.selector.picks(u) {
			sum.named = sum.named || sc.selector.isNamed(u)
			unit := exit.unit(u)
			unit.Status, unit.Objects = Suspended, 0
			sum.cluster.Units = append(sum.cluster.Units, unit)
		}
	}
	return nil
}

// List returns the clusters, units, sources and images of a repository. Nothing
// is validated, so a unit's status says only whether it renders.
func List(ctx context.Context, options Options) (*Report, error) {
	s, err := open(ctx, options, purpose{})
	if err != nil {
		return nil, err
	}
	defer s.close()
	summaries, err := s.render(ctx, func(sc *scope, sum *summary) error {
		sum.cluster.Sources = sc.sources()
		s.inParallel(len(sc.cluster.Units), func(i int) {
			if u := sc.cluster.Units[i]; sc.selected(u) {
				sum.cluster.Units[i].Images = sc.exit.images(u)
			}
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.report(summaries)
}
