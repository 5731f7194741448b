package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/preflux/preflux/internal/entry"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/tree"
)

const crdKind = "CustomResourceDefinition"

// A Job describes one cluster.
type Job struct {
	entry.Cluster
	// Repository holds the working tree, or another revision of it.
	Repository tree.Tree
	// Commit returns the commit that the repository is at, or "".
	Commit func() string

	KubeVersion  string
	APIVersions  []string
	FeatureGates map[string]bool
	Supplied     []*object.Object
	External     []External
	// Sources are read from these trees and not fetched. Their IDs have no group.
	Sources map[object.ID]tree.Tree

	// Plain builds the entry as the kustomize command does, with nothing of Flux.
	// RootOnly then keeps each kustomization to files below its own directory.
	Plain, RootOnly bool

	// Resume, if set, picks suspended units to render all the same.
	Resume func(*Unit) bool
}

// A Cluster is the units that one entry directory leads to, and what they
// render. It may be read concurrently once Converge has returned.
type Cluster struct {
	Job
	Engine *Engine
	// Units are in the order of discovery, parents first.
	Units []*Unit

	server     *server
	root       *Unit
	units      map[object.ID]*Unit
	state      *state
	shadows    shadows
	phase      phase
	deepest    int // the last generation that was evaluated ahead of the rest
	background sync.WaitGroup
	// ownSource and its manifest are kept even if the root later stops rendering
	// them, as they would be in a cluster.
	ownSource   object.ID
	ownManifest *object.Object
	ownGuessed  bool // from what units ask for
}

// A phase decides which units go ahead. Phases only save work: each unit is
// evaluated again whenever something that it read has changed.
type phase uint8

const (
	patient  phase = iota // Kustomizations wait for variables that may yet appear
	eager                 // they go ahead without; releases wait
	complete              // nothing waits
)

// Open returns a cluster in which nothing is rendered yet.
func (e *Engine) Open(job Job) (*Cluster, error) {
	server, err := e.server(job.KubeVersion)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Job: job, Engine: e, server: server, units: map[object.ID]*Unit{}}
	c.plantRoot()
	return c, nil
}

// Unit returns the unit with the given identity, or nil. A nil cluster has none.
func (c *Cluster) Unit(id object.ID) *Unit {
	if c == nil {
		return nil
	}
	return c.units[id]
}

// Converge evaluates units until nothing changes. It fails only if ctx ends or
// the cluster has too many units or generations of them; a unit's own failure is in its outcome.
func (c *Cluster) Converge(ctx context.Context) error {
	err := c.converge(ctx)
	c.background.Wait()
	if err != nil {
		return err
	}
	c.castShadows(ctx)
	return ctx.Err()
}

