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
	Doc: "A HelmRelease sets a value that its chart does not read, such as `prometheus.storageSpec` in place of\n" +
		"`prometheus.prometheusSpec.storageSpec`. Helm ignores such a value and reports nothing.\n\n" +
		"If the chart passes a whole map on, for example to `toYaml` or `tpl`, any key in it may be used. Preflux\n" +
		"reports such a key only if it is like one in the chart's `values.yaml`, and the chart renders the same\n" +
		"objects without it. With a base, it also reports a value that the change sets, if neither removing it nor\n" +
		"setting it to something else changes the objects. For each release, it examines up to 50 unknown keys and\n" +
		"up to 8 changed values.\n\n" +
		"The rule also reports a `valuesFrom` entry whose `targetPath` is overridden by `spec.values`.",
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
		if len(unused.Path) > 1 {
			d.Cause = fmt.Sprintf("%s sets %s where its chart does not read it", u.ID, unused.Path[len(unused.Path)-1])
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
			"the value of %s from %s is not used, because spec.values overrides it", source.TargetPath,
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
		if (inner == nil || was[key] == nil && !holdsTold) && s.isIdle(here, was[key], value) {
			d := finding(s.tracer.Value(s.unit, here), "the value %s has no effect on what chart %s renders", here,
				s.unit.Result.Release.Chart.ChartName)
			d.hint("remove it, or look in the chart's values.yaml for where it goes and what enables it")
			s.report(s.unit, d)
			continue
		}
		s.search(here, object.Map(was, key), inner)
	}
}

// isIdle also alters the value, since one that only repeats the chart's default can be removed as well. And it
// tries the old value, which may be the only one that the chart tests for.
func (s *idleSearch) isIdle(at object.Path, old, value any) bool {
	u, other := s.unit, altered(value)
	unknown := u.Result.Values.Placeholders.With(u.Manifest.Placeholders...)
	if s.tried == mostIdleTries || reflect.DeepEqual(other, value) || unknown.Inside(value) || isRendered(u, value) {
		return false
	}
	s.tried++
	rendersAlike := func(with any) bool { return u.RendersAlike(engine.ValueEdit{Path: at, Value: with}) }
	return rendersAlike(old) && (old == nil || rendersAlike(nil)) && rendersAlike(other)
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
