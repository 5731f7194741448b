// Package merge predicts what a new revision does to a cluster that runs the one before.
//
// [New] takes the cluster converged at both revisions. A [Merge] says which objects Flux sends
// and what the API server makes of each update. Once it is known which units fail,
// [Merge.Play] gives the effect on every object, through pruning and all that it cascades to.
//
// The base is taken to be running: all its objects are stored, whatever a new cluster would
// say to them. Nothing here hides secrets.
package merge

import (
	"slices"
	"sync"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/object"
)

// A Merge is one cluster before and after a change. It is safe for concurrent use.
type Merge struct {
	// Base is nil if the cluster is new, and Head if the change removes its directory.
	Base, Head *engine.Cluster

	updates memo.Map[engine.Placed, *Update]
	// inUse has the namespaces, and the groups and kinds, of the base's objects.
	inUse func() map[engine.Location]bool
}

// New returns the merge of head into a cluster that runs base.
func New(base, head *engine.Cluster) *Merge {
	m := &Merge{Base: base, Head: head}
	m.inUse = sync.OnceValue(func() map[engine.Location]bool {
		used := map[engine.Location]bool{}
		for _, u := range unitsOf(base) {
			for _, o := range u.Result.Objects {
				used[engine.Location{Target: u.Target, ID: object.ID{Kind: "Namespace", Name: o.Namespace}}] = true
				used[engine.Location{Target: u.Target, ID: object.ID{Group: o.Group(), Kind: o.Kind}}] = true
			}
		}
		return used
	})
	return m
}

func unitsOf(cluster *engine.Cluster) []*engine.Unit {
	if cluster == nil {
		return nil
	}
	return cluster.Units
}

// counterpart returns a unit in another revision, or nil. The root is the root by any name,
// since one that fails never gets as far as taking its real one.
func counterpart(u *engine.Unit, in *engine.Cluster) *engine.Unit {
	if u.Root && in != nil {
		return in.Units[0]
	}
	return in.Unit(u.ID)
}

// Before returns one of the head's units as the base has it, or nil.
func (m *Merge) Before(u *engine.Unit) *engine.Unit { return counterpart(u, m.Base) }

// Stored returns what the cluster holds where a unit of the head puts an object. It has
// no object if that is new.
func (m *Merge) Stored(u *engine.Unit, o *object.Object) engine.Placed {
	if m.Base == nil {
		return engine.Placed{}
	}
	// Of two units that apply one object, each is compared with its own.
	if before := m.Before(u); before != nil && before.Target == u.Target {
		if old := before.Result.Object(o.ID()); old != nil && !slices.Contains(before.Result.Build.Unsent, old) {
			return engine.Placed{Object: old, Owner: before}
		}
	}
	stored, _ := m.Base.Get(u.Target, engine.Address(o))
	return stored
}

// IsRunning reports whether the cluster has an object before the merge. It has a namespace
// or a CRD that is not in Git too, if something like by has been using it.
func (m *Merge) IsRunning(target string, id object.ID, by *object.Object) bool {
	if _, found := m.Base.Get(target, id); found || by == nil {
		return found
	}
	if id.Kind != "Namespace" {
		id = object.ID{Group: by.Group(), Kind: by.Kind}
	}
	return m.inUse()[engine.Location{Target: target, ID: id}]
}