func (c *Cluster) converge(ctx context.Context) error {
	staleBefore := 0
	for {
		if err := c.settle(); err != nil {
			return err
		}
		stale := c.staleUnits(ctx)
		if len(stale) >= staleBefore {
			for _, u := range stale {
				u.repeats++
			}
		}
		staleBefore = len(stale)
		switch {
		case len(stale) > 0:
			c.round(ctx, stale)
		case c.phase < complete:
			c.phase++
			c.release(func(u *Unit) bool { return u.waiting })
		case !c.guessOwnSource():
			return ctx.Err()
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// release has the chosen units evaluated again.
func (c *Cluster) release(chosen func(*Unit) bool) {
	for _, u := range c.Units {
		if chosen(u) {
			u.Outcome = unevaluated(u.Outcome)
		}
	}
}

func (c *Cluster) staleUnits(ctx context.Context) []*Unit {
	var stale []*Unit
	unsettled := map[*Unit]bool{}
	for _, u := range c.Units {
		switch {
		case u.Release != nil && c.phase < complete:
			c.prefetch(ctx, u)
		case !u.Root && unsettled[u.Parent]: // Its definition is about to change.
			unsettled[u] = true
		case slices.ContainsFunc(u.holds, func(holds func(*state) bool) bool { return !holds(c.state) }):
			stale, unsettled[u] = append(stale, u), true
		}
	}
	// Units that make units without end double in number each round. Following one
	// line ahead of the rest meets the limit before they do.
	if n := len(stale); n > 0 && stale[n-1].generation > max(c.deepest, usualGenerations) {
		c.deepest = stale[n-1].generation
		return stale[n-1:]
	}
	return stale
}

const usualGenerations = 4

func (c *Cluster) round(ctx context.Context, stale []*Unit) {
	c.Engine.progress(len(stale), 0)
	outcomes := make([]*Outcome, len(stale))
	var group sync.WaitGroup
	for i, u := range stale {
		group.Go(func() {
			outcomes[i] = c.evaluate(ctx, u)
			// Settling needs these, and has only one core.
			for _, o := range outcomes[i].Objects {
				if o.Is(OperatorGroup, "FluxInstance") {
					c.Engine.Instance(Placed{o, &Unit{Outcome: outcomes[i]}})
				}
			}
			c.Engine.progress(0, 1)
		})
	}
	group.Wait()
	for i, u := range stale {
		u.Outcome = outcomes[i]
	}
}

// unevaluated returns the outcome of a unit that has had no turn yet. It keeps
// the objects of an earlier definition, so that children do not come and go.
func unevaluated(before *Outcome) *Outcome {
	outcome := &Outcome{Rendering: &Rendering{}}
	if before != nil {
		*outcome = *before
	}
	outcome.holds = []func(*state) bool{func(*state) bool { return false }}
	return outcome
}

// settle makes the state from what the units have rendered, and the list of
// units from the state.
func (c *Cluster) settle() error {
	s := &state{supplied: map[object.ID]*object.Object{}, places: map[string]*place{"": newPlace()}}
	earlier := c.units
	c.Units, c.units = []*Unit{c.root}, map[object.ID]*Unit{c.root.ID: c.root}
	var rootManifest Placed
	var add func(target string, o *object.Object, owner *Unit)
	add = func(target string, o *object.Object, owner *Unit) {
		if s.places[target] == nil {
			s.places[target] = newPlace()
		}
		c.Engine.put(s.places[target], Placed{o, owner})
		switch {
		case target != "" || c.Plain: // Whatever runs there is not this Flux.
		case o.Is(OperatorGroup, "FluxInstance"):
			for _, made := range c.synced(Placed{o, owner}) {
				add("", made, owner)
			}
		case !IsUnit(o) || o.Namespace == "":
		case rootManifest.Object == nil && c.isRoot(o, owner):
			rootManifest = Placed{o, owner}
		case c.units[o.ID()] == nil:
			c.enlist(earlier[o.ID()], o, owner)
		}
	}
	for _, o := range c.Supplied {
		s.supplied[Address(o)] = o
		add("", o, nil)
	}
	for i := 0; i < len(c.Units); i++ {
		u := c.Units[i]
		for _, o := range u.Objects {
			add(u.Target, o, u)
		}
		if most := c.Engine.Limits.Generations; u.generation > most {
			return &limit.Error{What: fmt.Sprintf("%s is made by more than %d generations of units", u.publicName(), most), Flag: "max-generations"}
		}
		if most := c.Engine.Limits.Units; len(c.Units) > most {
			return &limit.Error{What: fmt.Sprintf("%s brings cluster %s to more than %d units", u.publicName(), c.Name, most), Flag: "max-units"}
		}
	}
	if c.adoptRoot(rootManifest) {
		maps.Copy(c.units, earlier)
		return c.settle()
	}
	if own, found := s.places[""].objects[c.ownSource]; found {
		c.ownManifest = own.Object
	}
	s.units, s.ownSource, s.settings = c.units, c.ownSource, c.readSettings(s)
	s.ownSecret = object.ID{Kind: "Secret", Namespace: c.ownSource.Namespace, Name: bootstrapName}
	if c.ownManifest != nil {
		if ref := c.Engine.gitRepository(c.ownManifest).Spec.SecretRef; ref != nil {
			s.ownSecret.Name = ref.Name
		}
		s.ownAddress = c.Engine.address(c.ownManifest)
		if spec := c.Engine.gitRepository(c.ownManifest).Spec; spec.Ignore != nil || spec.RecurseSubmodules || len(spec.Include)+len(spec.SparseCheckout) > 0 {
			s.ownRules = c.ownManifest
		}
	}
	s.declared = sync.OnceValue(func() map[object.ID]declaration { return c.declarations(s) })
	c.state = s
	return nil
}

// enlist adds a unit, keeping its outcome if it was there a round ago.
func (c *Cluster) enlist(u *Unit, manifest *object.Object, parent *Unit) {
	if u == nil || u.Root {
		u = &Unit{ID: manifest.ID()}
	}
	if definition := c.Engine.define(manifest); definition != u.Definition {
		u.Definition, u.Outcome = definition, unevaluated(u.Outcome)
	}
	if u.Parent, u.generation = parent, 1; parent != nil {
		u.generation = parent.generation + 1
	}
	c.Units, c.units[u.ID] = append(c.Units, u), u
}
