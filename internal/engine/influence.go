package engine

import (
	"maps"
	"reflect"
	"slices"

	"github.com/preflux/preflux/object"
)

// The functions here find out what a release's values do, by rendering it again with others.

// A ValueEdit gives one of a release's values another content. nil takes it away.
type ValueEdit struct {
	Path  object.Path
	Value any
}

// edited returns values with an edit made. It copies only the maps on the way.
func edited(values map[string]any, edit ValueEdit) map[string]any {
	copied, key := map[string]any{}, edit.Path[0]
	maps.Copy(copied, values)
	switch {
	case len(edit.Path) > 1:
		copied[key] = edited(object.Map(values, key), ValueEdit{edit.Path[1:], edit.Value})
	case edit.Value == nil:
		delete(copied, key)
	default:
		copied[key] = edit.Value
	}
	return copied
}

// renderEdited renders a release with other values. It has no objects if that fails.
func (u *Unit) renderEdited(edits ...ValueEdit) *Rendering {
	run := u.Result.release
	request := withoutSchema(run.request)
	for _, edit := range edits {
		request.Values = edited(request.Values, edit)
	}
	return run.variant(request, run.readable)
}

// RendersAlike reports whether a release is certain to have the same objects after an edit of its values.
func (u *Unit) RendersAlike(edit ValueEdit) bool {
	if u.Result.release == nil {
		return false
	}
	what, _ := object.EncodeJSON([]any{"renders alike", edit.Path.String(), edit.Value}) // They are JSON's own.
	isAlike, _ := Remember(u.cluster.Run, u, string(what), func() (bool, error) {
		other := u.renderEdited(edit)
		return other.Release.Chart != nil &&
			slices.EqualFunc(u.Result.Objects, other.Objects, (*object.Object).SameAs), nil
	})
	return isAlike
}

// An influence is what an edit of values does to a field.
type influence uint8

const (
	leavesField influence = iota
	changesField
	removesObject // or the chart fails
)

func (u *Unit) influenceOn(o *object.Object, field object.Path, edits ...ValueEdit) influence {
	other := u.renderEdited(edits...).Object(o.ID())
	if other == nil {
		return removesObject
	}
	was, _ := object.Get(o.Outline(), field...)
	if is, _ := object.Get(other.Outline(), field...); reflect.DeepEqual(was, is) {
		return leavesField
	}
	return changesField
}

// ValueBehind returns a value without which a field of a release's object would be otherwise, or nil.
// It tries a likely one first, which may be nil, and then the others by halves.
func (u *Unit) ValueBehind(o *object.Object, field, likely object.Path) object.Path {
	if u.Result.release == nil {
		return nil
	}
	what := "value behind " + o.ID().String() + " " + field.String()
	found, _ := Remember(u.cluster.Run, u, what, func() (object.Path, error) {
		suspects := removals(nil, u.Result.Values.Merged)
		i := slices.IndexFunc(suspects, func(edit ValueEdit) bool { return likely.HasPrefix(edit.Path) })
		if i >= 0 && u.influenceOn(o, field, suspects[i]) == changesField {
			return likely, nil
		}
		probesLeft := mostProbes
		var search func(suspects []ValueEdit) object.Path
		search = func(suspects []ValueEdit) object.Path {
			if len(suspects) == 0 || probesLeft == 0 {
				return nil
			}
			probesLeft--
			switch effect := u.influenceOn(o, field, suspects...); {
			case effect == changesField && len(suspects) == 1:
				return suspects[0].Path
			case effect == leavesField || len(suspects) == 1:
				return nil
			}
			if at := search(suspects[:len(suspects)/2]); at != nil {
				return at
			}
			return search(suspects[len(suspects)/2:])
		}
		return search(suspects), nil
	})
	return found
}

// removals returns an edit that takes away each value. A list is one value, as Helm merges none.
func removals(at object.Path, values map[string]any) (edits []ValueEdit) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if inner := object.Map(values, key); len(inner) > 0 {
			edits = append(edits, removals(at.Child(key), inner)...)
		} else {
			edits = append(edits, ValueEdit{Path: at.Child(key)})
		}
	}
	return edits
}

// ValueToSet returns the value that the release does not set, and that would fill a null, empty or
// absent field of one of its objects. It returns nil if there is none.
func (u *Unit) ValueToSet(o *object.Object, field object.Path) object.Path {
	if u.Result.release == nil || u.Result.Release.Chart == nil {
		return nil
	}
	if value, _ := object.Get(o.Outline(), field...); value != nil && value != "" {
		return nil
	}
	what := "value to set " + o.ID().String() + " " + field.String()
	found, _ := Remember(u.cluster.Run, u, what, func() (object.Path, error) {
		const mostTried = 4
		likely := valuesBehind(u.Result.release.contents()(), u.Result.Release.Chart.Templates[o.ID()], o, field)
		likely = slices.DeleteFunc(likely, func(at object.Path) bool {
			_, isSet := object.Get(u.Result.Values.Merged, at...)
			return isSet
		})
		for _, at := range likely[:min(len(likely), mostTried)] {
			if u.influenceOn(o, field, ValueEdit{at, guess}) == changesField {
				return at, nil
			}
		}
		return nil, nil
	})
	return found
}
