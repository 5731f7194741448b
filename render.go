package preflux

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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
		sc, err := s.scopeOf(ctx, p)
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

func (s *session) rendered(cluster *engine.Cluster, u *engine.Unit) (Rendered, error) {
	r := Rendered{Cluster: cluster.Name, Unit: u.ID}
	var objects []*object.Object
	for _, o := range u.Objects {
		switch {
		case slices.ContainsFunc(s.SkipKinds, func(kind string) bool { return strings.EqualFold(kind, o.Kind) }):
		case o.Is("", "Secret") && !s.ShowSecrets:
			r.Secrets++
		default:
			objects = append(objects, o)
		}
	}
	documents, err := s.documents(u, objects)
	if err != nil {
		return r, err
	}

	// Any part of a chart's output may depend on a document of values that is not known.
	var shared, guesses object.Placeholders
	var guessed map[*object.Object]bool
	if u.Values != nil && len(u.Values.Unknown) > 0 {
		shared = shared.With(object.Placeholder(u.Values.Unknown[0].Name))
	} else if !s.AllowUnknown {
		guessed, guesses = u.Guessed()
	}
	for i, o := range objects {
		readable := u.Readable(o)
		placeholders := shared.With(readable.Placeholders...)
		if guessed[o] && len(placeholders) == 0 {
			placeholders = guesses
		}
		r.Unsteady = r.Unsteady || readable != o && s.AllowUnknown
		r.StandIns = append(r.StandIns, placeholders...)
		switch {
		case len(placeholders) > 0 && !s.AllowUnknown:
			r.Withheld = append(r.Withheld, o.ID())
		case cluster.Keeps(u, o):
		case s.WithYAML:
			r.Objects, r.YAML = append(r.Objects, o), append(r.YAML, documents[i])
		default:
			r.Objects = append(r.Objects, o)
		}
	}
	slices.Sort(r.StandIns)
	r.StandIns = slices.Compact(r.StandIns)
	return r, nil
}

// documents returns the YAML of the objects that are to be printed, if that is wanted.
func (s *session) documents(u *engine.Unit, objects []*object.Object) ([][]byte, error) {
	if !s.WithYAML {
		for _, o := range objects {
			if err := o.Err(); err != nil { // This parses a CRD's schemas, here on every core.
				return nil, err
			}
		}
		return nil, nil
	}
	return engine.Remember(s.engine, u, fmt.Sprint("documents", s.SkipKinds, s.ShowSecrets), func() ([][]byte, error) {
		documents := make([][]byte, len(objects))
		for i, o := range objects {
			var err error
			if documents[i], err = o.YAML(); err != nil {
				return nil, fmt.Errorf("%s: %s: %w", u.ID, o.ID(), err)
			}
		}
		return documents, nil
	})
}
