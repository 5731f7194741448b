package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/trace"
)

func (c *checker) chartFailure(u *engine.Unit) {
	e := u.ChartFailure
	if e == nil {
		return
	}
	at, unknown := valueAtFault(u, e)
	spot := c.tracer.Unit(u, trace.Query{Path: e.Field})
	inChart, local := c.tracer.ChartFile(u, e.File, e.Line, e.InTree)
	_, isSet := object.Get(u.Values.Merged, at...)
	switch {
	case at != nil && (isSet || !local):
		spot = c.tracer.Value(u, at)
	case local && e.Field == nil && e.Line > 0:
		spot = trace.Spot{Pos: inChart}
	}
	d := failure(diag.RuleChart, spot, "%s: %s", u.ID, e.Message).hint("%s", cmp.Or(e.Hint, "change the values that the message is about; preflux explain hr/"+u.ID.Name+" spec.values shows what sets them"))
	if e.Stage == helm.Load && e.Hint == "" {
		d.hint("correct the chart, or the release's reference to it")
	}
	if local && spot.Pos != inChart && e.Stage != helm.Schema {
		d.note(inChart, "the chart fails here")
	} else if spot.Pos == inChart {
		d.note(c.tracer.Unit(u, trace.At()).Pos, "the release is defined here")
	} else if e.File != "" && e.Line > 0 {
		d.note(diag.Pos{}, "in the chart, at %s:%d", e.File, e.Line)
	}
	if remark, retyped := retypedValue(u, at); retyped && e.Stage == helm.Schema {
		d = c.retyped(u.Parent, remark, "and the chart's schema refuses that").note(diag.Pos{}, "%s", e.Message)
		d.Severity = diag.Error
	}
	if unknown != "" {
		d.Message = fmt.Sprintf("%s cannot be checked without a value that only the cluster has: %s", u.ID, e.Message)
		if d.Rule, d.Hint = diag.RuleAssumed, unknown; !c.RenderOnly || u.Chart != nil {
			d.assume()
		}
	}
	c.report(u, d)
}

// valueAtFault returns a value that the failure is about. If all such values
// are unknown, it also returns how to supply them.
func valueAtFault(u *engine.Unit, e *helm.Error) (at object.Path, unknown string) {
	canRestOnValues := e.Stage != helm.Load && e.Stage != helm.Limit
	for _, at = range e.Values {
		value, isSet := object.Get(u.Values.Merged, at...)
		switch _, isMap := value.(map[string]any); {
		case object.HasStandIn(object.String(value)):
			unknown = supplyHint(object.String(value))
		case len(u.Values.Unknown) > 0 && (!isSet || isMap):
			unknown = unknownValuesHint(u)
		default:
			return at, ""
		}
	}
	switch {
	case unknown != "" || !canRestOnValues:
	case object.HasStandIn(e.Message):
		unknown = supplyHint(e.Message)
	case len(u.Values.Unknown) > 0:
		unknown = unknownValuesHint(u)
	}
	return at, unknown
}

func unknownValuesHint(u *engine.Unit) string {
	return fmt.Sprintf("give %s with --supply", u.Values.Unknown[0])
}

// retypedValue finds the substitution that changed the type of a release's value.
func retypedValue(u *engine.Unit, at object.Path) (engine.Remark, bool) {
	if u.Parent == nil || at == nil {
		return engine.Remark{}, false
	}
	for _, remark := range u.Parent.Remarks {
		if remark.Object == u.ID && is(remark, postbuild.Retyped) && slices.Equal(remark.Path, object.Path{"spec", "values"}.Child(at...)) {
			return remark, true
		}
	}
	return engine.Remark{}, false
}

func (c *checker) unusedValues(u *engine.Unit) {
	if u.Chart == nil {
		return
	}
	for _, unused := range u.Chart.UnusedValues {
		d := warning(diag.RuleValuesUnused, c.tracer.Value(u, object.Path{unused.Key}), "chart %s never reads the value %s", u.Chart.ChartName, unused.Key)
		if d.hint("remove it, or move it to where the chart's values.yaml has it"); unused.Nearest != "" {
			d.hint("did you mean %s?", unused.Nearest)
		}
		c.report(u, d)
	}
	for _, i := range u.Values.Shadowed {
		source := u.Values.Sources[i]
		c.report(u, warning(diag.RuleValuesUnused, c.tracer.Unit(u, trace.Query{Path: object.Path{"spec", "valuesFrom"}.Index(i).Child("targetPath")}),
			"the value of %s from %s is not used, because spec.values sets it too and wins", source.TargetPath, source.ID).
			hint("remove %s from spec.values", source.TargetPath))
	}
}
