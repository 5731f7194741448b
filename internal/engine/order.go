package engine

import (
	"cmp"
	"slices"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
)

// follows reports whether, in a new cluster, a unit applies nothing until another
// has applied its own objects.
func (s *state) follows(later *Unit, earlier object.ID) bool {
	return s.precedents.Get(later.ID, func() map[object.ID]bool {
		walk := precedence{
			units: s.units, before: map[object.ID]bool{}, ready: map[*Unit]bool{}, begun: map[*Unit]bool{},
		}
		walk.begin(later)
		return walk.before
	})[earlier]
}

// Follows reports whether, in a new cluster, a unit applies nothing until another
// has applied its own objects.
func (c *Cluster) Follows(later, earlier *Unit) bool { return c.state.follows(later, earlier.ID) }

// A precedence collects the units that go before one.
type precedence struct {
	units        map[object.ID]*Unit
	before       map[object.ID]bool
	begun, ready map[*Unit]bool // what has been followed already
}

// begin adds what a unit needs before it applies anything.
func (p precedence) begin(u *Unit) {
	if p.begun[u] {
		return
	}
	p.begun[u] = true
	if !u.Root && u.Parent != nil {
		p.before[u.Parent.ID] = true
		p.begin(u.Parent)
	}
	for _, dependency := range u.DependsOn {
		// A readyExpr may hold before the dependency has done anything.
		if !dependency.Exists && dependency.ReadyExpr == "" {
			p.await(p.units[dependency.ID])
		}
	}
}

// await adds a unit that has to be ready, and what it needs for that.
func (p precedence) await(u *Unit) {
	if u == nil || p.ready[u] {
		return
	}
	p.ready[u], p.before[u.ID] = true, true
	p.begin(u)
	for _, checked := range u.HealthChecks() {
		p.await(p.units[checked.ID])
	}
}

// A HealthCheck is an object that has to be ready before a Kustomization is.
type HealthCheck struct {
	ID    object.ID
	Field object.Path // asks for it
}

// HealthChecks returns the units that a Kustomization waits for, or else the
// objects that it lists. Flux ignores that list under wait.
func (u *Unit) HealthChecks() []HealthCheck {
	if u.Kustomization == nil {
		return nil
	}
	var checks []HealthCheck
	if u.Kustomization.Spec.Wait {
		for _, o := range u.Result.Objects {
			if flux.IsUnit(o) {
				checks = append(checks, HealthCheck{o.ID(), object.Path{"spec", "wait"}})
			}
		}
		return checks
	}
	for i, check := range u.Kustomization.Spec.HealthChecks {
		id := object.ID{
			Group: object.GroupOf(cmp.Or(check.APIVersion, "apps/v1")), Kind: check.Kind, Namespace: check.Namespace,
			Name: check.Name,
		}
		checks = append(checks, HealthCheck{id, object.Path{"spec", "healthChecks"}.Index(i).Child("name")})
	}
	return slices.Clip(checks)
}
