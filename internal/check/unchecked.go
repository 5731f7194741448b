package check

import (
	"cmp"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// asUnchecked turns an error into the news that a source, which may be at a host, cannot be read.
func (d *draft) asUnchecked(host string) *draft {
	d.Unreachable, d.Unchecked = true, true
	if host != "" {
		d.Cause = "Preflux cannot fetch from " + host
	}
	return d
}

func isUnchecked(u *engine.Unit) bool {
	return u.Result.Obstacle != nil && u.Result.Obstacle.Kind == engine.Unreachable
}

// uncheckedMaker returns a unit whose source does not answer, and which may well apply
// an object that another unit misses.
func (p *Pass) uncheckedMaker(id object.ID, needer *engine.Unit) *engine.Unit {
	for _, u := range p.Units {
		if u == needer || !isUnchecked(u) {
			continue
		}
		// A chart keeps to its namespace, but for its CRDs. A Kustomization may hold anything.
		mayHold := u.Release == nil || id.Namespace == "" ||
			id.Group == "" && id.Namespace == u.Release.GetReleaseNamespace()
		if p.Follows(needer, u) || mayHold && !p.Follows(u, needer) {
			return u
		}
	}
	return nil
}

// leaveUnchecked notes that whether a unit works depends on what an unchecked one applies.
func (p *Pass) leaveUnchecked(u, maker *engine.Unit) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.overruled[u] = cmp.Or(p.overruled[u], result.Unchecked)
	p.uncheckedBy[u] = cmp.Or(p.uncheckedBy[u], maker)
}
