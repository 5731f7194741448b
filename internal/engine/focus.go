package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/object"
)

// Rendering charts is most of the work, so a release that is out of focus is
// put aside, and is rendered after all only if it may provide something that a
// rendered unit looks for.

const crdKind = "CustomResourceDefinition"

// DefinitionOf stands, in [Cluster.Seek], for the CRDs of an API group, or with
// "*" for those of any.
func DefinitionOf(group string) object.ID { return object.ID{Kind: crdKind, Name: "any." + group} }

// Seek has the next call of Converge render the releases that may provide the
// given objects.
func (c *Cluster) Seek(ids ...object.ID) { c.sought = append(c.sought, ids...) }

// SeekAll has the next call of Converge render every release.
func (c *Cluster) SeekAll() { c.want(func(*Unit) bool { return true }) }

// widen wants the releases that may provide what is sought, and reports whether
// there were any.
func (c *Cluster) widen() bool {
	if c.Focus == nil {
		return false
	}
	sought := slices.Clone(c.sought)
	for _, u := range c.Units {
		sought = append(sought, u.sought...)
		for _, need := range u.Needs {
			if !need.Found() && need.ID.Group == "" {
				sought = append(sought, need.ID)
			}
		}
	}
	slices.SortFunc(sought, object.ID.Compare)
	sought = slices.Compact(sought)
	return c.want(func(u *Unit) bool { return slices.ContainsFunc(sought, u.mayProvide) })
}

// want has the chosen releases rendered, if they were put aside.
func (c *Cluster) want(chosen func(*Unit) bool) bool {
	return c.release(func(u *Unit) bool {
		if !u.Aside || u.Values == nil || c.wanted[u.ID] || !chosen(u) {
			return false
		}
		c.wanted[u.ID] = true
		return true
	})
}

// mayProvide reports whether a release that was not rendered may make an object.
// A chart learns of namespaces other than its own only through its values, but
// for those that every cluster has.
func (u *Unit) mayProvide(id object.ID) bool {
	switch place := id.Namespace; id.Kind {
	case crdKind:
		_, group, _ := strings.Cut(id.Name, ".")
		named := group == "" || group == "*" || u.traits.CRDGroups == nil || slices.Contains(u.traits.CRDGroups, group)
		return u.traits.DefinesCRDs && named || u.mentions(crdKind)
	case "Node":
		return false
	case "Namespace":
		place = id.Name
		fallthrough
	default:
		return place == "" || place == "default" || place == "kube-system" || place == u.Release.GetReleaseNamespace() || u.mentions(place)
	}
}

// mentions reports whether a word is in a release's values or post-renderers.
func (u *Unit) mentions(word string) (found bool) {
	object.Leaves([]any{u.Values.Merged, object.List(u.Manifest.Fields(), "spec", "postRenderers")}, func(at object.Path, leaf any) {
		found = found || strings.Contains(object.String(leaf), word) || slices.Contains(at, word)
	})
	return found
}

// ConvergePair converges two revisions of one cluster far enough that every
// release still put aside is certain to render alike on both sides. Either may
// be nil. Both must have a Focus.
func ConvergePair(ctx context.Context, base, head *Cluster) error {
	sides := slices.DeleteFunc([]*Cluster{base, head}, func(c *Cluster) bool { return c == nil })
	for more := true; more; {
		failures := make([]error, len(sides))
		var group sync.WaitGroup
		for i, side := range sides {
			group.Go(func() { failures[i] = side.Converge(ctx) })
		}
		if group.Wait(); errors.Join(failures...) != nil {
			return errors.Join(failures...)
		}
		changed := changesBetween(base, head)
		more = false
		for _, side := range sides {
			more = side.want(func(u *Unit) bool { return !alike(base.Unit(u.ID), head.Unit(u.ID)) || changed.reach(u) }) || more
		}
	}
	return nil
}

// Same reports whether a unit is certain to do the same on two sides.
func Same(a, b *Unit) bool {
	if a == nil || b == nil || !a.Manifest.SameAs(b.Manifest) || a.inputs != b.inputs || (a.Obstacle == nil) != (b.Obstacle == nil) {
		return false
	}
	if a.Aside || b.Aside {
		return a.Release != nil || a.Aside == b.Aside
	}
	if a.Failed() || b.Failed() {
		return a.key == b.key && (a.Obstacle == nil || a.Obstacle.Message == b.Obstacle.Message)
	}
	return a.Rendering == b.Rendering || len(a.Remarks) == len(b.Remarks) && slices.EqualFunc(a.Objects, b.Objects, (*object.Object).SameAs)
}

func alike(a, b *Unit) bool {
	return a != nil && b != nil && a.Aside && b.Aside && a.inputs == b.inputs && a.Target == b.Target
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

// reach reports whether the changes may alter what a release renders. Any chart
// may hold a custom resource, whose scope its CRD decides.
func (c changes) reach(u *Unit) bool {
	return c.apis || len(c.kinds) > 0 && (looksUp(u.traits, c.kinds) || u.mentions("lookup"))
}

func looksUp(traits helm.Traits, kinds map[string]bool) bool {
	return slices.ContainsFunc(traits.LookupKinds, func(kind string) bool { return kind == "*" || kinds[kind] })
}
