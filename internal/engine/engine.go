// Package engine works out the state that Flux converges to.
//
// Make one [Engine] for a run, open a [Cluster] for each entry directory, and
// call [Cluster.Converge]. The engine renders; package check judges the result.
//
// Work goes in rounds. In each, every unit whose inputs changed is evaluated,
// in parallel, against the state that the round before left. Nothing is
// written to that state meanwhile, so the result does not depend on timing.
package engine

import (
	"runtime"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/once"
	"github.com/preflux/preflux/internal/source"
)

// Options are what all the clusters of a run have in common.
type Options struct {
	Cache   *cache.Cache
	Fetcher *source.Fetcher
	Limits  limit.Limits

	ClosedWorld bool // nothing exists but the repository and what is supplied
	Decrypt     bool
	MachineKeys bool // decrypt with this machine's keys too
	Typed       bool // substitute inside parsed scalars

	// Progress, if set, is told of work that is found and finished. It is called
	// from many goroutines.
	Progress func(found, finished int)
}

// An Engine holds what clusters share, so that equal work is done once.
type Engine struct {
	Options

	helm  *helm.Renderer
	slots chan struct{} // one for each render under way, which bounds memory

	memo         memo
	builds       memo // kustomize's part of a render; never stored
	servers      once.Map[string, *server]
	definitions  once.Map[[32]byte, *Definition]
	files        once.Map[any, *Files]
	generated    once.Map[string, []source.Generated]
	defines      once.Map[*object.Object, []apiserver.API]
	declares     once.Map[*object.Object, []declaration]
	contents     once.Map[*object.Object, map[string][]byte]
	interned     once.Map[[32]byte, *object.Object]
	instances    once.Map[[32]byte, *Instance]
	remembered   once.Map[cache.Key, any]
	addresses    once.Map[*object.Object, string]
	repositories once.Map[*object.Object, *sourcev1.GitRepository]
}

// New returns an engine. It is safe for concurrent use.
func New(options Options) *Engine {
	return &Engine{
		Options: options,
		helm:    helm.NewRenderer(options.Limits),
		slots:   make(chan struct{}, runtime.GOMAXPROCS(0)),
		memo:    memo{cache: options.Cache},
	}
}

// Rest frees what only further rendering would use. Nothing may be rendering.
func (e *Engine) Rest() { e.helm, e.builds = helm.NewRenderer(e.Limits), memo{} }

// Busy runs work that needs a core, when one is free. Work must not call Busy.
func (e *Engine) Busy(work func()) {
	e.slots <- struct{}{}
	defer func() { <-e.slots }()
	work()
}

func (e *Engine) progress(found, finished int) {
	if e.Progress != nil {
		e.Progress(found, finished)
	}
}
