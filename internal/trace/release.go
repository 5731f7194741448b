package trace

import (
	"path"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// inRelease returns the post-renderer or the value that is responsible for a
// field of a chart's output, or else the HelmRelease.
func (t *Tracer) inRelease(u *engine.Unit, o *object.Object, q Query) Spot {
	if spot, found := t.postRenderer(u, o, q.Path); found {
		return spot
	}
	if at := t.ResponsibleValue(u, o, q.Path); at != nil {
		return t.Value(u, at)
	}
	spot := t.Unit(u, name)
	spot.Exact = false
	return spot
}

func (t *Tracer) postRenderer(u *engine.Unit, o *object.Object, at object.Path) (spot Spot, found bool) {
	if u.Result.Release.Chart == nil || !u.Result.Release.Chart.PostRendered[o.ID()] {
		return Spot{}, false
	}
	fields := t.Outline(o)
	final, isScalar := scalarText(object.Get(fields, at...))
	var last Query
	object.Leaves(object.List(t.Outline(u.Manifest), "spec", "postRenderers"), func(field object.Path, leaf any) {
		written, key := object.String(leaf), field[len(field)-1]
		here := Query{Path: object.Path{"spec", "postRenderers"}.Child(field...)}
		if (key == "newTag" || key == "newName" || key == "digest") && len(at) > 0 && at[len(at)-1] == "image" &&
			strings.Contains(final, written) {
			last = here
		}
		if key != "patch" || slices.Equal(at, name.Path) {
			return
		}
		for _, document := range t.parseText(written) {
			for _, h := range []hit{t.walk(document, at, fields), t.inOperations(document, at, fields)} {
				if h.exact && (!isScalar || h.value.Value == final) {
					inner := h.place(nil, Query{})
					last = Query{Path: here.Path, Line: inner.Line, Needle: inner.Token}
				}
			}
		}
	})
	if last.Path == nil {
		return Spot{}, false
	}
	return t.Unit(u, last), true
}

// ResponsibleValue returns the value that a field is made from, or that is missing for it, or nil. Unless
// that is evident, it renders the release again.
func (t *Tracer) ResponsibleValue(u *engine.Unit, o *object.Object, at object.Path) object.Path {
	if u.Result.Values == nil || len(at) == 0 {
		return nil
	}
	likely, isEvident := t.similarValue(u, o, at)
	// An object with another identity is another object, so no render can show what changes those fields.
	isIdentity := at[0] == "apiVersion" || at[0] == "kind" || slices.Equal(at, name.Path) ||
		slices.Equal(at, object.Path{"metadata", "namespace"})
	if isEvident || isIdentity {
		return likely
	}
	if missing := u.ValueToSet(o, at); missing != nil {
		return missing
	}
	if found := u.ValueBehind(o, at, likely); found != nil {
		return t.withinList(u, o, at, found)
	}
	return likely
}

// copyPoints are those of a value that equals a field.
const copyPoints = 1000

// similarValue returns the value that is most like a field, or nil. isEvident says that it is a copy
// under the same key, or a map under that key.
func (t *Tracer) similarValue(u *engine.Unit, o *object.Object, at object.Path) (best object.Path, isEvident bool) {
	value, exists := object.Get(t.Outline(o), at...)
	final, isScalar := scalarText(value, exists)
	most := 0
	object.Leaves(u.Result.Values.Merged, func(field object.Path, leaf any) {
		written, _ := scalarText(leaf, true)
		if number, isFloat := leaf.(float64); isFloat && number == float64(int64(number)) {
			written, _ = scalarText(int64(number), true)
		}
		points, end := 0, len(field)
		switch _, isBoolean := leaf.(bool); {
		case !isScalar: // A map is copied whole, under the same keys.
			end = slices.Index(field, at[len(at)-1]) + 1
			if end > 0 && exists {
				points = 1 + sharedEnd(field[:end], at)
			}
		case written == final && (sharedEnd(field, at) > 0 || len(final) > 2 && !isBoolean):
			points = copyPoints + sharedEnd(field, at)
		case len(written) > 2 && !isBoolean && strings.Contains(final, written) && !slices.Equal(at, name.Path):
			points = min(len(written), copyPoints-1)
		}
		if points > most {
			best, most = slices.Clone(field[:end]), points
		}
	})
	return best, most > copyPoints || !isScalar && most > 0
}

func sharedEnd(a, b object.Path) (n int) {
	for n < min(len(a), len(b)) && strings.EqualFold(a[len(a)-1-n], b[len(b)-1-n]) {
		n++
	}
	return n
}

// Value returns where a release's value is set, or the nearest one above it.
func (t *Tracer) Value(u *engine.Unit, at object.Path) Spot {
	for ; len(at) > 0; at = at[:len(at)-1] {
		if settings := t.valueSettings(u, at); len(settings) > 0 {
			return settings[len(settings)-1].Spot
		}
	}
	return t.Unit(u, name)
}

// A setting is one place that gives a value.
type setting struct {
	Spot
	by string
}

// valueSettings returns the places that set a value, the winner last.
func (t *Tracer) valueSettings(u *engine.Unit, at object.Path) (all []setting) {
	var targeted []setting
	for i, source := range u.Result.Values.Sources {
		data, found := source.Values[source.Key]
		if !found {
			continue
		}
		q, into := At("data", source.Key), &targeted
		if source.TargetPath == "" {
			documents := t.parseText(string(data))
			if len(documents) == 0 || !t.walk(documents[0], at, nil).exact {
				continue
			}
			inner := t.walk(documents[0], at, nil).place(nil, Query{})
			q.Line, q.Needle, into = inner.Line, inner.Token, &all
		} else if target := source.TargetPath + "."; !strings.HasPrefix(target, at.String()+".") ||
			slices.Contains(u.Result.Values.Shadowed, i) {
			continue
		}
		if source.ID.Kind == "Secret" {
			q.Needle = ""
		}
		spot := t.Object(source.By, q)
		if spot.File == "" || source.By != source.ID {
			spot = t.Unit(u, Query{Path: object.Path{"spec", "valuesFrom"}.Index(i)})
		}
		spot.Exact = false
		*into = append(*into, setting{spot, source.ID.String()})
	}
	inline := object.Path{"spec", "values"}.Child(at...)
	if _, found := object.Get(t.Outline(u.Manifest), inline...); found {
		all = append(all, setting{t.Unit(u, Query{Path: inline}), "spec.values"})
	}
	return append(all, targeted...)
}

// ChartFile returns a position in a release's chart, if that is in the
// repository.
func (t *Tracer) ChartFile(u *engine.Unit, file string, line int, inTree bool) (result.Pos, bool) {
	if template := u.Release.Spec.Chart; template != nil && !inTree {
		file = path.Join(tree.Clean(template.Spec.Chart), file)
	}
	found := t.InRepository(u.Result.Files, file)
	return result.Pos{File: found, Line: line}, found != "" && tree.KindOf(t.cluster.Repository, found) == tree.File
}

// inResourceSet finds a field in the template that an object came from.
func (t *Tracer) inResourceSet(u *engine.Unit, o *object.Object, q Query) Spot {
	i := slices.Index(u.Result.Objects, o)
	if i < 0 {
		return t.Unit(u, name)
	}
	template := object.String(t.Outline(u.Manifest), u.Result.Set.Origins[i]...)
	if template == "" {
		return t.Unit(u, Query{Path: u.Result.Set.Origins[i].Child(q.Path...)})
	}
	best, most := Query{Path: u.Result.Set.Origins[i], Needle: "kind: " + o.Kind}, -1
	// A template need not be YAML until it is rendered.
	for _, document := range t.parseText(template) {
		written, _, _ := strings.Cut(text(document, "metadata", "name"), "<<")
		if text(document, "kind") == o.Kind && strings.HasPrefix(o.Name, written) && len(written) > most {
			best = Query{Path: best.Path, Line: t.walk(document, q.Path, t.Outline(o)).place(nil, Query{}).Line}
			most = len(written)
		}
	}
	return t.Unit(u, best)
}
