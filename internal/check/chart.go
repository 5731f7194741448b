package check

import (
	"fmt"
	"slices"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/trace"
)

// chartFailure reports a chart that fails, as an assumption if there is evidence
// that other contents for its unknown values get it past that.
func (c *checker) chartFailure(u *engine.Unit) {
	if u.ChartFailure == nil {
		return
	}
	switch excuse := u.Excuse(); {
	case excuse == nil:
		c.report(u, c.chartError(u, u.ChartFailure))
	case excuse.Remaining != nil:
		c.report(u, c.chartError(u, excuse.Remaining))
	default:
		d := c.chartError(u, u.ChartFailure).hint("%s", supplyHint(excuse.Unknown))
		d.Rule = diag.RuleAssumed
		d.Message = fmt.Sprintf("%s cannot be checked without a value that only the cluster has: %s", u.ID, u.ChartFailure.Message)
		if !c.RenderOnly || u.Chart != nil {
			d.assume()
		}
		c.report(u, d)
	}
}

func (c *checker) chartError(u *engine.Unit, e *helm.Error) *draft {
	at := valueAtFault(u, e)
	spot := c.tracer.Unit(u, trace.Query{Path: e.Field})
	inChart, local := c.tracer.ChartFile(u, e.File, e.Line, e.InTree)
	_, isSet := object.Get(u.Values.Merged, at...)
	switch {
	case at != nil && (isSet || !local):
		spot = c.tracer.Value(u, at)
	case local && e.Field == nil && e.Line > 0:
		spot = trace.Spot{Pos: inChart}
	}
	if remark, retyped := retypedValue(u, at); retyped && e.Stage == helm.Schema {
		d := c.retyped(u.Parent, remark, "and the chart's schema refuses that").note(diag.Pos{}, "%s", e.Message)
		d.Severity = diag.Error
		return d
	}

	d := failure(diag.RuleChart, spot, "%s: %s", u.ID, e.Message)
	d.Template = templateText(e)
	switch {
	case e.Hint != "":
		d.Hint = e.Hint
	case e.Stage == helm.Load:
		d.Hint = "correct the chart, or the release's reference to it"
	default:
		d.hint("change the values that the message is about; preflux explain hr/%s spec.values shows what sets them", u.ID.Name)
	}
	switch {
	case local && spot.Pos != inChart && e.Stage != helm.Schema:
		d.note(inChart, "the chart fails here")
	case spot.Pos == inChart:
		d.note(c.tracer.Unit(u, trace.At()).Pos, "the release is defined here")
	case e.File != "" && e.Line > 0:
		d.note(diag.Pos{}, "in the chart, at %s:%d", e.File, e.Line)
	}
	return d
}

// templateText returns a failure's message, if a template can have worded it.
func templateText(e *helm.Error) string {
	if e.Stage == helm.Load || e.Stage == helm.Schema {
		return ""
	}
	return e.Message
}

// valueAtFault returns a value that the failure is about: one that is known, if
// there is one.
func valueAtFault(u *engine.Unit, e *helm.Error) (at object.Path) {
	placeholders := u.Values.Placeholders.With(u.Manifest.Placeholders...)
	for _, at = range e.Values {
		value, isSet := object.Get(u.Values.Merged, at...)
		_, isMap := value.(map[string]any)
		mayBeGiven := len(u.Values.Unknown) > 0 && (!isSet || isMap)
		if !mayBeGiven && !placeholders.In(object.String(value)) {
			break
		}
	}
	return at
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
