package check

import (
	"errors"
	"slices"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"github.com/google/cel-go/cel"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/trace"
)

// healthExpressions reports the healthCheckExprs that a controller stalls on. It
// compiles them before it does anything else, whether or not it waits.
func (c *checker) healthExpressions(u *engine.Unit) {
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
			spot := c.tracer.Unit(u, trace.Query{Path: at.Child("kind")})
			d := failure(diag.RuleDependency, spot, "healthCheckExprs of %s has a second entry for %s", u.ID, check.Kind)
			c.report(u, d.hint("keep one entry for each group and kind, whatever its version"))
		}
		seen[kind] = true
		for field, expression := range map[string]string{"current": check.Current, "inProgress": check.InProgress, "failed": check.Failed} {
			if expression == "" && field != "current" || u.Manifest.Placeholders.In(expression) {
				continue
			}
			if err := parseHealthExpression(expression); err != nil {
				spot := c.tracer.Unit(u, trace.Query{Path: at.Child(field)})
				d := failure(diag.RuleDependency, spot, "%s of %s does not compile: %v", at.Child(field), u.ID, err)
				c.report(u, d.hint("write a CEL expression over the object's fields that gives a boolean"))
			}
		}
	}
}

// parseHealthExpression does not check types, since Flux does not.
func parseHealthExpression(expression string) error {
	environment, err := readyEnvironment()
	if err != nil {
		return err
	}
	parsed, issues := environment.Parse(expression)
	if issues.Err() != nil {
		return errors.New(issues.Errors()[0].Message)
	}
	_, err = environment.Program(parsed, cel.EvalOptions(cel.OptOptimize))
	return err
}

// healthChecks reports a health check of an object that nothing makes. Flux waits
// for that until its timeout.
func (c *checker) healthChecks(u *engine.Unit) {
	if u.Kustomization == nil || u.Kustomization.Spec.Wait || u.Failed() {
		return
	}
	for _, check := range u.HealthChecks() {
		id := check.ID
		if c.mayExist(u, id) {
			continue
		}
		d := failure(diag.RuleDependency, c.tracer.Unit(u, trace.Query{Path: check.Field}),
			"%s checks the health of %s, which does not exist", u.ID, id)
		d.stops = ready
		isNear := c.nearMiss(d.hint("correct the name, or remove the health check"), id, u)
		allRendered := !slices.ContainsFunc(c.Units, func(other *engine.Unit) bool { return other.Failed() || other.Aside })
		switch {
		case allRendered && (c.Engine.ClosedWorld || c.existed(u.Target, id)):
			c.report(u, d)
		case isNear:
			d.assumeThat(assumedObject(id)).Message += " here; it is taken to be made in the cluster"
			c.report(u, d)
		default:
			c.assume(u, assumedObject(id))
		}
	}
}

// mayExist reports whether an object is in the cluster, or is one that Flux makes.
func (c *checker) mayExist(u *engine.Unit, id object.ID) bool {
	_, exists := c.Get(u.Target, id)
	_, existsUnscoped := c.Get(u.Target, object.ID{Group: id.Group, Kind: id.Kind, Name: id.Name})
	if exists || existsUnscoped || c.IsExternal(id) || u.Manifest.Placeholders.In(id.String()) {
		return true
	}
	if u.Target != "" {
		return false
	}
	isFlux := id.Kind == "Deployment" && slices.Contains(fluxControllers, id.Name) ||
		id.Kind == "HelmChart" || id.Kind == "ExternalArtifact" || id == c.OwnSource()
	return isFlux || c.Unit(id) != nil || c.Declared(id)
}
