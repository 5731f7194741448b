package preflux

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/object"
)

// Render returns the objects that Flux would send to the API server, by unit.
// Its findings are only those that keep a unit from being rendered; the other
// units are rendered all the same.
func Render(ctx context.Context, options Options) (*Build, error) {
	s, err := open(ctx, options, purpose{})
	if err != nil {
		return nil, err
	}
	defer s.close()
	summaries, err := s.render(ctx, func(sc *scope, sum *summary) error {
		units := slices.DeleteFunc(slices.Clone(sc.cluster.Units), func(u *engine.Unit) bool { return !sc.selected(u) || u.Aside })
		sum.rendered = make([]Rendered, len(units))
		failures := make([]error, len(units))
		s.inParallel(len(units), func(i int) { sum.rendered[i], failures[i] = s.rendered(sc.cluster, units[i]) })
		return errors.Join(failures...)
	})
	if err != nil {
		return nil, err
	}
	report, err := s.report(summaries)
	build := &Build{Report: *report}
	for _, sum := range summaries {
		build.Units = append(build.Units, sum.rendered...)
	}
	return build, err
}

// render converges the selected units of every cluster, and has finish add to
// each one's summary.
func (s *session) render(ctx context.Context, finish func(*scope, *summary) error) ([]*summary, error) {
	pairs, err := s.heads()
	if err != nil {
		return nil, err
	}
	if s.OneCluster && len(pairs) > 1 {
		several := &SeveralClustersError{}
		for _, p := range pairs {
			several.Paths = append(several.Paths, p.head.Path())
		}
		return nil, several
	}
	return each(pairs, func(p pair) (*summary, error) {
		sc, err := s.scopeOf(ctx, p, false)
		if err != nil {
			return nil, err
		}
		sum := sc.summarize(sc.judge(true))
		return sum, errors.Join(finish(sc, sum), ctx.Err())
	})
}

// A SeveralClustersError says that [Options.OneCluster] does not hold.
type SeveralClustersError struct {
	Paths []string // from the repository's root
}

func (e *SeveralClustersError) Error() string {
	return fmt.Sprintf("there are %d clusters:\n  %s", len(e.Paths), strings.Join(e.Paths, "\n  "))
}

// A listing is what is worked out about a unit's objects before they are
// printed. Its fields are exported for the cache.
type listing struct {
	YAML     [][]byte
	StandIns [][]string
}

func (s *session) rendered(cluster *engine.Cluster, u *engine.Unit) (Rendered, error) {
	r := Rendered{Cluster: cluster.Name, Unit: u.ID}
	var objects []*object.Object
	for _, o := range u.Objects {
		switch isSecret := o.Is("", "Secret"); {
		case slices.ContainsFunc(s.SkipKinds, func(kind string) bool { return strings.EqualFold(kind, o.Kind) }):
		case isSecret && !s.ShowSecrets:
			r.Secrets++
		default:
			r.Unsteady = r.Unsteady || isSecret && u.Chart != nil && u.Chart.Unsteady
			objects = append(objects, o)
		}
	}
	if !s.WithYAML {
		for _, o := range objects {
			if err := o.Err(); err != nil { // This parses a CRD's schemas, here on every core.
				return r, err
			}
		}
	}
	list, err := engine.Remember(s.engine, u, fmt.Sprint("listing", s.SkipKinds, s.ShowSecrets, s.WithYAML), func() (list listing, err error) {
		for _, o := range objects {
			var text []byte
			if s.WithYAML {
				if text, err = o.YAML(); err != nil {
					return list, fmt.Errorf("%s: %s: %w", u.ID, o.ID(), err)
				}
			}
			list.YAML, list.StandIns = append(list.YAML, text), append(list.StandIns, check.StandIns(o))
		}
		return list, nil
	})
	if err != nil {
		return r, err
	}
	for i, o := range objects {
		standIns := slices.Clip(list.StandIns[i])
		// Any part of a chart's output may depend on values that are not known.
		if u.Values != nil && len(u.Values.Unknown) > 0 {
			standIns = append(standIns, object.StandIn(u.Values.Unknown[0].Name))
		}
		switch r.StandIns = append(r.StandIns, standIns...); {
		case len(standIns) > 0 && !s.AllowUnknown:
			r.Withheld = append(r.Withheld, o.ID())
		case cluster.Keeps(u, o):
		case s.WithYAML:
			r.YAML = append(r.YAML, list.YAML[i])
			fallthrough
		default:
			r.Objects = append(r.Objects, o)
		}
	}
	slices.Sort(r.StandIns)
	r.StandIns = slices.Compact(r.StandIns)
	return r, nil
}
