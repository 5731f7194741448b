package check

import (
	"github.com/preflux/preflux/internal/diff"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/result"
)

var pruneRule = &Rule{
	Name:     "prune",
	Severity: result.Warning,
	Summary:  "Merging deletes something that holds data",
	Doc: "In `diff` only: merging deletes a Namespace, a volume claim, a CRD or a release, or moves an object so\n" +
		"that it may be deleted on the way.",
	Scope: WhenMerging,
	Run:   func(p *Pass) { p.reportDangers(diff.Loss) },
}

func (p *Pass) reportDangers(kind diff.DangerKind) {
	for _, danger := range p.Dangers {
		if danger.Kind != kind {
			continue
		}
		u := p.Unit(danger.Unit)
		spot := p.tracer.Unit(u, trace.At())
		if o := u.Result.Object(danger.Object); o != nil {
			spot = p.tracer.Field(u, o, trace.Query{Path: danger.Path})
		}
		d := finding(spot, "%s", danger.Message).hint("%s", danger.Hint)
		d.Severity = danger.Severity
		p.report(u, d)
	}
}
