package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/preflux/preflux/internal/object"
)

// ConvergePair converges two revisions of one cluster far enough that every
// release still put aside is certain to render alike on both sides. Either may
// be nil. Both must have a Focus.
func ConvergePair(ctx context.Context, base, head *Cluster) error {
	sides := slices.DeleteFunc([]*Cluster{base, head}, func(c *Cluster) bool { return c == nil })
	for _, side := range sides {
		side.paired = true
	}
	for more := true; more; {
		failures := make([]error, len(sides))
		var group sync.WaitGroup
		for i, side := range sides {
			group.Go(func() { failures[i] = side.Converge(ctx) })
		}
		if group.Wait(); errors.Join(failures...) != nil {
			return errors.Join(failures...)
		}
		// A release that one side has rendered for another's sake is no difference.
		more = false
		for _, side := range sides {
			more = side.want(func(u *Unit) demand { return max(base.wantedFor(u), head.wantedFor(u)) }) || more
		}
		if more {
			continue
		}
		changed := changesBetween(base, head)
		for _, side := range sides {
			more = side.want(func(u *Unit) demand {
				if !Same(base.Unit(u.ID), head.Unit(u.ID)) {
					return forItself
				}
				return changed.demandFor(u)
			}) || more
		}
	}
	return nil
}

func (c *Cluster) wantedFor(u *Unit) demand {
	if c == nil {
		return unwanted
	}
	return c.wanted[u.ID]
}

// Same reports whether a unit is certain to do the same on two sides.
func Same(a, b *Unit) bool {
	if a == nil || b == nil || !a.Manifest.SameAs(b.Manifest) || a.inputs != b.inputs || (a.Obstacle == nil) != (b.Obstacle == nil) {
		return false
	}
	if a.Aside || b.Aside {
		return a.Release != nil || a.Aside == b.Aside
	}
	if a.Obstacle != nil {
		return a.Obstacle.Message == b.Obstacle.Message
	}
	// An edit may leave the objects as they were, and still bring a finding.
	return a.key == b.key && slices.EqualFunc(a.Objects, b.Objects, (*object.Object).SameAs)
}

// changes sum up how two sides differ in what a chart can learn of them.
type changes struct {
	kinds map[string]bool
	apis  bool
}

func changesBetween(base, head *Cluster) changes {
	found := changes{kinds: map[string]bool{}}
	if base == nil || head == nil {
		return found
	}
	found.apis = !slices.Equal(base.APIVersions, head.APIVersions)
	for _, pair := range [][2]*state{{base.state, head.state}, {head.state, base.state}} {
		for target, here := range pair[0].places {
			there := pair[1].place(target)
			for id, placed := range here.objects {
				if !found.kinds[id.Kind] && !placed.SameAs(there.objects[id].Object) {
					found.kinds[id.Kind] = true
				}
			}
			for name, served := range here.apis() {
				other := there.apis()[name]
				found.apis = found.apis || len(other) == 0 || served[0].Namespaced != other[0].Namespaced
			}
		}
	}
	return found
}

// demandFor says how much of a release with equal inputs has to be rendered to
// see whether the changes alter it.
func (c changes) demandFor(u *Unit) demand {
	changed := func(kind string) bool { return c.kinds[kind] || kind == "*" && len(c.kinds) > 0 }
	switch {
	case u.Values == nil:
		return unwanted
	// Any chart may hold a custom resource, whose scope its CRD decides.
	case c.apis || slices.ContainsFunc(u.sought, func(id object.ID) bool { return id.Kind != crdKind && changed(id.Kind) }):
		return forItself
	case slices.ContainsFunc(u.traits.LookupKinds, changed) || changed("*") && mentions(u.Definition, u.Values, "lookup "):
		return forObjects
	}
	return unwanted
}
