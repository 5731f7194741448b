package check

import (
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// resourceSetNeeds reports what stops Flux Operator before it applies any of a set.
func (p *Pass) resourceSetNeeds(u *engine.Unit) {
	if u.ID.Kind != flux.ResourceSet {
		return
	}
	for i, dependency := range object.List(u.Manifest.Fields(), "spec", "dependsOn") {
		expression := object.String(dependency, "readyExpr")
		if !object.Bool(dependency, "ready") || expression == "" || u.Manifest.Placeholders.In(expression) {
			continue
		}
		if err := ready.CheckHealthExpression(expression); err != nil {
			at := object.Path{"spec", "dependsOn"}.Index(i).Child("readyExpr")
			d := finding(p.tracer.Unit(u, trace.Query{Path: at}), "%s of %s does not compile: %v", at, u.ID, err)
			p.report(u, d.hint("write a CEL expression over the dependency's fields that returns a boolean, such as "+
				"status.phase == 'Ready'"))
		}
	}
	for _, read := range u.Result.Set.ReadsOwn {
		switch {
		case p.IsThere(read.ID) || p.Declared(read.ID) || p.existed("", read.ID) || p.appliedByAnother(u, read.ID):
		case p.ClosedWorld || p.Base != nil:
			d := finding(p.tracer.Unit(u, trace.Query{Path: read.Field}),
				"%s copies from %s, which it applies itself, but Flux Operator reads the original before it applies "+
					"anything", u.ID,
				read.ID)
			p.report(u, d.hint("move %s to a Kustomization or ResourceSet that is reconciled earlier", read.ID))
		default:
			p.assume(u, assumption(result.AssumedOther, orderHint,
				"%s exists already: %s copies from it before applying it", read.ID, u.ID))
		}
	}
}

func (p *Pass) appliedByAnother(u *engine.Unit, id object.ID) bool {
	return slices.ContainsFunc(p.List("", id.Group, id.Kind), func(placed engine.Placed) bool {
		return placed.Owner != u && placed.ID() == id
	})
}
