package check

import (
	"path"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var noEffectRule = &Rule{
	Name:     "no-effect",
	Severity: result.Warning,
	Summary:  "Flux accepts a setting but ignores it",
	Doc: "Flux accepts these settings without an error, but they do nothing:\n\n" +
		"- `healthCheckExprs`, if Flux does not wait for any object, or for none of that group and kind.\n" +
		"- `healthChecks` for an object that the Kustomization does not apply, if it also has `wait: true`.\n" +
		"- `driftDetection.ignore` without a `mode`.\n" +
		"- One of Flux's annotations with `true` or `false` in place of `enabled` or `disabled`, such as\n" +
		"  `kustomize.toolkit.fluxcd.io/prune: \"false\"`.",
	Run: func(p *Pass) {
		p.eachUnit(func(u *engine.Unit) {
			if u.Kustomization != nil {
				p.idleHealthChecks(u)
				p.idleExpressions(u)
				p.idleMarks(u)
			}
			if u.Release != nil {
				p.idleReleaseSettings(u)
			}
		})
	},
}

const idleExpressionCause = "healthCheckExprs run only on objects that Flux waits for"

func (p *Pass) idleHealthChecks(u *engine.Unit) {
	spec := u.Kustomization.Spec
	if len(spec.HealthCheckExprs) > 0 && !spec.Wait && len(spec.HealthChecks) == 0 {
		d := finding(p.tracer.Unit(u, trace.At("spec", "healthCheckExprs")),
			"healthCheckExprs of %s never run, because it does not wait for any object", u.ID)
		d.Cause = idleExpressionCause
		p.report(u, d.hint("set wait: true, or list the objects under healthChecks"))
	}
	if !spec.Wait || u.Failed() {
		return
	}
	for i, check := range spec.HealthChecks {
		// What the unit applies is waited for all the same, and so is what its releases do.
		applies := func(other *engine.Unit) bool {
			return areKin(u, other) && (isUnrendered(other) ||
				slices.ContainsFunc(other.Result.Objects, func(o *object.Object) bool {
					return o.Kind == check.Kind && o.Name == check.Name
				}))
		}
		if u.Manifest.Placeholders.In(check.Name) || slices.ContainsFunc(p.Units, applies) {
			continue
		}
		d := finding(p.tracer.Unit(u, trace.Query{Path: object.Path{"spec", "healthChecks"}.Index(i).Child("name")}),
			"%s does not wait for the %s %s, because wait: true turns off healthChecks", u.ID, check.Kind, check.Name)
		p.report(u, d.hint("remove wait, and list every object to wait for under healthChecks"))
		return
	}
}

// idleExpressions reports an entry of healthCheckExprs for a kind that a Kustomization does not wait for. Many
// Kustomizations often share one list, so it takes an object that the entry was evidently meant for.
func (p *Pass) idleExpressions(u *engine.Unit) {
	spec := u.Kustomization.Spec
	if len(spec.HealthCheckExprs) == 0 || !spec.Wait && len(spec.HealthChecks) == 0 || u.Failed() {
		return
	}
	var applied, awaited []groupKind
	for _, o := range u.Result.Objects {
		applied = append(applied, kindOf(o.ID()))
	}
	for _, check := range spec.HealthChecks {
		awaited = append(awaited, groupKind{object.GroupOf(check.APIVersion), check.Kind})
	}
	if spec.Wait {
		awaited = applied
	}
	for i, entry := range spec.HealthCheckExprs {
		kind := groupKind{object.GroupOf(entry.APIVersion), entry.Kind}
		if entry.Kind == "" || slices.Contains(awaited, kind) || u.Manifest.Placeholders.In(kind.group+kind.kind) {
			continue
		}
		field, hint, cause := "kind", "", ""
		for _, other := range awaited {
			isNearGroup := kind.group == "" || near.Typo(kind.group, []string{other.group}) != ""
			switch {
			case other.group == kind.group && near.Typo(kind.kind, []string{other.kind}) != "":
				hint = "did you mean kind: " + other.kind + "?"
			case other.kind == kind.kind && isNearGroup:
				field, hint = "apiVersion", "did you mean the group "+other.group+"?"
			}
		}
		if hint == "" && slices.Contains(applied, kind) {
			hint, cause = "list the "+kind.kind+" under healthChecks, or set wait: true", idleExpressionCause
		}
		if hint != "" {
			at := object.Path{"spec", "healthCheckExprs"}.Index(i).Child(field)
			d := finding(p.tracer.Unit(u, trace.Query{Path: at}),
				"the healthCheckExprs entry for %s never runs, because %s does not wait for an object of that kind",
				kind.kind, u.ID)
			d.Cause = cause
			p.report(u, d.hint("%s", hint))
		}
	}
}

func (p *Pass) idleReleaseSettings(u *engine.Unit) {
	spec := u.Release.Spec
	if len(spec.HealthCheckExprs) > 0 {
		spot := func() trace.Spot { return p.tracer.Unit(u, trace.At("spec", "healthCheckExprs")) }
		switch {
		case u.Release.GetInstall().DisableWait && u.Release.GetUpgrade().DisableWait:
			d := finding(spot(), "healthCheckExprs of %s never run, because it has disableWait", u.ID)
			p.report(u, d.hint("remove disableWait from install and upgrade"))
		case spec.WaitStrategy != nil && spec.WaitStrategy.Name == helmv2.WaitStrategyLegacy:
			d := finding(spot(), "healthCheckExprs of %s never run under the legacy waitStrategy", u.ID)
			p.report(u, d.hint("set waitStrategy.name: poller"))
		}
	}
	if drift := spec.DriftDetection; drift != nil && drift.Mode == "" && len(drift.Ignore) > 0 {
		d := finding(p.tracer.Unit(u, trace.At("spec", "driftDetection", "ignore")),
			"driftDetection of %s is off, because it has no mode", u.ID)
		p.report(u, d.hint("set mode: enabled, or mode: warn"))
	}
}

// idleMarks reports a label or annotation that has a boolean where Flux wants a word.
func (p *Pass) idleMarks(u *engine.Unit) {
	marks := []flux.Mark{
		flux.PruneDisabled, flux.ReconcileDisabled, flux.Force, {Key: postbuild.OptOut, Value: "disabled"},
	}
	for _, mark := range marks {
		mistaken := "false"
		if mark.Value == "enabled" {
			mistaken = "true"
		}
		// A search is fastest if it begins with a character that is rare in JSON.
		entry := "/" + path.Base(mark.Key) + `":"` + mistaken + `"`
		for _, o := range u.Result.Objects {
			if !o.OutlineContains(entry) {
				continue
			}
			for _, section := range []string{"labels", "annotations"} {
				at := object.Path{"metadata", section, mark.Key}
				if object.String(p.tracer.Outline(o), at...) == mistaken {
					d := finding(p.tracer.Field(u, o, trace.Query{Path: at}), "%s: Flux ignores %s: %q", o.ID(),
						mark.Key, mistaken)
					p.report(u, d.hint("write %s", mark))
				}
			}
		}
	}
}
