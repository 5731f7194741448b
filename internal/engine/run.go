package engine

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/resourceset"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/object"
)

// Options are what all the clusters of a run have in common.
type Options struct {
	Fetcher *source.Fetcher

	Decrypt     bool
	MachineKeys bool // decrypt with this machine's keys too
	Typed       bool // substitute inside parsed scalars
	StockHelm   bool // run templates with Helm's own engine

	// Progress, if set, is told of work that is found and finished. It is called
	// from many goroutines.
	Progress func(found, finished int)
	// Meanwhile, if set, is started when the first render is not in the cache. Few can run at that
	// time, so it gets a core that would be idle. Nothing waits for it.
	Meanwhile func()
}

// A Run is one look at some clusters. It owns the context, and all that holds only
// while the files and the servers stay as they are. It is safe for concurrent use.
type Run struct {
	Options
	Limits limit.Limits

	ctx     context.Context
	store   *Store
	started time.Time
	slots   chan struct{} // one for each render under way, which bounds memory

	clusters    atomic.Int64 // how many have begun to converge
	firstRender sync.Once

	// transient has the renders that may come out otherwise next time.
	transient memo.Map[cache.Key, *Rendering]
	fetched   memo.Map[string, *Files] // by digest and revision
	// synced keeps the failure of a FluxInstance, which the store does not.
	synced memo.Map[digest, *resourceset.Instance]

	interned memo.Map[digest, *object.Object]
	shared   memo.Map[any, any] // what Share keeps
}

// Start begins a run, which the caller has to end.
func (s *Store) Start(ctx context.Context, options Options) *Run {
	r := &Run{Options: options, Limits: s.limits, ctx: ctx, store: s, slots: make(chan struct{}, runtime.GOMAXPROCS(0))}
	s.begin(r)
	return r
}

// End lets the store forget what only this run has used.
func (r *Run) End() { r.store.end(r) }

// Err returns why the run's context has ended, if it has. Results are then incomplete.
func (r *Run) Err() error { return r.ctx.Err() }

// HasImage reports whether a registry has a container's image.
func (r *Run) HasImage(image string) (bool, error) { return r.Fetcher.HasImage(r.ctx, image) }

// Busy runs work that needs a core, when one is free. Work must not call Busy.
func (r *Run) Busy(work func()) {
	r.slots <- struct{}{}
	defer func() { <-r.slots }()
	work()
}

// InParallel calls work for every index, on as many cores as are free. Work must not
// call Busy.
func (r *Run) InParallel(count int, work func(i int)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(count, cap(r.slots)) {
		group.Go(func() {
			r.Busy(func() {
				for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
					work(i)
				}
			})
		})
	}
	group.Wait()
}

func (r *Run) noteRender() {
	r.firstRender.Do(func() {
		if r.Meanwhile != nil && cap(r.slots) > 1 {
			go r.Meanwhile()
		}
	})
}

func (r *Run) define(manifest *object.Object) *flux.Definition {
	return r.store.definitions.Get(manifest.Digest(), func() *flux.Definition { return flux.Define(manifest) })
}

func (r *Run) progress(found, finished int) {
	if r.Progress != nil {
		r.Progress(found, finished)
	}
}
