package diff

import (
	"cmp"
	"slices"

	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
)

// WithCopies prepares the base for [Compare]. When a unit begins to apply an
// object that another unit applies on both sides, the object is in the cluster
// already. In the units returned the first has it too, so that it is compared
// and not taken to be added.
func WithCopies(base, head []Unit) []Unit {
	before, after := newSide(base), newSide(head)
	held := func(unit *Unit) map[address]bool {
		addresses := map[address]bool{}
		for _, o := range objectsOf(unit) {
			addresses[o.address()] = true
		}
		return addresses
	}
	kept := map[address]owned{}
	for i := range base {
		still := held(after.byID[base[i].ID])
		for _, o := range objectsOf(&base[i]) {
			if still[o.address()] {
				kept[o.address()] = o
			}
		}
	}

	units := slices.Clone(base)
	places := map[*Unit]int{}
	for i := range base {
		places[&base[i]] = i
	}
	for i := range head {
		earlier := before.byID[head[i].ID]
		if earlier != nil && earlier.Target != head[i].Target {
			continue
		}
		had := held(earlier)
		var originals []owned
		for _, o := range objectsOf(&head[i]) {
			if original, found := kept[o.address()]; found && !had[o.address()] {
				originals = append(originals, original)
			}
		}
		switch {
		case len(originals) == 0:
		case earlier != nil:
			units[places[earlier]] = given(*earlier, originals)
		default:
			empty := Unit{ID: head[i].ID, Parent: head[i].Parent, Target: head[i].Target}
			units = append(units, given(empty, originals))
		}
	}
	return units
}

// given returns a unit that also has some objects of other units.
func given(unit Unit, originals []owned) Unit {
	var objects []*object.Object
	owners := map[*object.Object]owned{}
	for _, original := range originals {
		objects = append(objects, original.Object)
		owners[original.Object] = original
	}
	own := unit
	unit.Objects = slices.Concat(objects, unit.Objects)
	unit.Shadow = func(o *object.Object) *secrecy.Shadow {
		return cmp.Or(owners[o], owned{Object: o, unit: &own}).shadow()
	}
	return unit
}
