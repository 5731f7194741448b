package check

import (
	"cmp"
	"fmt"
	"slices"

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
	Doc: "A source cannot be fetched, does not have the requested version, or can be read only with this\n" +
		"machine's credentials. If Flux would fail too, the unit has failed. If only Preflux cannot reach the\n" +
		"source, the unit is unchecked, and there is one finding for each host. The finding is a warning if a\n" +
		"chart does not match the digest in its repository's index.",
	Scope: WhenRendering,
	Run:   checkSources,
}

// badSourceHint advises on a source's field, for a failure that comes without a hint.
func badSourceHint(o *engine.Obstacle) string {
	switch {
	case slices.Contains(o.Field, "secretRef"), slices.Contains(o.Field, "certSecretRef"):
		return "flux create secret --help lists the commands that write a Secret with the keys that Flux reads"
	case slices.Contains(o.Field, "url"):
		return "check spec.url for a typo; a server may also hide a private repository from a source without a " +
			"secretRef"
	}
	return ""
}

// unreachableHint says how to do without a server that does not answer.
func unreachableHint(o *engine.Obstacle) string {
	const retry = "check the network and try again"
	if o.Of.Group != flux.SourceGroup {
		return retry
	}
	return fmt.Sprintf("%s, or read the source from a directory with --source %s=DIR", retry, o.Of)
}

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
	if d := p.obstacle(u, engine.BadSource, ""); d != nil {
		d.Hint = cmp.Or(d.Hint, badSourceHint(u.Result.Obstacle))
		p.report(u, d)
	}
	if d := p.obstacle(u, engine.Unreachable, ""); d != nil {
		d.Hint = cmp.Or(d.Hint, unreachableHint(u.Result.Obstacle))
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
			const hint = "Preflux does not verify signatures; verify this one with cosign, notation or git " +
				"verify-commit"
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
