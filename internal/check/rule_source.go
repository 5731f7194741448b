package check

import (
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var sourceRule = &Rule{
	Name:     "source",
	Severity: result.Error,
	Summary:  "A source cannot be fetched",
	Doc: `A source cannot be fetched, has no such version, or can be read only with this machine's login. If Flux
would fail too, the unit has failed. If only Preflux cannot reach it, the unit is unchecked, and there is one
finding for each host. It is a warning if a chart differs from the digest in its index.`,
	Scope: WhenRendering,
	Run:   checkSources,
}

const badSourceHint = "check the source's URL and version against what the server has"

func checkSources(p *Pass) {
	p.eachUnit(p.checkSource)
	if p.RenderOnly || p.Plain {
		return
	}
	p.eachUnit(func(u *engine.Unit) {
		p.caveats(u, u.Result, ready.Begun)
		p.unverified(u, u.Result)
	})
	p.unreadSources()
}

func (p *Pass) checkSource(u *engine.Unit) {
	if d := p.obstacle(u, engine.BadSource, badSourceHint); d != nil {
		p.report(u, d)
	}
	const hint = "check the network and try again, or read the source from a directory with --source"
	if d := p.obstacle(u, engine.Unreachable, hint); d != nil {
		p.report(u, d.asUnchecked(u.Result.Obstacle.Host))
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

// caveats reports how Flux may fare otherwise with what Preflux could read.
func (p *Pass) caveats(u *engine.Unit, read *engine.Result, stops ready.Stage) {
	for _, caveat := range read.Caveats {
		message := caveat.Of.String() + ": " + caveat.Message
		if caveat.Kind == source.Untested {
			p.assume(u, assumption(result.AssumedOther, caveat.Hint, "%s", message))
			continue
		}
		d := finding(p.tracer.Object(caveat.Of, trace.Query{Path: caveat.Field}), "%s", message)
		d.stops = stops
		if caveat.Kind == source.Suspect {
			d.Severity = result.Warning
		}
		p.report(u, d.hint("%s", caveat.Hint))
	}
}

// unverified lists the signatures that Flux checks before a unit gets its source.
func (p *Pass) unverified(u *engine.Unit, read *engine.Result) {
	note := func(o *object.Object, spec ...string) {
		if o.Contains(`"verify":`) && object.Map(o.Fields(), append(spec, "verify")...) != nil {
			const hint = "Preflux does not check signatures; do so with cosign, notation or git verify-commit"
			p.assume(u, assumption(result.AssumedOther, hint, "the signature that %s asks for is valid", o.ID()))
		}
	}
	if u.Release != nil && read == u.Result {
		note(u.Manifest, "spec", "chart", "spec")
	}
	for _, need := range read.Needs {
		if placed, found := p.Get("", need.By); found && need.By.Group == flux.SourceGroup {
			note(placed.Object, "spec")
		}
	}
}
