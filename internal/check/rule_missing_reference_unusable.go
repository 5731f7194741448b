package check

import (
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
)

// The functions here are for a target that is in the repository, but of no use to the object that refers to it.

// earlyHook returns the finding for a hook that needs what Helm creates only after it, or nil.
func (p *Pass) earlyHook(hook engine.Placed, ref reference, offered offer) *draft {
	u, event := hook.Owner, "pre-install"
	if u.Result.Action.Kind == engine.Upgrade {
		event = "pre-upgrade"
	}
	runsFirst := func(o *object.Object) bool {
		events := object.String(p.tracer.Outline(o), "metadata", "annotations", "helm.sh/hook")
		return strings.Contains(events, event)
	}
	if offered.by.Owner != u || offered.isDeclared || !runsFirst(hook.Object) || runsFirst(offered.by.Object) {
		return nil
	}
	if p.IsThere(ref.To) || comesWithCluster(ref.To) || p.Base == nil && event == "pre-upgrade" {
		return nil
	}
	if p.Base != nil {
		if _, wasThere := p.offer(p.Base, u.Target, ref.To); wasThere {
			return nil
		}
	}
	d := finding(p.tracer.Field(u, hook.Object, trace.Query{Path: ref.Field}),
		"the %s hook %s refers to %s, which Helm creates only after that hook has finished", event, hook.ID(), ref.To)
	d.hint("create the %s before the release, or make it a %s hook with a lower helm.sh/hook-weight",
		ref.To.Kind, event)
	// Without a base, the release may have been installed before the chart had this hook.
	if p.Base != nil || p.ClosedWorld {
		p.failIfAwaited(d, hook)
	}
	p.noteTemplate(d, u, hook.Object)
	return d
}

// refusedRoute returns the finding for a route whose Gateway takes only those of its own namespace, or nil.
func (p *Pass) refusedRoute(route engine.Placed, ref reference, offered offer) *draft {
	if offered.isOpen || route.Namespace == "" || route.Placeholders.In(route.Namespace) {
		return nil
	}
	gateway := offered.by
	listeners := slices.Clone(object.List(p.tracer.Outline(gateway.Object), "spec", "listeners"))
	listeners = slices.DeleteFunc(listeners, func(listener any) bool {
		return len(ref.Parts) > 0 && object.String(listener, "name") != ref.Parts[0].Text
	})
	allowsOthers := func(listener any) bool {
		from := object.String(listener, "allowedRoutes", "namespaces", "from")
		return from != "" && from != "Same"
	}
	if len(listeners) == 0 || slices.ContainsFunc(listeners, allowsOthers) {
		return nil
	}
	d := finding(p.tracer.Field(route.Owner, route.Object, trace.Query{Path: ref.Field}),
		"%s refers to %s, which allows only routes from its own namespace", route.ID(), ref.To)
	d.note(p.tracer.Field(gateway.Owner, gateway.Object, trace.At()).Pos, "%s is defined here", ref.To)
	p.noteTemplate(d, route.Owner, route.Object)
	return d.hint("set allowedRoutes.namespaces.from to All or Selector on the Gateway's listener")
}
