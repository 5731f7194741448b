package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
)

// A side is the units of one revision.
type side struct {
	units []Unit
	byID  map[object.ID]*Unit
	index map[address]owned // made on demand
}

// An address is an object's identity among all the clusters that units reach.
type address struct {
	target string
	id     object.ID
}

// owned is one object of a unit. Its zero value is no object.
type owned struct {
	*object.Object
	unit *Unit
}

func (o owned) address() address { return address{o.unit.Target, o.ID()} }

func (o owned) shadow() *secrecy.Shadow {
	if o.Object == nil || o.unit.Shadow == nil {
		return nil
	}
	return o.unit.Shadow(o.Object)
}

// A pair is an object on both sides, or on one.
type pair struct{ old, new owned }

func (p pair) moved() bool {
	return p.old.unit != nil && p.new.unit != nil && p.old.unit.ID != p.new.unit.ID
}

// latest returns the new object, or the old one if it is removed.
func (p pair) latest() owned { return cmp.Or(p.new, p.old) }

func (p pair) key() Key { return Key{p.latest().unit.ID, p.latest().ID()} }

func newSide(units []Unit) *side {
	s := &side{units: units, byID: make(map[object.ID]*Unit, len(units))}
	for i := range units {
		s.byID[units[i].ID] = &units[i]
	}
	return s
}

// find returns the object at an address, whichever unit has it.
func (s *side) find(at address) owned {
	if s.index == nil {
		s.index = map[address]owned{}
		for i := range s.units {
			for _, o := range objectsOf(&s.units[i]) {
				s.index[o.address()] = o
			}
		}
	}
	return s.index[at]
}

// lineage returns a unit and those above it, the root last.
func (s *side) lineage(id object.ID) (units []*Unit) {
	for unit := s.byID[id]; unit != nil && !slices.Contains(units, unit); unit = s.byID[unit.Parent] {
		units = append(units, unit)
	}
	return units
}

func objectsOf(unit *Unit) []owned {
	if unit == nil {
		return nil
	}
	objects := make([]owned, len(unit.Objects))
	for i, o := range unit.Objects {
		objects[i] = owned{o, unit}
	}
	return objects
}

// A comparer holds one call of [Compare].
type comparer struct {
	Options
	cluster    string
	base, head *side
}

// Compare returns how a cluster changes from base to head. A unit that is on one
// side only is taken to be added or deleted, so leave out of both a unit that
// cannot be compared.
func Compare(cluster string, base, head []Unit, o Options) (Comparison, error) {
	c := &comparer{
		Options: o, cluster: cluster, base: newSide(base), head: newSide(head),
	}
	pairs := c.pairs()
	comparison := Comparison{Images: c.imageChanges(pairs)}
	pairs = c.withAffected(pairs)
	for _, p := range pairs {
		if slices.ContainsFunc(o.SkipKinds, func(kind string) bool {
			return strings.EqualFold(kind, p.latest().Kind)
		}) {
			continue
		}
		change, differs, err := c.change(p)
		if err != nil {
			return Comparison{}, fmt.Errorf("comparing a %s: %w", p.latest().Kind, err)
		}
		if differs {
			comparison.Changes = append(comparison.Changes, change)
		}
	}
	return comparison, nil
}

// pairs returns the objects that differ or move, by unit and identity.
func (c *comparer) pairs() []pair {
	var pairs []pair
	var gone, arrived []owned
	compareUnit := func(before, after *Unit) {
		if before != nil && after != nil && before.Target == after.Target &&
			slices.EqualFunc(before.Objects, after.Objects, (*object.Object).SameAs) {
			return
		}
		matched, onlyOld, onlyNew := match(objectsOf(before), objectsOf(after))
		pairs = append(pairs, slices.DeleteFunc(matched, func(p pair) bool { return p.old.SameAs(p.new.Object) })...)
		gone = append(gone, onlyOld...)
		arrived = append(arrived, onlyNew...)
	}
	for i, unit := range c.base.units {
		compareUnit(&c.base.units[i], c.head.byID[unit.ID])
	}
	for i, unit := range c.head.units {
		if c.base.byID[unit.ID] == nil {
			compareUnit(nil, &c.head.units[i])
		}
	}

	moved, gone, arrived := match(gone, arrived)
	pairs = append(pairs, moved...)
	for _, old := range gone {
		// If two units had it, the other may keep it.
		pairs = append(pairs, pair{old: old, new: c.head.find(old.address())})
	}
	for _, added := range arrived {
		pairs = append(pairs, pair{new: added})
	}
	return sorted(pairs)
}

func sorted(pairs []pair) []pair {
	slices.SortStableFunc(pairs, func(p, q pair) int {
		a, b := p.latest(), q.latest()
		return cmp.Or(compareNames(a.unit.ID, b.unit.ID), compareNames(a.ID(), b.ID()))
	})
	return pairs
}

// withAffected adds the objects that are the same on both sides, and have an effect of note.
func (c *comparer) withAffected(pairs []pair) []pair {
	listed := map[Key]bool{}
	for _, p := range pairs {
		listed[p.key()] = true
	}
	affected := map[object.ID]bool{}
	for key, effect := range c.Effects {
		affected[key.Unit] = affected[key.Unit] || effect.isOfNote() && !listed[key]
	}
	for i := range c.head.units {
		if !affected[c.head.units[i].ID] {
			continue
		}
		for _, o := range objectsOf(&c.head.units[i]) {
			if p := (pair{o, o}); !listed[p.key()] && c.Effects[p.key()].isOfNote() {
				pairs = append(pairs, p)
			}
		}
	}
	return sorted(pairs)
}

// compareNames orders identities as they read, which is without their groups.
func compareNames(a, b object.ID) int {
	return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Namespace, b.Namespace),
		strings.Compare(a.Name, b.Name), a.Compare(b))
}

// match pairs objects by address; several at one address pair up in order.
func match(before, after []owned) (matched []pair, onlyOld, onlyNew []owned) {
	waiting := make(map[address][]int, len(after))
	for i, o := range after {
		waiting[o.address()] = append(waiting[o.address()], i)
	}
	taken := make([]bool, len(after))
	for _, o := range before {
		if queue := waiting[o.address()]; len(queue) > 0 {
			matched = append(matched, pair{o, after[queue[0]]})
			taken[queue[0]] = true
			waiting[o.address()] = queue[1:]
		} else {
			onlyOld = append(onlyOld, o)
		}
	}
	for i, o := range after {
		if !taken[i] {
			onlyNew = append(onlyNew, o)
		}
	}
	return matched, onlyOld, onlyNew
}
