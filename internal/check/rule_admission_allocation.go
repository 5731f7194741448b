package check

import (
	"fmt"
	"maps"
	"math"
	"net"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
)

// An allocation is a node port or a cluster IP that a Service asks for.
type allocation struct {
	target, what string
}

// A claimant is a Service, and the field in which it asks for an allocation.
type claimant struct {
	engine.Placed
	field object.Path
}

// The API server's default --service-node-port-range.
const firstNodePort, lastNodePort = 30000, 32767

// allocations reports the Services that ask for what another has, or for what there is not.
func (p *Pass) allocations() {
	taken := map[allocation]claimant{}
	targets := map[string]bool{}
	for _, u := range p.Units {
		targets[u.Target] = true
	}
	for _, target := range slices.Sorted(maps.Keys(targets)) {
		for _, service := range p.List(target, "", "Service") {
			for what, field := range p.askedFor(service) {
				asker, key := claimant{service, field}, allocation{target, what}
				holder, isTaken := taken[key]
				switch {
				case !isTaken:
					taken[key] = asker
				case holder.ID() == asker.ID():
				case holder.Owner != nil && asker.Owner != nil && p.Follows(holder.Owner, asker.Owner):
					taken[key] = asker
					p.alreadyAllocated(what, holder, asker)
				default:
					p.alreadyAllocated(what, asker, holder)
				}
			}
		}
	}
}

// askedFor returns the allocations that a Service names, each with its field. It reports a
// node port that is out of range.
func (p *Pass) askedFor(service engine.Placed) map[string]object.Path {
	if !service.Contains("odePort") && !service.Contains("clusterIP") {
		return nil
	}
	asked := map[string]object.Path{}
	object.Leaves(object.Map(service.Fields(), "spec"), func(at object.Path, leaf any) {
		field := object.Path{"spec"}.Child(at...)
		port, _ := leaf.(int64)
		isPort := port > 0 && (at[len(at)-1] == "nodePort" || at[0] == "healthCheckNodePort")
		if address := object.String(leaf); strings.HasPrefix(at[0], "clusterIP") && net.ParseIP(address) != nil {
			asked["the cluster IP "+address] = field
		}
		if !isPort {
			return
		}
		asked[fmt.Sprint("the node port ", port)] = field
		if service.Owner != nil && (port < firstNodePort || port > lastNodePort) && port <= math.MaxUint16 {
			spot := p.tracer.Field(service.Owner, service.Object, trace.Query{Path: field})
			d := finding(spot, "%s is refused: the node port %d is not between %d and %d", service.ID(), port,
				firstNodePort, lastNodePort)
			d.stops = ready.Applied
			p.report(service.Owner,
				d.hint("choose a port in that range; if the API server has a wider --service-node-port-range, add "+
					"the comment # preflux: ignore admission"))
		}
	})
	return asked
}

func (p *Pass) alreadyAllocated(what string, loser, holder claimant) {
	if loser.Owner == nil {
		return
	}
	spot := p.tracer.Field(loser.Owner, loser.Object, trace.Query{Path: loser.field})
	d := finding(spot, "%s is refused: %s has %s already", loser.ID(), holder.ID(), what)
	if holder.Owner != nil {
		d.note(p.tracer.Field(holder.Owner, holder.Object, trace.Query{Path: holder.field}).Pos,
			"the other Service asks for it here")
	}
	d.stops = ready.Applied
	p.report(loser.Owner, d.hint("choose another, or remove the field so that Kubernetes allocates one"))
}
