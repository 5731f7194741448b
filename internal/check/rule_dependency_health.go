package check

import (
	"slices"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// healthExpressions reports the healthCheckExprs that a controller stalls on. It
// compiles them before it does anything else, whether or not it waits.
func (p *Pass) healthExpressions(u *engine.Unit) {
	var checks []fluxkustomize.CustomHealthCheck
	switch {
	case u.Kustomization != nil:
		checks = u.Kustomization.Spec.HealthCheckExprs
	case u.Release != nil:
		checks = u.Release.Spec.HealthCheckExprs
	}
	seen := map[object.ID]bool{}
	for i, check := range checks {
		at := object.Path{"spec", "healthCheckExprs"}.Index(i)
		kind := object.ID{Group: object.GroupOf(check.APIVersion), Kind: check.Kind}
		if seen[kind] {
			spot := p.tracer.Unit(u, trace.Query{Path: at.Child("kind")})
			d := finding(spot, "healthCheckExprs of %s has a second entry for %s", u.ID, check.Kind)
			p.report(u, d.hint("keep one entry for each group and kind, whatever its version"))
		}
		seen[kind] = true
		for field, expression := range map[string]string{
			"current": check.Current, "inProgress": check.InProgress, "failed": check.Failed,
		} {
			if expression == "" && field != "current" || u.Manifest.Placeholders.In(expression) {
				continue
			}
			if fault := p.compileHealthExpression(u, expression); fault != "" {
				spot := p.tracer.Unit(u, trace.Query{Path: at.Child(field)})
				d := finding(spot, "%s of %s does not compile: %s", at.Child(field), u.ID, fault)
				p.report(u, d.hint("write a CEL expression over the object's fields that returns a boolean, such as "+
					"status.phase == 'Ready'"))
			}
		}
	}
}

// compileHealthExpression returns why an expression does not compile, or "". Setting up CEL
// would be a twentieth of a run from the cache.
func (p *Pass) compileHealthExpression(u *engine.Unit, expression string) string {
	fault, _ := engine.Remember(p.Run, u, "health expression "+expression, func() (string, error) {
		if err := ready.CheckHealthExpression(expression); err != nil {
			return err.Error(), nil
		}
		return "", nil
	})
	return fault
}

// healthChecks reports a health check of an object that nothing makes. Flux waits
// for that until its timeout.
func (p *Pass) healthChecks(u *engine.Unit) {
	if u.Kustomization == nil || u.Kustomization.Spec.Wait || u.Failed() {
		return
	}
	for _, check := range u.HealthChecks() {
		id := check.ID
		if p.mayExist(u, id) {
			continue
		}
		d := finding(p.tracer.Unit(u, trace.Query{Path: check.Field}),
			"%s checks the health of %s, which does not exist", u.ID, id)
		d.stops = ready.Ready
		isNear := p.nearMiss(d.hint("add the object to the repository, or remove this entry of healthChecks"), id, u)
		allRendered := !slices.ContainsFunc(p.Units, func(other *engine.Unit) bool {
			return other.Failed() || other.Result.Skipped
		})
		likely := p.likelyTarget(u, id)
		if !isNear && likely.hint != "" {
			p.noteMiss(d.hint("%s", likely.hint), likely)
		}
		switch {
		case allRendered && (p.ClosedWorld || p.existed(u.Target, id)):
			p.report(u, d)
		case likely.isOwn && !p.mayBeOperated(u.Target, id):
			d.Rule = missingReferenceName
			p.report(u, d)
		case likely.hint != "":
			d.Rule, d.Severity = missingReferenceName, result.Warning
			p.report(u, d)
			p.assume(u, assumedObject(id))
		case isNear:
			d.asAssumptionOf(assumedObject(id)).Message += " in the repository; Preflux assumes that it is created " +
				"in the cluster"
			p.report(u, d)
		default:
			p.assume(u, assumedObject(id))
		}
	}
}

// mayExist reports whether an object is in the cluster, or is one that Flux makes.
func (p *Pass) mayExist(u *engine.Unit, id object.ID) bool {
	_, exists := find(p.Cluster, u.Target, id)
	_, existsUnscoped := p.Get(u.Target, object.ID{Group: id.Group, Kind: id.Kind, Name: id.Name})
	if exists || existsUnscoped || p.IsExternal(id) || u.Manifest.Placeholders.In(id.String()) {
		return true
	}
	if u.Target != "" {
		return false
	}
	isFlux := id.Kind == "Deployment" && slices.Contains(fluxControllers, id.Name) ||
		id.Kind == "HelmChart" || id.Kind == "ExternalArtifact" || id == p.OwnSource()
	return isFlux || p.isFluxCRD(id) || p.Unit(id) != nil || p.Declared(id)
}
