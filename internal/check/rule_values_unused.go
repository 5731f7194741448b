package check

import (
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var valuesUnusedRule = &Rule{
	Name:     "values-unused",
	Severity: result.Warning,
	Summary:  "A Helm value has no effect",
	Doc:      "A chart never reads a top-level value, or a `targetPath` loses to an inline value.",
	Run:      func(p *Pass) { p.eachUnit(p.unusedValues) },
}

func (p *Pass) unusedValues(u *engine.Unit) {
	if u.Result.Release.Chart == nil {
		return
	}
	for _, unused := range u.Result.Release.Chart.UnusedValues {
		d := finding(p.tracer.Value(u, object.Path{unused.Key}), "chart %s never reads the value %s",
			u.Result.Release.Chart.ChartName, unused.Key)
		d.hint("remove it, or move it to where the chart's values.yaml has it")
		if unused.Nearest != "" {
			d.hint("did you mean %s?", unused.Nearest)
		}
		p.report(u, d)
	}
	for _, i := range u.Result.Values.Shadowed {
		source := u.Result.Values.Sources[i]
		p.report(u, finding(p.tracer.Unit(u, trace.Query{
			Path: object.Path{"spec", "valuesFrom"}.Index(i).Child("targetPath"),
		}),
			"the value of %s from %s is not used, because spec.values sets it too and wins", source.TargetPath,
			source.ID).
			hint("remove %s from spec.values", source.TargetPath))
	}
}
