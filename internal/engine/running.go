package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
)

// Merging says how a job's revision meets a cluster that is already running.
type Merging struct {
	// Running, if set, returns that cluster, or nil if it could not be converged. It may
	// wait, so it is not called while a core is held.
	Running func() *Cluster
	// Upgrades are releases that are upgraded though nothing has changed.
	Upgrades map[object.ID]bool
	// WasActive says that the suspended units have applied their objects before they were
	// suspended. They are rendered, and still marked as skipped.
	WasActive bool
	// Kept has what the cluster holds in place of what the units render.
	Kept Kept
}

// Kept are the objects of an earlier revision that outlast a merge. One without an
// object stands for a rendered object that is never created.
type Kept struct {
	From    *Cluster
	Objects map[Location]Placed
}

// A Location is an object's address in one of the clusters that units reach.
type Location struct {
	Target string
	object.ID
}

// LocationOf returns where a unit puts an object.
func LocationOf(u *Unit, o *object.Object) Location { return Location{u.Target, Address(o)} }

// Compare orders locations by target and address.
func (l Location) Compare(other Location) int {
	if l.Target != other.Target {
		return strings.Compare(l.Target, other.Target)
	}
	return l.ID.Compare(other.ID)
}

// locations returns those of the objects that are there, in order.
func (k Kept) locations() []Location {
	all := slices.SortedFunc(maps.Keys(k.Objects), Location.Compare)
	return slices.DeleteFunc(all, func(at Location) bool { return k.Objects[at].Object == nil })
}

// running returns the cluster that the revision is merged into, or nil.
func (c *Cluster) running() *Cluster {
	if c.Running == nil {
		return nil
	}
	return c.Running()
}

// wasActive reports whether a suspended unit has objects in the cluster.
func (c *Cluster) wasActive(u *Unit) bool {
	if c.WasActive {
		return true
	}
	before := c.running().Unit(u.ID)
	return before != nil && len(before.Result.Objects) > 0
}

// inheritedShadows returns the shadows of what the cluster has from earlier revisions. A kept
// object has no owner here, so its shadow stands under nil.
func (c *Cluster) inheritedShadows() shadows {
	inherited := shadows{}
	if running := c.running(); running != nil {
		maps.Copy(inherited, running.shadows)
	}
	kept := &unitShadow{objects: map[object.ID]*object.Object{}, isPublic: func(string) bool { return false }}
	for _, placed := range c.Kept.Objects {
		if placed.Object != nil && c.Kept.From.shadows.reached(placed.Owner, placed.Object) {
			kept.objects[placed.ID()] = c.Kept.From.shadows[placed.Owner].objects[placed.ID()]
		}
	}
	if len(kept.objects) > 0 {
		inherited[nil] = kept
	}
	return inherited
}

// withEarlierUnknowns gives a value that is unknown before and after the merge its earlier
// placeholder. Encrypting a file again changes the placeholders of all its values, but
// none of them is known to have changed.
func (v *view) withEarlierUnknowns(id object.ID, data Data) Data {
	if len(data.Placeholders) == 0 || v.ahead || v.cluster.running() == nil {
		return data
	}
	before, found := v.cluster.running().Get("", id)
	if !found || len(before.Placeholders) == 0 || before.SameAs(data.from.Object) {
		return data
	}
	data.Values = maps.Clone(data.Values)
	var replaced []string
	for key, earlier := range v.content(before.Object) {
		value := strings.TrimSpace(string(data.Values[key]))
		if before.Placeholders.Is(strings.TrimSpace(string(earlier))) && data.Placeholders.Is(value) {
			data.Values[key] = earlier
			replaced = append(replaced, value)
		}
	}
	others := slices.DeleteFunc(slices.Clone(data.Placeholders), func(p string) bool {
		return slices.Contains(replaced, p)
	})
	data.Placeholders = before.Placeholders.With(others...)
	return data
}

// RenderAs evaluates a unit with another definition, against the converged state.
func (c *Cluster) RenderAs(u *Unit, definition *flux.Definition) *Unit {
	other := &Unit{ID: u.ID, Definition: definition, Parent: u.Parent, Root: u.Root}
	other.Result = c.evaluate(other)
	return other
}

func (k Kept) has(u *Unit, o *object.Object) bool {
	if len(k.Objects) == 0 { // That is usual, and spares working out the object's location.
		return false
	}
	_, isKept := k.Objects[LocationOf(u, o)]
	return isKept
}
