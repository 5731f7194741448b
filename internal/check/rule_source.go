package check

import (
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/result"
)

var sourceRule = &Rule{
	Name:     "source",
	Severity: result.Error,
	Summary:  "A source cannot be fetched",
	Doc: `A source cannot be fetched, or has no such version. If Flux would fail too, the exit status is 1;
if only Preflux cannot reach it, 2.`,
	Scope: WhenRendering,
	Run:   func(p *Pass) { p.eachUnit(p.checkSource) },
}

func (p *Pass) checkSource(u *engine.Unit) {
	if d := p.obstacle(u, engine.BadSource,
		"check the source's URL and version against what the server has"); d != nil {
		p.report(u, d)
	}
	const hint = "check the network and try again, or read the source from a directory with --source"
	if d := p.obstacle(u, engine.Unreachable, hint); d != nil {
		d.Unreachable = true
		p.report(u, d)
	}
	if d, fetching := p.buildFailure(u); fetching {
		p.report(u, d)
	}
	if u.Failed() {
		return
	}
	if err := p.unreadable(u); err != nil {
		d := finding(p.tracer.Unit(u, trace.At()), "%v", err).hint(checkoutHint)
		d.Unreachable = true
		p.report(u, d)
	}
}
