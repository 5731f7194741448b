package check

import (
	"regexp"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var namespaceRenamedRule = &Rule{
	Name:     "namespace-renamed",
	Severity: result.Warning,
	Summary:  "targetNamespace renames a Namespace object",
	Doc: "`targetNamespace` also changes the name of every Namespace object in the Kustomization, so the\n" +
		"namespace that the manifest names is never created.",
	Run: func(p *Pass) { p.eachUnit(p.renamedNamespace) },
}

// meantToBeReplaced matches the names that people give a Namespace for kustomize to
// replace.
var meantToBeReplaced = regexp.MustCompile(`(?i)^(_|not-?used|unused|placeholder|replace.*|change-?me|dummy|default|namespace|\$\{.*)$`)

func (p *Pass) renamedNamespace(u *engine.Unit) {
	if u.Kustomization == nil || u.Kustomization.Spec.TargetNamespace == "" {
		return
	}
	o := u.Result.Object(object.ID{Kind: "Namespace", Name: u.Kustomization.Spec.TargetNamespace})
	if o == nil {
		return
	}
	if spot := p.tracer.Field(u, o, trace.At()); spot.Exact && spot.Text != o.Name &&
		!meantToBeReplaced.MatchString(spot.Text) {
		p.report(u, finding(spot, "the Namespace %s is never created: targetNamespace of %s renames it to %s",
			spot.Text, u.ID, o.Name).
			note(p.tracer.Unit(u, trace.At("spec", "targetNamespace")).Pos, "targetNamespace is set here").
			hint("apply the Namespace from a Kustomization without targetNamespace, or name it %s", o.Name))
	}
}
