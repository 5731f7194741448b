package check

import (
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var valuesTypeRule = &Rule{
	Name:     "values-type",
	Severity: result.Warning,
	Summary:  "A Helm value is a map or list where the chart expects a string",
	Doc: "A value is a map or a list, but the chart prints it as a string, so that a rendered object holds text\n" +
		"such as `map[secretKeyRef:map[key:password name:db]]`. This often happens when a `secretKeyRef` is\n" +
		"given for a password that the chart expects as a plain string.",
	Run: func(p *Pass) { p.eachUnit(p.printedValues) },
}

func (p *Pass) printedValues(u *engine.Unit) {
	chart := u.Result.Release.Chart
	if chart == nil {
		return
	}
	for _, printed := range chart.PrintedValues {
		form, text := "map", "map[…]"
		if printed.IsList {
			form, text = "list", "[…]"
		}
		d := finding(p.tracer.Value(u, printed.Path),
			"the value %s is a %s, but chart %s expects a string, so %s holds %s",
			printed.Path, form, chart.ChartName, printed.In, text)
		d.hint("write it as a string")
		value, _ := object.Get(u.Result.Values.Merged, printed.Path...)
		if object.Map(value, "valueFrom") != nil || object.Map(value, "secretKeyRef") != nil {
			d.hint("to take it from a Secret, use spec.valuesFrom with valuesKey and targetPath: %s", printed.Path)
		}
		p.report(u, d)
	}
}
