// Package ready works out which units of a converged cluster become ready.
//
// [NewPlan] finds what each unit waits for, and the waits that can never end.
// [Plan.Judge] then gives each unit its status, given those that have an error.
package ready

import (
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A Stage is how far a unit gets. Each needs the one before.
type Stage uint8

// The stages.
const (
	Created Stage = iota // its definition is applied
	Begun                // its CRDs, namespaces and cluster roles are
	Applied              // all its objects are
	Ready
)

// StageOf returns the stage in which a unit applies an object.
func StageOf(u *engine.Unit, o *object.Object) Stage {
	if u.Kustomization != nil && (o.IsCRD() || o.Is("", "Namespace") || o.Kind == "ClusterRole") {
		return Begun
	}
	return Applied
}

// A Verdict has the status of each unit.
type Verdict struct {
	Status map[*engine.Unit]result.Status
	// BlockedBy has the unit at the root of each blocked one's trouble.
	BlockedBy map[*engine.Unit]*engine.Unit
	// HeldBy has the same, for a unit that is ready only once another passes a health
	// check, and for those that wait for it.
	HeldBy map[*engine.Unit]*engine.Unit
}

// Judge gives each unit its status. stops has, for each unit with an error, the first
// stage that it does not reach.
func (p *Plan) Judge(stops map[*engine.Unit]Stage) Verdict {
	verdict := Verdict{
		Status:    map[*engine.Unit]result.Status{},
		BlockedBy: map[*engine.Unit]*engine.Unit{},
		HeldBy:    map[*engine.Unit]*engine.Unit{},
	}
	waits := p.waits.clone()
	cause, _ := waits.settle(p.cluster.Units, stops)

	// A unit is blocked by its parent, a source or a dependency. That an error also
	// fails the health checks above it is told with the error, unless every status
	// is to be exactly a new cluster's.
	if !p.cluster.ClosedWorld {
		for _, u := range p.cluster.Units {
			if healthy := (milestone{u, Ready}); cause[healthy] != u {
				verdict.HeldBy[u] = cause[healthy]
				waits[healthy] = waits[healthy][:1]
			}
		}
		cause, _ = waits.settle(p.cluster.Units, stops)
	}

	for _, u := range p.cluster.Units {
		_, failed := stops[u]
		switch {
		case cause[milestone{u, Created}] != nil:
			verdict.Status[u] = result.Blocked
			verdict.BlockedBy[u] = cause[milestone{u, Created}]
		case u.Result.Skipped:
			verdict.Status[u] = result.Suspended
		case failed:
			verdict.Status[u] = result.Failed
		case cause[milestone{u, Ready}] != nil:
			verdict.Status[u] = result.Blocked
			verdict.BlockedBy[u] = cause[milestone{u, Ready}]
		default:
			verdict.Status[u] = result.Passed
		}
	}
	return verdict
}

// A Halt is the first stage that a unit does not reach, and the unit whose error that is due to.
type Halt struct {
	Before Stage
	Cause  *engine.Unit
}

// Halts returns where each unit stops that does not apply all its objects. stops is as for
// [Plan.Judge].
func (p *Plan) Halts(stops map[*engine.Unit]Stage) map[*engine.Unit]Halt {
	cause, _ := p.waits.clone().settle(p.cluster.Units, stops)
	halts := map[*engine.Unit]Halt{}
	for _, u := range p.cluster.Units {
		for stage := Created; stage <= Applied; stage++ {
			if failed := cause[milestone{u, stage}]; failed != nil {
				halts[u] = Halt{stage, failed}
				break
			}
		}
	}
	return halts
}
