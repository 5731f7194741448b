package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

func (c *comparer) dangers(pairs []pair) []Danger {
	reinstalls, reinstalled := c.reinstalls()
	dangers := slices.Concat(c.deletions(pairs, reinstalled), c.moves(pairs), reinstalls)
	for _, p := range pairs {
		if p.old.Object != nil && p.new.Object != nil && !reinstalled[p.new.unit.ID] {
			dangers = append(dangers, c.immutable(p)...)
		}
	}
	return dangers
}

// cause returns the object whose removal makes Flux delete o, which its unit no
// longer renders: o itself, or the definition of a unit above it.
func (c *comparer) cause(o owned) (_ owned, deleted bool) {
	for range len(c.base.units) { // A root may apply its own definition.
		if after := c.head.byID[o.unit.ID]; after != nil {
			return o, c.prunes(after, o)
		}
		if c.protected(o) || !c.definition(o.unit).CleansUp() || o.unit.Parent == (object.ID{}) {
			break
		}
		definition := c.base.find(address{id: o.unit.ID})
		if definition.Object == nil {
			return o, true // Its parent is not compared.
		}
		o = definition
	}
	return owned{}, false
}

// holdsData is like [loss], but knows that a suspended release is not uninstalled.
func (c *comparer) holdsData(o owned) bool {
	if unit := c.base.byID[o.ID()]; unit != nil && !c.definition(unit).CleansUp() {
		return false
	}
	return loss(o.Object) != ""
}

// deletions reports each removed object that takes data with it, once.
func (c *comparer) deletions(pairs []pair, reinstalled map[object.ID]bool) (dangers []Danger) {
	var causes []owned
	lost := map[owned][]owned{}
	for _, p := range pairs {
		if p.new.Object != nil || reinstalled[p.old.unit.ID] || !c.holdsData(p.old) {
			continue
		}
		if cause, deleted := c.cause(p.old); deleted {
			if lost[cause] == nil {
				causes = append(causes, cause)
			}
			lost[cause] = append(lost[cause], p.old)
		}
	}
	for _, cause := range causes {
		others := slices.DeleteFunc(lost[cause], func(o owned) bool { return o == cause })
		with := loss(cause.Object)
		if len(others) > 0 {
			with = c.list(others)
		}
		message := fmt.Sprintf("merging deletes %s, and with it %s", describe(cause.ID()), with)
		if left := c.leftIn(cause); len(left) > 0 {
			message += fmt.Sprintf(", including %s, which the repository still has", c.list(left))
		}
		dangers = append(dangers, Danger{
			Kind: Loss, Severity: result.Warning, Unit: cause.unit.ID, Object: cause.ID(), OnBase: true,
			Message: message,
			Hint: "to keep it, first merge the annotation " + c.definition(cause.unit).Protection().String() +
				" on it",
		})
	}
	return dangers
}

// leftIn returns the head's objects that go with a deleted Namespace or
// CustomResourceDefinition.
func (c *comparer) leftIn(deleted owned) (left []owned) {
	if !deleted.Is("", "Namespace") && !deleted.IsCRD() {
		return nil
	}
	spec := object.Map(deleted.Outline(), "spec")
	group, kind := object.String(spec, "group"), object.String(spec, "names", "kind")
	for i := range c.head.units {
		for _, o := range objectsOf(&c.head.units[i]) {
			if o.unit.Target == deleted.unit.Target &&
				(o.Is(group, kind) || !deleted.IsCRD() && o.Namespace == deleted.Name) {
				left = append(left, o)
			}
		}
	}
	return left
}

