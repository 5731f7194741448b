package check

import (
	"fmt"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var chartRule = &Rule{
	Name:     "chart",
	Severity: result.Error,
	Summary:  "A Helm chart does not load or render, or its schema refuses the values",
	Doc: "A Helm chart does not load, one of its templates fails, the values do not match its\n" +
		"`values.schema.json`, or the release is too large for the Secret in which Helm stores it.",
	Scope: WhenRendering,
	Run:   func(p *Pass) { p.eachUnit(p.checkChart) },
}

func (p *Pass) checkChart(u *engine.Unit) {
	const hint = "write a YAML map of values in the key; for a single value set targetPath, and literal: true if it " +
		"has commas or brackets"
	if d := p.obstacle(u, engine.BadRender, hint); d != nil && isAboutValuesFrom(u.Result.Obstacle) {
		p.report(u, d)
	}
	if !p.RenderOnly {
		p.releaseRecord(u)
	}

	cause, excuse := p.chartFailure(u)
	if cause == nil {
		return
	}
	if excuse != nil {
		d := p.chartError(u, cause, valueToChange(u, cause)).hint("%s", supplyHint(excuse.Unknown))
		d.Rule = assumedName
		d.Message = fmt.Sprintf("%s cannot be checked without a value that only the cluster has: %s", u.ID,
			cause.Message)
		if !p.RenderOnly || u.Result.Release.Chart != nil {
			d.asAssumption()
		}
		p.report(u, d)
	} else if _, isRetyped := retypedValue(u, cause); !isRetyped {
		at := valueToChange(u, cause)
		if at == nil && cause == u.Result.Release.Failure {
			at = u.ValueBehindFailure()
		}
		p.report(u, p.explainByCheckout(u, p.chartError(u, cause, at)))
	}
}

// chartError words a chart's failure. at is the value at fault, or nil.
func (p *Pass) chartError(u *engine.Unit, e *helm.Error, at object.Path) *draft {
	spot := p.tracer.Unit(u, trace.Query{Path: e.Field})
	inChart, local := p.tracer.ChartFile(u, e.File, e.Line, e.InTree)
	_, isSet := object.Get(u.Result.Values.Merged, at...)
	switch {
	case at != nil && (isSet || !local):
		spot = p.tracer.Value(u, at)
	case local && e.Field == nil && e.Line > 0:
		spot = trace.Spot{Pos: inChart}
	}
	d := finding(spot, "%s: %s", u.ID, e.Message)
	d.Template, d.Read = templateText(e), e.Secrets
	d.Unreachable = e.Limit != nil && e.Limit.Flag == "max-archive-size" // Flux may well take it.
	d.Hint = chartHint(u, e, at)
	d.refusesValues = e.Stage == helm.Schema
	switch {
	case local && spot.Pos != inChart && e.Stage != helm.Schema:
		d.note(inChart, "the chart fails here")
	case spot.Pos == inChart:
		d.note(p.tracer.Unit(u, trace.At()).Pos, "the release is defined here")
	case e.File != "" && e.Line > 0:
		d.note(result.Pos{}, "in the chart, at %s:%d", e.File, e.Line)
	}
	return d
}

// releaseRecord reports a release that Helm cannot store.
func (p *Pass) releaseRecord(u *engine.Unit) {
	if u.Result.Release.Chart == nil {
		return
	}
	size := u.Result.Release.Chart.RecordSize
	if size < helm.LargestRecord-helm.RecordMargin {
		return
	}
	d := finding(p.tracer.Unit(u, trace.At()),
		"Helm stores %s in one Secret of about %s, but a Secret holds at most 1 MiB", u.ID, limit.Bytes(int64(size)))
	if size < helm.LargestRecord+helm.RecordMargin {
		d.Severity = result.Warning
	}
	p.report(u,
		d.hint("leave large files out of the chart with .helmignore, or install its CRDs or dashboards separately"))
}
