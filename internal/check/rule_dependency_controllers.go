package check

import (
	"fmt"
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
)

// controllers reports a unit, or a source of it, that no controller reconciles.
func (p *Pass) controllers(u *engine.Unit) {
	if !u.Root || u.Parent != nil {
		p.unwatched(u, u.Manifest)
	}
	for _, placed := range p.sourcesOf(u) {
		p.unwatched(u, placed.Object)
	}
}

// sourcesOf returns the sources and generators that have to make an artifact for a
// unit. A HelmRepository of type oci is only read.
func (p *Pass) sourcesOf(u *engine.Unit) []engine.Placed {
	var sources []engine.Placed
	for _, need := range u.Result.Needs {
		placed, found := p.Get("", need.By)
		if need.ID.Group != flux.SourceGroup || !found || slices.Contains(sources, placed) {
			continue
		}
		if placed.Kind != "HelmRepository" || !placed.Contains(`"type":"oci"`) {
			sources = append(sources, placed)
		}
	}
	return sources
}

func (p *Pass) unwatched(u *engine.Unit, o *object.Object) {
	controller, reconciles := p.Settings().ControllerOf(o)
	if reconciles {
		return
	}
	program := flux.Program(o)
	d := finding(p.tracer.Object(o.ID(), trace.At()), "no controller reconciles %s: ", o.ID())
	switch {
	case controller.OwnNamespaceOnly && o.Namespace != controller.Namespace:
		d.Message += program + " runs with --watch-all-namespaces=false"
		d.hint("move it to the namespace %s", controller.Namespace)
	case controller.LabelSelector != "":
		d.Message += program + " runs with --watch-label-selector=" + controller.LabelSelector
		d.hint("give it labels that match %s, or deploy a controller for its shard", controller.LabelSelector)
	default:
		d.Message += "the FluxInstance does not install " + program
		d.hint("add %s to spec.components of the FluxInstance", program)
	}
	p.report(u, d)
}

// suspendedSources reports a source that never makes an artifact. The cluster's own
// has made one, or nothing of the repository would be there.
func (p *Pass) suspendedSources(u *engine.Unit) {
	for _, source := range p.sourcesOf(u) {
		if !source.Contains(`"suspend":true`) || source.ID() == p.OwnSource() || p.IsThere(source.ID()) {
			continue
		}
		if !object.Bool(source.Fields(), "spec", "suspend") {
			continue
		}
		spot := p.tracer.Object(source.ID(), trace.At("spec", "suspend"))
		d := finding(spot, "%s needs %s, which is suspended and so never has an artifact", u.ID, source.ID())
		if !p.ClosedWorld {
			d.asAssumption().Message = fmt.Sprintf("%s is suspended; Preflux assumes that it still has an artifact "+
				"of the same revision", source.ID())
		}
		p.report(u, d.hint("remove suspend: true from %s", source.ID()))
	}
}
