// Package check judges a converged cluster: what Flux will refuse, what it will
// do that nobody intended, and which units become ready.
//
// Call [Run]. Each rule has a file. A finding may quote a secret: it says what it
// is about, so that the library can hide that before the finding leaves it.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/once"
	"github.com/preflux/preflux/internal/result"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/internal/tree"
)

// Options say how much is checked.
type Options struct {
	// RenderOnly reports only what keeps a unit from being rendered.
	RenderOnly bool
	// Base, if set, is the cluster before a change. What it has is not assumed to
	// exist once it is gone.
	Base *engine.Cluster
	// Silenced, if set, is asked about each finding.
	Silenced func(diag.Finding) bool
	// Trusted, if set, has the only ignore comments that count.
	Trusted tree.Tree
}

// A Verdict is the judgement of one cluster.
type Verdict struct {
	Findings []Finding // sorted
	Status   map[*engine.Unit]result.Status
	// BlockedBy has the unit at the root of each blocked one's trouble.
	BlockedBy map[*engine.Unit]*engine.Unit
	// HeldBy has the same, for a unit that is ready only once another passes a health
	// check, and for those that wait for it.
	HeldBy      map[*engine.Unit]*engine.Unit
	Assumptions []Assumption // sorted
	// Silenced counts the findings of each unit that were left out.
	Silenced map[*engine.Unit]int
}

// A Finding is a problem, with what a command can do about it.
type Finding struct {
	diag.Finding
	Of   *engine.Unit
	Spot trace.Spot
	Quotes
	// Unreachable says that it is Preflux that could not do its job.
	Unreachable bool
	// Missing is an object that the user may declare to be in the cluster.
	Missing object.ID
	// API is one that the user may declare the cluster to serve.
	API    string
	Remedy *Remedy
}

// Quotes are the parts of a message that others have worded.
type Quotes struct {
	// Template is what one of the unit's templates failed with.
	Template string
	// Computed is what a CEL expression made of the object. Uncomputed can be said
	// in its place.
	Computed, Uncomputed string
	// Read are the secrets that kustomize has read, and may quote any part of.
	Read []string
}

// A Remedy is a mechanical edit at the finding's position.
type Remedy struct {
	Kind RemedyKind
	// Text is the value or expression as it is written.
	Text string
	// For AddVarReference: the kustomization that declares the var, and the field.
	File, ObjectKind string
	Field            object.Path
}

// A RemedyKind says what a [Remedy] does.
type RemedyKind uint8

// The kinds of remedy.
const (
	Quote RemedyKind = iota
	Escape
	AddVarReference
)

type checker struct {
	Options
	*engine.Cluster
	tracer *trace.Tracer

	mutex   sync.Mutex
	verdict Verdict
	stops   map[*engine.Unit]stage        // the earliest that an error keeps a unit from
	waits   map[*engine.Unit]*engine.Unit // for a failed unit that may have what it needs
	told    map[object.ID]*engine.Unit    // of what is missing: the unit with the error, or nil
	uses    map[*engine.Unit][]use

	remarks   once.Map[*engine.Unit, map[site][]engine.Remark]
	variables once.Map[*engine.Unit, []string]
}

// Run judges a cluster.
func Run(cluster *engine.Cluster, tracer *trace.Tracer, options Options) *Verdict {
	c := &checker{
		Options: options, Cluster: cluster, tracer: tracer,
		stops: map[*engine.Unit]stage{}, waits: map[*engine.Unit]*engine.Unit{}, uses: map[*engine.Unit][]use{},
		told:    map[object.ID]*engine.Unit{},
		verdict: Verdict{Silenced: map[*engine.Unit]int{}},
	}
	active := slices.DeleteFunc(slices.Clone(c.Units), func(u *engine.Unit) bool { return u.Aside && u.Suspended })
	var group sync.WaitGroup
	for _, u := range active {
		group.Go(func() { c.Engine.Busy(func() { c.unit(u) }) })
	}
	// These go in order, since what many units miss is told of at the first.
	for _, u := range active {
		c.needs(u)
	}
	group.Wait()
	if !c.RenderOnly {
		c.unmatchedPatches()
		c.duplicateOwners()
		c.surroundings()
		c.assumedRoot()
	}
	if !c.Plain {
		c.judge()
	}
	return c.finish()
}

func (c *checker) unit(u *engine.Unit) {
	defer func() {
		if cause := recover(); cause != nil {
			d := failure(diag.RuleBuild, trace.Spot{Pos: diag.Pos{File: c.Path()}}, "checking %s gave up: %v", u.ID, cause)
			d.Unreachable = true
			c.report(u, d.hint("this is a fault in Preflux; please report it"))
		}
	}()
	c.obstacle(u)
	c.buildFailure(u)
	c.chartFailure(u)
	c.substitutionFailures(u)
	c.refusedObjects(u)
	if c.RenderOnly {
		return
	}
	c.unreplacedVars(u)
	c.danglingReferences(u)
	if c.Plain {
		return
	}
	refused := c.schema(u)
	c.substitutionSurprises(u, refused)
	c.droppedFields(u)
	c.droppedDocuments(u)
	c.untracked(u)
	c.ciphertext(u)
	c.unusedValues(u)
	c.unmatchedPostRenderers(u)
	c.renamedNamespace(u)
	c.assumedInputs(u)
	c.assumedValues(u)
	c.instances(u)
	c.controllers(u)
	c.suspendedSources(u)
	c.healthExpressions(u)
	c.healthChecks(u)
	c.releaseRecord(u)
	c.takenOwnership(u)
}

// finish reports a cause once, with what it blocks.
func (c *checker) finish() *Verdict {
	v := &c.verdict
	blocks, holds := map[*engine.Unit][]string{}, map[*engine.Unit]int{}
	for _, u := range c.Units {
		if cause := v.BlockedBy[u]; cause != nil {
			blocks[cause] = append(blocks[cause], u.ID.String())
		} else if cause := v.HeldBy[u]; cause != nil {
			holds[cause]++
		}
	}
	slices.SortFunc(v.Findings, func(a, b Finding) int { return cmp.Or(a.Compare(b.Finding), cmp.Compare(a.Hint, b.Hint)) })
	slices.SortFunc(v.Assumptions, Assumption.compare)
	v.Assumptions = slices.CompactFunc(v.Assumptions, func(a, b Assumption) bool { return a.compare(b) == 0 })
	for i := range v.Findings {
		if f := &v.Findings[i]; f.Severity == diag.Error {
			f.Blocks, blocks[f.Of] = blocks[f.Of], nil
			if held := holds[f.Of]; held > 1 {
				f.Notes = append(f.Notes, diag.Note{Message: fmt.Sprintf("through health checks, %d more units wait until this is fixed", held)})
				delete(holds, f.Of)
			}
		}
	}
	return v
}
