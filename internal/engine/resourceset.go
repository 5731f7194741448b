package engine

import (
	"errors"
	"slices"

	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/resourceset"
)

const inputProvider = "ResourceSetInputProvider"

func (v *view) renderResourceSet() (err error) {
	var providers []*object.Object
	for _, placed := range watchList(v, func(s *state) []Placed { return s.list("", OperatorGroup, inputProvider) }) {
		if placed.Namespace == v.id.Namespace && !slices.ContainsFunc(providers, func(o *object.Object) bool { return o.Name == placed.Name }) {
			v.inherit(placed.Owner)
			providers = append(providers, placed.Object)
		}
	}
	lookup := func(kind, namespace, name string) (map[string][]byte, bool) {
		id := object.ID{Kind: kind, Namespace: namespace, Name: name}
		data := v.data(id)
		v.use(data)
		v.outcome.sought = append(v.outcome.sought, id)
		if data.Open || data.By == (object.ID{}) && kind == "Secret" && !v.ClosedWorld {
			return map[string][]byte{"key": []byte(object.StandIn(name))}, true
		}
		return data.Values, data.By != object.ID{}
	}
	var result *resourceset.Result
	v.Busy(func() { result, err = resourceset.Render(v.ctx, v.definition.Manifest, providers, lookup, v.Limits) })
	if failure, ok := errors.AsType[*resourceset.Error](err); ok {
		return &Obstacle{Kind: BadRender, Of: v.id, Field: failure.Field, Line: failure.Line, Message: failure.Message}
	} else if err != nil {
		return err
	}
	for _, missing := range result.Missing {
		id := object.ID{Group: OperatorGroup, Kind: inputProvider, Namespace: v.id.Namespace, Name: missing.Name}
		v.outcome.Needs = append(v.outcome.Needs, Need{ID: id, Of: v.id, Field: missing.Field})
	}
	// Equal objects keep their identity, so that what reads them settles.
	for i, o := range result.Objects {
		result.Objects[i] = v.interned.Get(o.Digest(), func() *object.Object { return o })
	}
	v.outcome.Rendering = &Rendering{Objects: result.Objects, Origins: result.Origins, AssumedInputs: result.Assumed}
	return nil
}
