package check

import (
	"fmt"
	"slices"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/trace"
)

// controllers reports a unit, or a source of it, that no controller reconciles.
func (c *checker) controllers(u *engine.Unit) {
	if !u.Root || u.Parent != nil {
		c.unwatched(u, u.Manifest)
	}
	for _, placed := range c.sourcesOf(u) {
		c.unwatched(u, placed.Object)
	}
}

// sourcesOf returns the sources and generators that have to make an artifact for a
// unit. A HelmRepository of type oci is only read.
func (c *checker) sourcesOf(u *engine.Unit) []engine.Placed {
	var sources []engine.Placed
	for _, need := range u.Needs {
		placed, found := c.Get("", need.By)
		if need.ID.Group != engine.SourceGroup || !found || slices.Contains(sources, placed) {
			continue
		}
		if placed.Kind != "HelmRepository" || !placed.Contains(`"type":"oci"`) {
			sources = append(sources, placed)
		}
	}
	return sources
}

func (c *checker) unwatched(u *engine.Unit, o *object.Object) {
	controller, reconciles := c.Settings().ControllerOf(o)
	if reconciles {
		return
	}
	program := engine.Program(o)
	d := failure(diag.RuleDependency, c.tracer.Object(o.ID(), trace.At()), "no controller reconciles %s: ", o.ID())
	switch {
	case controller.OwnNamespaceOnly && o.Namespace != controller.Namespace:
		d.Message += program + " runs with --watch-all-namespaces=false"
		d.hint("move it to the namespace %s", controller.Namespace)
	case controller.LabelSelector != "":
		d.Message += program + " runs with --watch-label-selector=" + controller.LabelSelector
		d.hint("correct its labels, or add the shard that is to reconcile it")
	default:
		d.Message += "the FluxInstance does not install " + program
		d.hint("add %s to spec.components of the FluxInstance", program)
	}
	c.report(u, d)
}

// suspendedSources reports a source that never makes an artifact. The cluster's own
// has made one, or nothing of the repository would be there.
func (c *checker) suspendedSources(u *engine.Unit) {
	for _, source := range c.sourcesOf(u) {
		if !source.Contains(`"suspend":true`) || source.ID() == c.OwnSource() || c.IsThere(source.ID()) {
			continue
		}
		if !object.Bool(source.Fields(), "spec", "suspend") {
			continue
		}
		spot := c.tracer.Object(source.ID(), trace.At("spec", "suspend"))
		d := failure(diag.RuleDependency, spot, "%s needs %s, which is suspended and so never has an artifact", u.ID, source.ID())
		if !c.Engine.ClosedWorld {
			d.assume().Message = fmt.Sprintf("%s is suspended; it is taken to have an artifact from before, of the same revision", source.ID())
		}
		c.report(u, d.hint("resume it"))
	}
}
