package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// Render returns the objects that Flux would send to the API server, by unit.
// Its findings are only those that keep a unit from being rendered; the other
// units are rendered all the same.
func (w *Workspace) Render(ctx context.Context, options option.Render) (*result.Build, error) {
	c, err := w.begin(ctx, options.Call, purpose{})
	if err != nil {
		return nil, err
	}
	defer c.close()
	skipped := slices.Concat(options.SkipKinds, c.head.config.SkipKinds)
	printer := renderer{c.run, options, skipped}
	summaries, err := c.render(options.OneCluster, func(sc *scope, sum *summary) error {
		units := slices.DeleteFunc(slices.Clone(sc.cluster.Units), func(u *engine.Unit) bool {
			return !sc.selected(u) || u.Result.Skipped
		})
		sum.rendered = make([]result.Rendered, len(units))
		failures := make([]error, len(units))
		c.run.InParallel(len(units), func(i int) {
			sum.rendered[i], failures[i] = printer.rendered(sc.cluster, units[i])
		})
		return errors.Join(failures...)
	})
	if err != nil {
		return nil, err
	}
	report, err := c.report(summaries)
	build := &result.Build{Report: *report}
	for _, sum := range summaries {
		build.Units = append(build.Units, sum.rendered...)
	}
	return build, err
}

// render converges the selected units of every cluster, and has finish add to
// each one's summary.
func (c *call) render(oneCluster bool, finish func(*scope, *summary) error) ([]*summary, error) {
	pairs, err := c.heads()
	if err != nil {
		return nil, err
	}
	if oneCluster && len(pairs) > 1 && len(c.selector.paths) > 0 {
		if pairs, err = c.thoseThatRead(pairs); err != nil {
			return nil, err
		}
	}
	if oneCluster && len(pairs) > 1 {
		several := &result.SeveralClustersError{}
		for _, p := range pairs {
			several.Paths = append(several.Paths, p.head.Path())
		}
		return nil, several
	}
	return each(pairs, func(p pair) (*summary, error) {
		sc, err := c.scopeOf(p)
		if err != nil {
			return nil, err
		}
		sum := sc.summarize(sc.judge(true))
		return sum, errors.Join(finish(sc, sum), c.run.Err())
	})
}

// thoseThatRead returns the clusters in which the selector picks a unit.
func (c *call) thoseThatRead(pairs []pair) ([]pair, error) {
	picked, err := each(pairs, func(p pair) ([]pair, error) {
		cluster, err := c.run.Converge(*p.head)
		if err != nil || !slices.ContainsFunc(cluster.Units, c.selector.picks) {
			return nil, err
		}
		return []pair{p}, nil
	})
	return slices.Concat(picked...), err
}

// A renderer picks the objects of a unit that a build returns.
type renderer struct {
	run       *engine.Run
	options   option.Render
	skipKinds []string
}

func (s renderer) rendered(cluster *engine.Cluster, u *engine.Unit) (result.Rendered, error) {
	r := result.Rendered{Cluster: cluster.Name, Unit: u.ID}
	var objects []*object.Object
	for _, o := range u.Result.Objects {
		switch {
		case slices.ContainsFunc(s.skipKinds, func(kind string) bool { return strings.EqualFold(kind, o.Kind) }):
		case o.Is("", "Secret") && !s.options.ShowSecrets:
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
	if u.Result.Values != nil && len(u.Result.Values.Unknown) > 0 {
		shared = shared.With(object.Placeholder(u.Result.Values.Unknown[0].Name))
	} else if !s.options.AllowUnknown {
		guessed, guesses = u.Guessed()
	}
	for i, o := range objects {
		readable := u.Result.Readable(o)
		placeholders := shared.With(readable.Placeholders...)
		if guessed[o] && len(placeholders) == 0 {
			placeholders = guesses
		}
		r.Unsteady = r.Unsteady || readable != o && s.options.AllowUnknown
		r.StandIns = append(r.StandIns, placeholders...)
		switch {
		case len(placeholders) > 0 && !s.options.AllowUnknown:
			r.Withheld = append(r.Withheld, o.ID())
		case cluster.Keeps(u, o):
		case s.options.WithYAML:
			r.Objects = append(r.Objects, o)
			r.YAML = append(r.YAML, documents[i])
		default:
			r.Objects = append(r.Objects, o)
		}
	}
	slices.Sort(r.StandIns)
	r.StandIns = slices.Compact(r.StandIns)
	return r, nil
}

// documents returns the YAML of the objects that are to be printed, if that is wanted.
func (s renderer) documents(u *engine.Unit, objects []*object.Object) ([][]byte, error) {
	if !s.options.WithYAML {
		for _, o := range objects {
			if err := o.Err(); err != nil { // This parses a CRD's schemas, here on every core.
				return nil, err
			}
		}
		return nil, nil
	}
	return engine.Remember(s.run, u, fmt.Sprint("documents", s.skipKinds, s.options.ShowSecrets),
		func() ([][]byte, error) {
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
