package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/object"
)

// What a chart learns about its cluster never includes the release's own
// objects: on a first install they do not exist, and a chart that reacts to
// them would never settle.

// byOthers reports whether something but the unit itself defines an API.
func (v *view) byOthers(served Served) bool {
	return served.CRD.Owner == nil || served.CRD.Owner.ID != v.id
}

func (r *releaseRun) hasAPI(name string) bool {
	has, asked := r.apis[name]
	if asked {
		return has
	}
	declared := slices.ContainsFunc(r.cluster.APIVersions, func(api string) bool { return api == name || strings.HasPrefix(api, name+"/") })
	has = declared || len(r.cluster.server.apis[name]) > 0 ||
		watch(r.view, func(s *state) bool { return slices.ContainsFunc(s.place(r.definition.Target).apis()[name], r.byOthers) })
	if r.apis[name] = has; !has {
		r.seekGroup(object.GroupOf(name))
	}
	return has
}

func (r *releaseRun) definesGroup(group string) bool {
	return r.cluster.server.groups[group] || watch(r.view, func(s *state) bool {
		return slices.ContainsFunc(s.place(r.definition.Target).apis()[groupKey(group)], r.byOthers)
	})
}

func (r *releaseRun) allAPIs() []string {
	r.outcome.sought = append(r.outcome.sought, DefinitionOf("*"))
	return watchList(r.view, func(s *state) []string {
		names := slices.AppendSeq(slices.Clone(r.cluster.APIVersions), maps.Keys(r.cluster.server.apis))
		for name, served := range s.place(r.definition.Target).apis() {
			if slices.ContainsFunc(served, r.byOthers) {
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
	if !r.definesGroup(group) {
		r.seekGroup(group)
	}
	return watch(r.view, func(s *state) bool {
		return slices.ContainsFunc(s.place(r.definition.Target).apis()[groupKey(group)], func(served Served) bool {
			return served.Kind == kind && !served.Namespaced && r.byOthers(served)
		})
	})
}

func (v *view) seekGroup(group string) {
	if strings.Contains(group, ".") && !v.cluster.server.groups[group] {
		v.outcome.sought = append(v.outcome.sought, DefinitionOf(group))
	}
}

func (r *releaseRun) lookup(apiVersion, kind, namespace, name string) []*object.Object {
	group := object.GroupOf(apiVersion)
	r.outcome.sought = append(r.outcome.sought, object.ID{Group: group, Kind: kind, Namespace: namespace, Name: name})
	var found []*object.Object
	for _, placed := range watchList(r.view, func(s *state) []Placed {
		return slices.DeleteFunc(s.list(r.definition.Target, group, kind), func(p Placed) bool {
			address := Address(p.Object)
			return name != "" && p.Name != name || namespace != "" && address.Namespace != "" && address.Namespace != namespace ||
				p.Owner != nil && p.Owner.ID == r.id || s.place(r.definition.Target).objects[address] != p
		})
	}) {
		if r.inherit(placed.Owner); placed.Is("", "Secret") {
			for _, key := range slices.Sorted(maps.Keys(r.content(placed.Object))) {
				r.keepSecret(string(r.content(placed.Object)[key]))
			}
		}
		found = append(found, placed.Object)
	}
	slices.SortFunc(found, func(a, b *object.Object) int { return a.ID().Compare(b.ID()) })
	return found
}
