package check

import (
	"cmp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// unreadSources checks the sources and generators that no unit reads, but that one
// waits for. It is not ready until they have an artifact.
func (p *Pass) unreadSources() {
	read := map[object.ID]bool{p.OwnSource(): true}
	for _, u := range p.Units {
		for _, need := range u.Result.Needs {
			read[need.By] = true
		}
	}
	var group errgroup.Group
	group.SetLimit(32) // They mostly wait for servers.
	for _, u := range p.Units {
		for _, o := range p.awaitedSources(u) {
			if read[o.ID()] || object.Bool(o.Fields(), "spec", "suspend") {
				continue
			}
			group.Go(func() error {
				defer p.survive(u)
				p.unreadSource(u, o)
				return nil
			})
		}
	}
	_ = group.Wait() // No task fails.
}

// awaitedSources returns the sources and generators whose health a unit checks.
func (p *Pass) awaitedSources(u *engine.Unit) []*object.Object {
	if u.Target != "" || u.Release != nil {
		return nil
	}
	var awaited []*object.Object
	if u.Kustomization != nil && u.Kustomization.Spec.Wait ||
		u.Kustomization == nil && object.Bool(u.Manifest.Fields(), "spec", "wait") {
		awaited = slices.Clone(u.Result.Objects)
	} else {
		for _, check := range u.HealthChecks() {
			if placed, found := p.Get("", check.ID); found {
				awaited = append(awaited, placed.Object)
			}
		}
	}
	return slices.DeleteFunc(awaited, func(o *object.Object) bool {
		return !o.Is(flux.GeneratorGroup, "ArtifactGenerator") &&
			(o.Group() != flux.SourceGroup || o.Kind == "ExternalArtifact")
	})
}

func (p *Pass) unreadSource(u *engine.Unit, o *object.Object) {
	probed := p.Probe(u, o)
	p.caveats(u, probed, ready.Ready)
	p.unverified(u, probed)
	report := func(of object.ID, field object.Path, cause, hint string) {
		d := finding(p.tracer.Object(of, trace.Query{Path: field}), "%s waits for %s, which cannot become ready: %s",
			u.ID, o.ID(), cause)
		d.stops = ready.Ready
		p.report(u, d.hint("%s", hint))
	}
	for _, need := range probed.Needs {
		isSource := need.ID.Group == flux.SourceGroup
		switch {
		case need.Found() || need.Optional:
		case p.ClosedWorld || p.existed("", need.ID) || isSource && p.mayMake(need.ID, nil) == nil:
			report(need.Of, need.Field, need.ID.String()+" does not exist", "add it to the repository; "+declareHint)
		default:
			p.assume(u, assumedObject(need.ID))
		}
	}
	switch obstacle := probed.Obstacle; {
	case obstacle == nil || obstacle.Kind == engine.NeedMissing:
	case obstacle.Kind == engine.Unreachable || obstacle.Kind == engine.Unknowable:
		// Nothing that is rendered depends on it, so the run is whole without it.
		p.assume(u, assumption(result.AssumedOther,
			cmp.Or(obstacle.Hint, unreachableHint(obstacle)),
			"%s, which no unit reads and Preflux cannot fetch, becomes ready", o.ID()))
	default:
		report(obstacle.Of, obstacle.Field, obstacle.Message, cmp.Or(obstacle.Hint, badSourceHint(obstacle)))
	}
}
