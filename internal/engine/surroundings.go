package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/object"
)

// sees reports whether a release can learn of what a unit applies. It never sees
// its own objects: they do not exist yet, and a chart that reacts to them would never
// settle. In a new cluster it does not see those of the units that wait for it either.
func (v *view) sees(s *state, owner *Unit) bool {
	if owner == nil || owner.ID == v.id {
		return owner == nil
	}
	return !v.cluster.ClosedWorld || !s.follows(owner, v.id) || v.cluster.running().Unit(owner.ID) != nil
}

// hadAPI reports whether the release that is upgraded has defined an API.
func (v *view) hadAPI(name string) bool {
	return v.previous != nil && slices.ContainsFunc(v.cluster.running().state.place(v.previous.Target).apis()[name],
		func(served Served) bool { return served.CRD.Owner == v.previous })
}

// served returns the definitions of an API that a release can see.
func (v *view) served(s *state, name string) []Served {
	all := slices.Clone(s.place(v.definition.Target).apis()[name])
	return slices.DeleteFunc(all, func(served Served) bool { return !v.sees(s, served.CRD.Owner) })
}

// isGiven reports whether an API is there before Flux applies anything.
func (c *Cluster) isGiven(name string) bool {
	return len(c.server.apis[name]) > 0 || slices.ContainsFunc(c.APIVersions, func(api string) bool {
		return api == name || strings.HasPrefix(api, name+"/")
	})
}

func (r *releaseRun) hasAPI(name string) bool {
	has, asked := r.apis[name]
	if !asked {
		has = r.cluster.isGiven(name) || r.hadAPI(name) ||
			watch(r.view, func(s *state) bool { return len(r.served(s, name)) > 0 })
		r.apis[name] = has
	}
	return has
}

func (r *releaseRun) definesGroup(group string) bool {
	return r.cluster.server.groups[group] || watch(r.view, func(s *state) bool {
		return slices.ContainsFunc(s.place(r.definition.Target).apis()[groupKey(group)], func(served Served) bool {
			return r.sees(s, served.CRD.Owner)
		})
	})
}

func (r *releaseRun) allAPIs() []string {
	return watchList(r.view, func(s *state) []string {
		names := slices.AppendSeq(slices.Clone(r.cluster.APIVersions), maps.Keys(r.cluster.server.apis))
		for name := range s.place(r.definition.Target).apis() {
			if len(r.served(s, name)) > 0 || r.hadAPI(name) {
				names = append(names, name)
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, groupKey("")) })
		slices.Sort(names)
		return slices.Compact(names)
	})
}

// scopedByCRD reports whether a CRD makes a kind cluster-scoped.
func (r *releaseRun) scopedByCRD(group, kind string) bool {
	return watch(r.view, func(s *state) bool {
		return slices.ContainsFunc(s.place(r.definition.Target).apis()[groupKey(group)], func(served Served) bool {
			isOwn := served.CRD.Owner != nil && served.CRD.Owner.ID == r.id
			return served.Kind == kind && !served.Namespaced && !isOwn
		})
	})
}

// find returns the objects that a lookup gives. Its subject is the apiVersion,
// kind, namespace and name that the chart asks for.
func (v *view) find(s *state, subject string) []Placed {
	about := parts(subject)
	kind, namespace, name := about[1], about[2], about[3]
	place := s.place(v.definition.Target)
	isMeant := func(o *object.Object) bool {
		if o.Kind != kind || name != "" && o.Name != name || o.Group() != object.GroupOf(about[0]) {
			return false
		}
		return namespace == "" || Address(o).Namespace == "" || o.Namespace == namespace
	}
	var found []Placed
	for _, placed := range place.byKind[kind] {
		if isMeant(placed.Object) && place.objects[Address(placed.Object)] == placed && v.sees(s, placed.Owner) {
			found = append(found, placed)
		}
	}
	if v.previous != nil {
		for _, o := range v.previous.Result.Objects {
			isFound := func(other Placed) bool { return other.ID() == o.ID() }
			if o.Role != object.Hook && isMeant(o) && !slices.ContainsFunc(found, isFound) {
				found = append(found, Placed{o, v.previous})
			}
		}
	}
	slices.SortFunc(found, func(a, b Placed) int { return a.ID().Compare(b.ID()) })
	return found
}

func (r *releaseRun) lookup(subject string) []*object.Object {
	var found []*object.Object
	for _, placed := range watchList(r.view, func(s *state) []Placed { return r.find(s, subject) }) {
		r.inherit(placed.Owner)
		if o := r.read(placed); o != nil {
			found = append(found, asStored(o))
		}
	}
	if about := parts(subject); len(found) == 0 {
		return bornWith(about[0], about[1], about[2], about[3])
	}
	return found
}

// asStored moves a Secret's stringData to data, where a chart expects to find it.
func asStored(o *object.Object) *object.Object {
	if !isSecret(o) || !o.Contains(`"stringData"`) {
		return o
	}
	fields, _ := apiserver.Normalize(o.Fields())
	stored, _ := object.New(fields) // They were decoded from JSON.
	return stored.Holding(o.Placeholders)
}

// lookedUp returns the objects that a release's chart found by lookup.
func (u *Unit) lookedUp() []Placed {
	var found []Placed
	for _, q := range u.Result.asked {
		if q.Topic == aboutObjects {
			found = append(found, u.Result.release.find(u.Result.release.state, q.Subject)...)
		}
	}
	return found
}

// An Early is something that a chart saw, though a new cluster gets it only once
// the release is installed.
type Early struct {
	What string // an API or an object
	From *Unit
}

// SeenEarly returns what a release was rendered with because a running cluster
// has it.
func (c *Cluster) SeenEarly(u *Unit) []Early {
	var all []Early
	isLate := func(owner *Unit) bool { return owner != nil && c.Follows(owner, u) }
	noteAPI := func(name string) {
		served := u.Result.release.served(c.state, name)
		isOnTime := func(one Served) bool { return !isLate(one.CRD.Owner) }
		if len(served) > 0 && !c.isGiven(name) && !slices.ContainsFunc(served, isOnTime) {
			all = append(all, Early{"the API " + name, served[0].CRD.Owner})
		}
	}
	if u.Result.release == nil || c.ClosedWorld || u.Result.Action.Kind != Install {
		return nil
	}
	for _, q := range u.Result.asked {
		switch q.Topic {
		case aboutAPI:
			noteAPI(q.Subject)
		case aboutAllAPIs:
			for _, name := range slices.Sorted(maps.Keys(c.state.place(u.Target).apis())) {
				if strings.Count(name, "/") == 1 && !strings.HasSuffix(name, groupKey("")) {
					noteAPI(name)
				}
			}
		}
	}
	for _, placed := range u.lookedUp() {
		if isLate(placed.Owner) {
			all = append(all, Early{placed.ID().String(), placed.Owner})
		}
	}
	return all
}