// moves reports, once for two units, the objects that one may prune before the
// other has taken them over.
func (c *comparer) moves(pairs []pair) (dangers []Danger) {
	var routes [][2]*Unit
	moving := map[[2]*Unit][]pair{}
	for _, p := range pairs {
		if !p.moved() || c.waitsFor(p.old.unit.ID, p.new.unit.ID) {
			continue
		}
		if _, deleted := c.cause(p.old); deleted {
			route := [2]*Unit{p.old.unit, p.new.unit}
			if moving[route] == nil {
				routes = append(routes, route)
			}
			moving[route] = append(moving[route], p)
		}
	}
	for _, route := range routes {
		// The one that matters most gives the position, and is named first.
		var precious, others []owned
		for _, p := range moving[route] {
			if c.holdsData(p.old) || c.base.byID[p.old.ID()] != nil {
				precious = append(precious, p.new)
			} else {
				others = append(others, p.new)
			}
		}
		objects := slices.Concat(precious, others)
		verb, them := "moves", "it"
		if len(objects) > 1 {
			verb, them = "move", "them"
		}
		hint := "first merge the annotation " + c.definition(route[0]).Protection().String() + " on " + them
		if route[0].ID.Kind == flux.Kustomization {
			hint += ", or prune: false on " + describe(route[0].ID)
		}
		dangers = append(dangers, Danger{
			Kind: Loss, Severity: result.Warning, Unit: route[1].ID, Object: objects[0].ID(), Hint: hint,
			Message: fmt.Sprintf("%s %s to %s, and %s may delete %s on the way",
				c.list(objects), verb, describe(route[1].ID), describe(route[0].ID), them),
		})
	}
	return dangers
}

// waitsFor reports whether one Kustomization applies a revision only after
// another has, by when the other's labels keep it from pruning.
func (c *comparer) waitsFor(first, second object.ID) bool {
	waiting, awaited := c.head.byID[first], c.head.byID[second]
	if waiting == nil || first.Kind != flux.Kustomization || second.Kind != flux.Kustomization ||
		c.definition(waiting).SourceID() != c.definition(awaited).SourceID() {
		return false
	}
	// A dependency that the same change adds may come too late.
	before := c.base.byID[first]
	return before != nil && slices.ContainsFunc(c.definition(before).DependsOn, func(d flux.Dependency) bool {
		return d.ID == second
	})
}

// reinstalls reports the HelmReleases whose release gets another name or place.
// helm-controller uninstalls the old one first.
func (c *comparer) reinstalls() (dangers []Danger, reinstalled map[object.ID]bool) {
	reinstalled = map[object.ID]bool{}
	for i := range c.head.units {
		after := &c.head.units[i]
		before := c.base.byID[after.ID]
		if before == nil || after.ID.Kind != flux.HelmRelease || before.Manifest.SameAs(after.Manifest) ||
			c.definition(after).Suspended {
			continue
		}
		field := c.releaseChange(before, after)
		if field == "" {
			continue
		}
		reinstalled[after.ID] = true
		message := fmt.Sprintf("changing spec.%s uninstalls the release of %s and installs another", field,
			describe(after.ID))
		if lost := slices.DeleteFunc(objectsOf(before), func(o owned) bool {
			return c.protected(o) || !c.holdsData(o)
		}); len(lost) > 0 {
			message += ", which deletes " + c.list(lost)
		}
		dangers = append(dangers, Danger{
			Kind: Loss, Severity: result.Warning, Unit: after.Parent, Object: after.ID,
			Path: object.Path{"spec", field}, Message: message,
			Hint: "to keep an object, first merge the annotation " + c.definition(before).Protection().String() +
				" on it",
		})
	}
	return dangers, reinstalled
}

// releaseChange returns the field that makes a HelmRelease's release another, or "".
func (c *comparer) releaseChange(before, after *Unit) string {
	switch a, b := c.definition(before).Release, c.definition(after).Release; {
	case a.GetReleaseNamespace() != b.GetReleaseNamespace():
		return "targetNamespace"
	case a.GetStorageNamespace() != b.GetStorageNamespace():
		return "storageNamespace"
	case a.GetReleaseName() == b.GetReleaseName():
		return ""
	case a.Spec.ReleaseName == b.Spec.ReleaseName:
		return "targetNamespace"
	}
	return "releaseName"
}

// describe names an object in a sentence.
func describe(id object.ID) string {
	return strings.Replace(id.String(), "/", " ", 1)
}

// list names the first few objects, and counts the rest.
func (c *comparer) list(objects []owned) string {
	const most = 4
	var names []string
	for _, o := range objects[:min(len(objects), most)] {
		names = append(names, describe(o.ID()))
	}
	if len(objects) > most {
		names = append(names, fmt.Sprintf("%d more", len(objects)-most))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}
