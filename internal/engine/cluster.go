package engine

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

const crdKind = "CustomResourceDefinition"

// A Cluster is the units that one entry directory leads to, and what they
// render. It may be read concurrently once Converge has returned.
type Cluster struct {
	Job
	Run *Run
	// Units are in the order of discovery, parents first.
	Units []*Unit

	server     *server
	root       *Unit
	units      map[object.ID]*Unit
	state      *state
	shadows    shadows
	phase      phase
	turns      map[*Unit]phase // of the releases that there were when the Kustomizations had been built
	deepest    int             // the last generation that was evaluated ahead of the rest
	background sync.WaitGroup
	// ownSource and its manifest are kept even if the root later stops rendering
	// them, as they would be in a cluster.
	ownSource   object.ID
	ownManifest *object.Object
	ownGuessed  bool // from what units ask for
	// implied is the declared source that stands for the working tree, where the root's is not declared.
	implied impliedSource
	// guessedNamespace is the root's targetNamespace, where nothing says how the entry is applied.
	guessedNamespace string
}

// Unit returns the unit with the given identity, or nil. A nil cluster has none.
func (c *Cluster) Unit(id object.ID) *Unit {
	if c == nil {
		return nil
	}
	return c.units[id]
}

// Converge evaluates a cluster's units until nothing changes. It fails only if the
// context ends, or the cluster has too many units or generations of them. A unit's
// own failure is in its result.
func (r *Run) Converge(job Job) (*Cluster, error) {
	r.clusters.Add(1)
	server, err := r.store.server(job.KubeVersion)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Job: job, Run: r, server: server, units: map[object.ID]*Unit{}}
	c.plantRoot()
	err = c.converge()
	c.background.Wait()
	if err != nil {
		return nil, err
	}
	c.renderShadows()
	return c, r.Err()
}

func (c *Cluster) converge() error {
	staleBefore := 0
	for {
		if err := c.settle(); err != nil {
			return err
		}
		stale := c.staleUnits()
		for len(stale) == 0 && c.phase < releasing { // The state stays as it is.
			c.advance()
			stale, staleBefore = c.staleUnits(), 0
		}
		if len(stale) >= staleBefore {
			for _, u := range stale {
				u.repeats++
			}
		}
		staleBefore = len(stale)
		switch {
		case len(stale) > 0:
			c.round(stale)
		case !c.guessOwnSource():
			return c.Run.Err()
		}
		if c.Run.Err() != nil {
			return c.Run.Err()
		}
	}
}

// reevaluate has the chosen units evaluated again.
func (c *Cluster) reevaluate(chosen func(*Unit) bool) {
	for _, u := range c.Units {
		if chosen(u) {
			u.Result = unevaluated(u.Result)
		}
	}
}

