package check

import (
	"maps"
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
)

// A reference that led to an object in Git, and leads nowhere after a change, is evidence of a
// mistake however unlike the two names are.

// redirectable are the targets that are seldom made by hand, as a Secret or a class often is.
var redirectable = []string{"PersistentVolumeClaim", "ConfigMap", "Service"}

// storedWiring returns an object as the running cluster has it. It is zero if there is none.
func (p *Pass) storedWiring(from engine.Placed) (engine.Placed, wiring) {
	if p.Merge == nil {
		return engine.Placed{}, wiring{}
	}
	old := p.Merge.Stored(from.Owner, from.Object)
	if old.Owner == nil {
		return engine.Placed{}, wiring{}
	}
	return old, p.wiring(old)
}

// formerTarget returns the object that a field named before the change, if that is still there.
func (p *Pass) formerTarget(from engine.Placed, ref reference) miss {
	u := from.Owner
	_, before := p.storedWiring(from)
	i := slices.IndexFunc(before.References, func(old reference) bool {
		return slices.Equal(old.Field, ref.Field) && old.To.Kind == ref.To.Kind
	})
	// The items of a list may only have moved.
	isOld := slices.ContainsFunc(before.References, func(old reference) bool { return old.To == ref.To })
	if i < 0 || isOld || !slices.Contains(redirectable, ref.To.Kind) {
		return miss{}
	}
	former, isThere := p.Get(u.Target, before.References[i].To)
	if !isThere || p.refersTo(u, former.ID()) || p.targets(u.Target, kindOf(ref.To)).mayHave(ref.To) ||
		p.mayBeOperated(u.Target, ref.To) || p.mayBeUnrendered(u, ref.To) {
		return miss{}
	}
	return miss{id: former.ID(), by: former, hint: "add it, or keep the name " + former.Name}
}

// formerPods returns a workload that a Service selected before the change gave it another selector. It
// returns nil if the change may also bring other Pods.
func (p *Pass) formerPods(service engine.Placed, selector map[string]string) *object.Object {
	old, before := p.storedWiring(service)
	if len(before.Selector) == 0 || maps.Equal(before.Selector, selector) ||
		p.mayBeUnrendered(service.Owner, service.ID()) {
		return nil
	}
	target := service.Owner.Target
	// A Service that moves to an operator's Pods names its resource.
	for _, o := range p.operatorResources(target) {
		stored, _ := p.Base.Get(target, o.ID())
		isNamed := slices.ContainsFunc(slices.Collect(maps.Values(selector)), func(value string) bool {
			return value == o.Name || extends(value, o.Name)
		})
		if o.Namespace == service.Namespace && (isNamed || !stored.SameAs(o)) {
			return nil
		}
	}
	if selected := p.pods(p.Base).selected(old, before.Selector); len(selected) > 0 {
		return selected[0].Object
	}
	return nil
}
