package ready

import (
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
)

// A milestone is a unit's reaching a stage.
type milestone struct {
	unit  *engine.Unit
	stage Stage
}

// A wait is one milestone's need of another.
type wait struct {
	on milestone
	// what is waited for, and the field that says so. They are zero for the order
	// of a unit's own stages, and for a parent.
	what, of object.ID
	field    object.Path
	isUse    bool // what is a namespace or a CRD
	isMaker  bool // it is from [Options.Makers]
}

// A graph has what each milestone waits for.
type graph map[milestone][]wait

func (g graph) add(u *engine.Unit, stage Stage, w wait) {
	g[milestone{u, stage}] = append(g[milestone{u, stage}], w)
}

func (g graph) clone() graph {
	other := make(graph, len(g))
	for m, waits := range g {
		other[m] = slices.Clone(waits)
	}
	return other
}

// A Cycle is units that wait for each other, described at its weakest link: Unit
// waits for What, which comes from On.
type Cycle struct {
	Units    []*engine.Unit
	Unit, On *engine.Unit
	Link     Link
	What     object.ID
	// Field, in the object Of, asks for it. They are zero if IsUse is set.
	Of    object.ID
	Field object.Path
	IsUse bool // What is a namespace or a CRD
}

// A Link is a kind of wait. Of those in a cycle, the last kind is the likeliest to be
// what the user has to hear about.
type Link uint8

// The kinds of link.
const (
	ByStage Link = iota // the order of a unit's own stages, or its parent
	ByHealthCheck
	ByDependsOn
	ByNeed
	ByBootstrap // a need of something that is usually made by hand, once
	ByMaker     // no wait of Flux's: the unit misses an object, and another's error was to tell of that
)

func (w wait) link() Link {
	switch {
	case w.isMaker:
		return ByMaker
	case w.what == object.ID{}:
		return ByStage
	case w.what.Kind == "Secret" || w.what.Group == flux.SourceGroup:
		return ByBootstrap
	case w.what != w.on.unit.ID:
		return ByNeed
	case w.field[1] == "dependsOn":
		return ByDependsOn
	}
	return ByHealthCheck
}

// settle returns, for each milestone, the unit that keeps it from being reached, or
// nil. It cuts the cycles that it meets out of the graph.
func (g graph) settle(units []*engine.Unit, stops map[*engine.Unit]Stage) (map[milestone]*engine.Unit, []Cycle) {
	w := &walk{graph: g, stops: stops, cause: map[milestone]*engine.Unit{}, open: map[milestone]int{}}
	for _, u := range units {
		for !w.visit(milestone{u, Ready}) {
			w.trail = nil
			clear(w.open)
		}
	}
	return w.cause, w.cycles
}

// A walk is a depth-first search of a graph.
type walk struct {
	graph  graph
	stops  map[*engine.Unit]Stage
	cause  map[milestone]*engine.Unit // of the milestones that are settled
	trail  []milestone
	open   map[milestone]int // index in trail
	cycles []Cycle
}

// visit settles a milestone. It returns false if it met a cycle, which it has then cut.
func (w *walk) visit(m milestone) bool {
	if _, settled := w.cause[m]; settled {
		return true
	}
	if from, again := w.open[m]; again {
		w.cut(w.trail[from:])
		return false
	}
	w.open[m] = len(w.trail)
	w.trail = append(w.trail, m)

	var cause *engine.Unit
	for _, awaited := range w.graph[m] {
		if !w.visit(awaited.on) {
			return false
		}
		if cause == nil {
			cause = w.cause[awaited.on]
		}
	}
	stop, failed := w.stops[m.unit]
	if failed && stop <= m.stage && w.cause[milestone{m.unit, Created}] == nil {
		cause = m.unit
	}

	w.cause[m] = cause
	w.trail = w.trail[:len(w.trail)-1]
	delete(w.open, m)
	return true
}

// cut notes a cycle, and removes its weakest link.
func (w *walk) cut(loop []milestone) {
	var cycle Cycle
	var from milestone
	var index int
	for n, m := range loop {
		next := loop[(n+1)%len(loop)]
		i := slices.IndexFunc(w.graph[m], func(one wait) bool { return one.on == next })
		if link := w.graph[m][i].link(); n == 0 || link > cycle.Link {
			from, index, cycle.Link = m, i, link
		}
		if !slices.Contains(cycle.Units, m.unit) {
			cycle.Units = append(cycle.Units, m.unit)
		}
	}
	weakest := w.graph[from][index]
	w.graph[from] = slices.Delete(w.graph[from], index, index+1)

	cycle.Unit, cycle.On = from.unit, weakest.on.unit
	cycle.What, cycle.IsUse = weakest.what, weakest.isUse
	cycle.Of, cycle.Field = weakest.of, weakest.field
	w.cycles = append(w.cycles, cycle)
}