func (c *Cluster) staleUnits() []*Unit {
	var stale []*Unit
	unsettled := map[*Unit]bool{}
	for _, u := range c.Units {
		switch {
		case c.waitsForItsTurn(u):
			c.prefetch(u)
		case !u.Root && unsettled[u.Parent]: // Its definition is about to change.
			unsettled[u] = true
		case slices.ContainsFunc(u.Result.holds, func(holds func(*state) bool) bool { return !holds(c.state) }):
			stale = append(stale, u)
			unsettled[u] = true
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

func (c *Cluster) round(stale []*Unit) {
	c.Run.progress(len(stale), 0)
	results := make([]*Result, len(stale))
	var group sync.WaitGroup
	for i, u := range stale {
		group.Go(func() {
			results[i] = c.evaluate(u)
			// Settling needs these, and has only one core.
			for _, o := range results[i].Objects {
				if flux.IsInstance(o) {
					c.Run.Instance(Placed{o, &Unit{Result: results[i]}})
				}
			}
			c.Run.progress(0, 1)
		})
	}
	group.Wait()
	for i, u := range stale {
		u.Result = results[i]
	}
}

// unevaluated returns the result of a unit that has had no turn yet. It keeps
// the objects of an earlier definition, so that children do not come and go.
func unevaluated(before *Result) *Result {
	result := &Result{Rendering: &Rendering{}}
	if before != nil {
		*result = *before
	}
	result.holds = []func(*state) bool{func(*state) bool { return false }}
	return result
}

// settle makes the state from what the units have rendered, and the list of
// units from the state.
func (c *Cluster) settle() error {
	objectCount := 0
	for _, u := range c.Units {
		objectCount += len(u.Result.Objects)
	}
	s := &state{supplied: map[object.ID]*object.Object{}, places: map[string]*place{"": newPlace(objectCount)}}
	earlier := c.units
	c.Units, c.units = []*Unit{c.root}, map[object.ID]*Unit{c.root.ID: c.root}
	var rootManifest Placed
	var add func(target string, o *object.Object, owner *Unit)
	add = func(target string, o *object.Object, owner *Unit) {
		if s.places[target] == nil {
			s.places[target] = newPlace(0)
		}
		c.Run.put(s.places[target], Placed{o, owner})
		switch {
		case target != "" || c.Plain: // Whatever runs there is not this Flux.
		case flux.IsInstance(o):
			for _, made := range c.synced(Placed{o, owner}) {
				add("", made, owner)
			}
		case !flux.IsUnit(o) || o.Namespace == "":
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
	for _, at := range c.Kept.locations() {
		if at.Target == "" {
			s.supplied[at.ID] = c.Kept.Objects[at].Object
		}
		add(at.Target, c.Kept.Objects[at].Object, nil)
	}
	for i := 0; i < len(c.Units); i++ {
		u := c.Units[i]
		for _, o := range u.Result.Objects {
			if !c.Kept.has(u, o) {
				add(u.Target, o, u)
			}
		}
		if most := c.Run.Limits.Generations; u.generation > most {
			return &limit.Error{
				What: fmt.Sprintf("%s is made by more than %d generations of units", u.publicName(), most),
				Flag: "max-generations",
			}
		}
		if most := c.Run.Limits.Units; len(c.Units) > most {
			return &limit.Error{
				What: fmt.Sprintf("%s brings cluster %s to more than %d units", u.publicName(), c.Name, most),
				Flag: "max-units",
			}
		}
	}
	if c.adoptRoot(rootManifest) || c.guessNamespace() {
		maps.Copy(c.units, earlier)
		return c.settle()
	}
	if own, found := s.places[""].objects[c.ownSource]; found {
		c.ownManifest = own.Object
	}
	s.units, s.ownSource, s.settings = c.units, c.ownSource, c.readSettings(s)
	c.describeOwnSource(s)
	s.declared = sync.OnceValue(func() map[object.ID]declaration { return c.declarations(s) })
	c.state = s
	return nil
}

// describeOwnSource notes in a state what the manifest of the own source says.
func (c *Cluster) describeOwnSource(s *state) {
	s.ownSecret = object.ID{Kind: "Secret", Namespace: c.ownSource.Namespace, Name: flux.BootstrapName}
	if c.ownManifest == nil {
		c.implySource(s)
		s.ownAddress = c.implied.address
		return
	}
	spec := decoded[sourcev1.GitRepository](c.Run, c.ownManifest).Spec
	if spec.SecretRef != nil {
		s.ownSecret.Name = spec.SecretRef.Name
	}
	s.ownAddress = c.Run.address(c.ownManifest)
	if spec.Ignore != nil || spec.RecurseSubmodules || len(spec.Include) > 0 || len(spec.SparseCheckout) > 0 {
		s.ownRules = c.ownManifest
	}
}

// enlist adds a unit, keeping its result if it was there a round ago.
func (c *Cluster) enlist(u *Unit, manifest *object.Object, parent *Unit) {
	if u == nil || u.Root {
		u = &Unit{ID: manifest.ID(), cluster: c}
	}
	if definition := c.Run.define(manifest); definition != u.Definition {
		u.Definition, u.Result = definition, unevaluated(u.Result)
	}
	u.Parent, u.generation = parent, 1
	if parent != nil {
		u.generation = parent.generation + 1
	}
	c.Units = append(c.Units, u)
	c.units[u.ID] = u
}
