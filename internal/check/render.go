package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/mask"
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
		d.Rule, d.Message, hint = diag.RuleBuild, u.ID.String()+": "+o.Message, "correct the template or the field that the message names"
		if o.Field.HasPrefix(object.Path{"spec", "valuesFrom"}) {
			d.Rule, hint = diag.RuleChart, "without targetPath the key must hold a YAML map; with one, a value as for helm --set, or add literal: true"
		}
	case engine.Unreachable:
		d.Unreachable, hint = true, "check the network and try again, or read the source from a directory with --source"
	case engine.Unknowable:
		d.Rule, d.Message, hint = diag.RuleAssumed, u.ID.String()+" is not rendered: "+o.Message, supplyHint(o.Message)
		if !c.RenderOnly {
			d.assume()
		}
	}
	c.report(u, d.hint("%s", cmp.Or(o.Hint, hint)))
}

// supplyHint asks for the variables behind the stand-ins in a text.
func supplyHint(text string) string {
	var names []string
	for _, standIn := range object.StandIns(text) {
		names = append(names, strings.ToUpper(strings.ReplaceAll(strings.TrimPrefix(standIn, object.StandInPrefix), "-", "_")))
	}
	slices.Sort(names)
	return "give the ConfigMap or Secret that holds " + cmp.Or(strings.Join(slices.Compact(names), ", "), "the value") + " with --supply"
}

func (c *checker) buildFailure(u *engine.Unit) {
	if u.Failure == "" {
		return
	}
	found := c.tracer.Diagnose(u)
	d := failure(diag.RuleBuild, found.Spot, "%s", found.Message).hint("%s", found.Hint)
	if found.Fetching {
		d.Rule = diag.RuleSource
	}
	if found.Other.File != "" {
		d.note(found.Other.Pos, "the first is here")
	}
	if manifest, _ := object.EncodeJSON(object.Map(u.Manifest.Fields(), "spec")); object.HasStandIn(found.Message) && object.HasStandIn(string(manifest)) && !c.RenderOnly {
		d.assume().hint("%s", supplyHint(found.Message))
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
			if !slices.ContainsFunc(u.Needs, func(n engine.Need) bool { return !n.Found() && n.Field.HasPrefix(object.Path{"spec", "decryption"}) }) {
				c.report(u, failure(diag.RuleBuild, c.fieldOf(u, remark, ""), "%s cannot be decrypted: %s", remark.Object, remark.Detail).
					hint("supply the decryption Secret with --supply, set SOPS_AGE_KEY_FILE, or leave out --decrypt"))
			}
		}
	}
}

func (c *checker) assumedInputs(u *engine.Unit) {
	for _, provider := range u.AssumedInputs {
		c.report(u, warning(diag.RuleAssumed, c.tracer.Unit(u, trace.At("spec", "inputsFrom")), "only the cluster knows the inputs that %s gives %s, so nothing is rendered for them", provider, u.ID).
			hint("give the provider, with its status.exportedInputs, with --supply"))
	}
	if apis := u.AssumedAPIs; len(apis) > 0 {
		c.report(u, warning(diag.RuleAssumed, c.tracer.Unit(u, trace.At()), "the chart of %s needs %s, which nothing here defines; it is taken to be served", u.ID, strings.Join(apis, ", ")).
			hint("say so with --api-versions %s", strings.Join(apis, ",")))
	}
}

// Cause says in a line why a unit that failed was not rendered.
func Cause(cluster *engine.Cluster, u *engine.Unit) string {
	cause := ""
	switch {
	case u.Obstacle != nil:
		cause = u.Obstacle.Message
	case u.ChartFailure != nil:
		cause = u.ChartFailure.Message
	default:
		cause = trace.New(cluster).Diagnose(u).Message
	}
	return mask.New(u.Secrets).Text(cause)
}
