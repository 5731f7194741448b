package trace

import (
	"reflect"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// Change returns a line in which a change has touched a release: a value, the chart's version,
// or a file of the chart. before is the release in the cluster base. about, which may be nil, and
// message help to choose. The spot is empty if there is no such line.
func (t *Tracer) Change(u, before *engine.Unit, base *engine.Cluster, about *object.Object, message string) Spot {
	var values []object.Path
	if u.Result.Values != nil && before.Result.Values != nil {
		values = changedLeaves(before.Result.Values.Merged, u.Result.Values.Merged)
	}
	isMentioned := func(at object.Path) bool { return strings.Contains(message, at[len(at)-1]) }
	if i := slices.IndexFunc(values, isMentioned); i >= 0 {
		return t.Value(u, values[i])
	}
	if spot := t.changedSpec(u.ID, before.Manifest, u.Manifest, "chart", "chartRef"); spot.Line > 0 {
		return spot
	}
	for _, need := range u.Result.Needs {
		was, _ := base.Get("", need.ID)
		is, _ := t.cluster.Get("", need.ID)
		if spot := t.changedSpec(need.ID, was.Object, is.Object, "ref", "version", "url"); spot.Line > 0 {
			return spot
		}
	}
	if len(values) > 0 {
		return t.Value(u, values[0])
	}
	if spot := t.changedSpec(u.ID, before.Manifest, u.Manifest, "postRenderers", "commonMetadata"); spot.Line > 0 {
		return spot
	}
	if chart := u.Result.Release.Chart; chart != nil && about != nil && chart.Templates[about.ID()] != "" {
		if pos, isLocal := t.ChartFile(u, chart.Templates[about.ID()], 1, false); isLocal {
			return Spot{Pos: pos}
		}
	}
	return Spot{}
}

// changedSpec returns the first change below some fields of an object's spec.
func (t *Tracer) changedSpec(id object.ID, was, is *object.Object, fields ...string) Spot {
	if was == nil || is == nil || was.SameAs(is) {
		return Spot{}
	}
	for _, at := range changedLeaves(object.Map(t.Outline(was), "spec"), object.Map(t.Outline(is), "spec")) {
		if slices.Contains(fields, at[0]) {
			return t.Object(id, Query{Path: object.Path{"spec"}.Child(at...)})
		}
	}
	return Spot{}
}

// changedLeaves returns the fields that are new or have another value, and then those that are gone.
func changedLeaves(was, is map[string]any) []object.Path {
	var changed []object.Path
	object.Leaves(is, func(at object.Path, leaf any) {
		if old, found := object.Get(was, at...); len(at) > 0 && (!found || !reflect.DeepEqual(old, leaf)) {
			changed = append(changed, slices.Clone(at))
		}
	})
	object.Leaves(was, func(at object.Path, _ any) {
		if _, found := object.Get(is, at...); !found {
			changed = append(changed, slices.Clone(at))
		}
	})
	return changed
}

// ChartVersion returns where a release's chart states its version, if that is in the repository.
func (t *Tracer) ChartVersion(u *engine.Unit) (result.Pos, bool) {
	pos, isLocal := t.ChartFile(u, "Chart.yaml", 1, false)
	if !isLocal {
		return pos, false
	}
	isVersion := func(line string) bool { return strings.HasPrefix(line, "version:") }
	pos.Line = max(slices.IndexFunc(t.Lines(pos.File), isVersion), 0) + 1
	return pos, true
}
