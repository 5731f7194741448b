package check

import (
	"cmp"
	"slices"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/trace"
)

// obstacle reports why a unit could not be rendered at all.
func (c *checker) obstacle(u *engine.Unit) {
	o := u.Obstacle
	if o == nil || o.Kind == engine.NeedMissing {
		return
	}
	d := failure(diag.RuleSource, c.tracer.Object(o.Of, trace.Query{Path: o.Field, Line: o.Line}), "%s", o.Message)
	if o.Of != u.ID {
		d.Message = o.Of.String() + ": " + o.Message
	}
	hint := "check the source's URL and version against what the server has"
	switch o.Kind {
	case engine.BadReference:
		d.Rule, hint = diag.RuleDependency, "correct the reference"
	case engine.BadRender:
		if u.ID.Kind == engine.ResourceSet {
			d.Template = o.Message
		}
		d.Rule, d.Message, hint = diag.RuleBuild, u.ID.String()+": "+o.Message, "correct the template or the field that the message names"
		if o.Field.HasPrefix(object.Path{"spec", "valuesFrom"}) {
			d.Rule, hint = diag.RuleChart, "without targetPath the key must hold a YAML map; with one, a value as for helm --set, or add literal: true"
		}
	case engine.Unreachable:
		d.Unreachable, hint = true, "check the network and try again, or read the source from a directory with --source"
	case engine.Unknowable:
		d.Rule, d.Message, hint = diag.RuleAssumed, u.ID.String()+" is not rendered: "+o.Message, supplyHint(engine.Unknown{Placeholders: o.Placeholders})
		if !c.RenderOnly {
			d.assume()
		}
	}
	c.report(u, d.hint("%s", cmp.Or(o.Hint, hint)))
}

func (c *checker) buildFailure(u *engine.Unit) {
	if u.Failure == "" {
		return
	}
	found := c.tracer.Diagnose(u)
	d := failure(diag.RuleBuild, found.Spot, "%s", found.Message).hint("%s", found.Hint)
	d.Read = append(found.Secrets, c.SecretsInFailure(u))
	if found.Fetching {
		d.Rule = diag.RuleSource
	}
	if found.Other.File != "" {
		d.note(found.Other.Pos, "the first is here")
	}
	// A build that fails on a name which is a placeholder may find the real one.
	if named := u.Manifest.Placeholders.Within(found.Message); len(named) > 0 && !found.Unparsed && !c.RenderOnly {
		d.assume().hint("%s", supplyHint(engine.Unknown{Placeholders: named}))
	}
	c.report(u, d)
}

func (c *checker) instances(u *engine.Unit) {
	for _, o := range u.Objects {
		if !o.Is(engine.OperatorGroup, "FluxInstance") {
			continue
		}
		if cause := c.Engine.Instance(engine.Placed{Object: o, Owner: u}).Failure; cause != "" {
			d := failure(diag.RuleBuild, c.tracer.Field(u, o, trace.At("spec", "kustomize")), "%s: %s", o.ID(), cause).hint("correct the FluxInstance")
			d.stops = ready
			c.report(u, d)
		}
	}
}

// refusedObjects reports the objects that Flux gives up on before it sends any.
func (c *checker) refusedObjects(u *engine.Unit) {
	for _, remark := range u.Remarks {
		switch remark.Kind {
		case engine.Duplicate:
			c.report(u, failure(diag.RuleBuild, c.fieldOf(u, remark, ""), "after substitution, two objects are both %s", remark.Object).
				hint("give them names that stay different"))
		case engine.Undecryptable:
			lacksKeys := func(n engine.Need) bool { return !n.Found() && n.Field.HasPrefix(object.Path{"spec", "decryption"}) }
			// In a closed world, the missing keys are the error.
			if !c.Engine.ClosedWorld || !slices.ContainsFunc(u.Needs, lacksKeys) {
				c.report(u, failure(diag.RuleBuild, c.fieldOf(u, remark, ""), "%s cannot be decrypted: %s", remark.Object, remark.Detail).
					hint("supply the decryption Secret with --supply, set SOPS_AGE_KEY_FILE, or leave out --decrypt"))
			}
		}
	}
}

// Cause says in a line why a unit that failed was not rendered.
func Cause(cluster *engine.Cluster, u *engine.Unit) Finding {
	f := Finding{Of: u}
	switch {
	case u.Obstacle != nil && u.ID.Kind == engine.ResourceSet:
		f.Message, f.Template = u.Obstacle.Message, u.Obstacle.Message
	case u.Obstacle != nil:
		f.Message = u.Obstacle.Message
	case u.ChartFailure != nil:
		f.Message, f.Template = u.ChartFailure.Message, templateText(u.ChartFailure)
	default:
		found := trace.New(cluster).Diagnose(u)
		f.Message, f.Read = found.Message, append(found.Secrets, cluster.SecretsInFailure(u))
	}
	return f
}
