package check

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var valuesUnusedRule = &Rule{
	Name:     "values-unused",
	Severity: result.Warning,
	Summary:  "A Helm value has no effect",
	Doc: "A chart neither declares nor reads a value, or a `targetPath` loses to an inline value. In a map that the\n" +
		"chart hands on whole, as to `toYaml` or `tpl`, a key is reported only if it is near a declared one and the\n" +
		"chart renders the same without it. With a base, any value that the change sets is reported if neither\n" +
		"removing nor altering it changes the render. For each release, up to 50 nested values are examined, and\n" +
		"up to 8 that a change sets.",
	Run: func(p *Pass) { p.eachUnit(p.unusedValues) },
}

func (p *Pass) unusedValues(u *engine.Unit) {
	if u.Result.Release.Chart == nil {
		return
	}
	var told []object.Path
	for _, unused := range u.Result.Release.Chart.UnusedValues {
		if unused.IsDoubtful && (isGuessed(u) || !u.RendersAlike(engine.ValueEdit{Path: unused.Path})) {
			continue
		}
		told = append(told, unused.Path)
		d := finding(p.tracer.Value(u, unused.Path), "chart %s never reads the value %s",
			u.Result.Release.Chart.ChartName, unused.Path)
		d.hint("remove it, or move it to where the chart's values.yaml has it")
		// One misreading of a chart is often repeated for each of its components.
		if key := unused.Path[len(unused.Path)-1]; len(unused.Path) > 1 {
			d.Cause = fmt.Sprintf("%s sets %s where its chart does not read it", u.ID, key)
		}
		if unused.Meant != nil {
			d.hint("did you mean %s?", unused.Meant)
		}
		p.report(u, d)
	}
	if p.Merge != nil && !isGuessed(u) {
		if before := p.Merge.Before(u); before != nil && before.Result.Values != nil {
			s := &idleSearch{Pass: p, unit: u, told: told}
			s.search(nil, before.Result.Values.Merged, u.Result.Values.Merged)
		}
	}
	for _, i := range u.Result.Values.Shadowed {
		source := u.Result.Values.Sources[i]
		p.report(u, finding(p.tracer.Unit(u, trace.Query{
			Path: object.Path{"spec", "valuesFrom"}.Index(i).Child("targetPath"),
		}),
			"the value of %s from %s is not used, because spec.values sets it too and wins", source.TargetPath,
			source.ID).
			hint("remove %s from spec.values", source.TargetPath))
	}
}

// An idleSearch looks for the values that a change sets with no effect on the render.
type idleSearch struct {
	*Pass
	unit  *engine.Unit
	told  []object.Path
	tried int
}

// mostIdleTries bounds the values of one release for which it is rendered again.
const mostIdleTries = 8

func (s *idleSearch) search(at object.Path, was, is map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(is)) {
		here, value := at.Child(key), is[key]
		if value == nil || reflect.DeepEqual(was[key], value) || slices.ContainsFunc(s.told, here.HasPrefix) {
			continue
		}
		inner := object.Map(value)
		holdsTold := slices.ContainsFunc(s.told, func(other object.Path) bool { return other.HasPrefix(here) })
		if (inner == nil || was[key] == nil && !holdsTold) && s.isIdle(here, value) {
			d := finding(s.tracer.Value(s.unit, here), "the value %s has no effect on what chart %s renders", here,
				s.unit.Result.Release.Chart.ChartName)
			s.report(s.unit, d.hint("remove it, or see the chart's values.yaml for its place and what turns it on"))
			continue
		}
		s.search(here, object.Map(was, key), inner)
	}
}

// isIdle also alters the value, since one that only repeats the chart's default can be removed as well.
func (s *idleSearch) isIdle(at object.Path, value any) bool {
	u, other := s.unit, altered(value)
	unknown := u.Result.Values.Placeholders.With(u.Manifest.Placeholders...)
	if s.tried == mostIdleTries || reflect.DeepEqual(other, value) || unknown.Inside(value) || isRendered(u, value) {
		return false
	}
	s.tried++
	return u.RendersAlike(engine.ValueEdit{Path: at}) && u.RendersAlike(engine.ValueEdit{Path: at, Value: other})
}

// isRendered reports whether a text of a value stands in the release's objects. That spares the usual
// change, such as that of an image's tag, a second render.
func isRendered(u *engine.Unit, value any) (found bool) {
	const shortest = 5 // A shorter text may be there by chance.
	object.Leaves(value, func(_ object.Path, leaf any) {
		text := object.String(leaf)
		found = found || len(text) >= shortest && slices.ContainsFunc(u.Result.Objects, func(o *object.Object) bool {
			return !o.IsCRD() && o.Contains(text)
		})
	})
	return found
}

// altered returns a value of the same shape in which every scalar is another.
func altered(value any) any {
	switch value := value.(type) {
	case bool:
		return !value
	case string:
		return value + "0"
	case float64:
		return value + 1
	case int64:
		return value + 1
	case []any:
		other := make([]any, len(value))
		for i, item := range value {
			other[i] = altered(item)
		}
		return other
	case map[string]any:
		other := make(map[string]any, len(value))
		for key, item := range value {
			other[key] = altered(item)
		}
		return other
	}
	return value
}
