// Package engine works out the state that Flux converges to.
//
// Make one [Store], start a [Run] of it, and call [Run.Converge] for each cluster.
// The engine renders; package check judges the result.
//
// Work goes in rounds. In each, every unit whose inputs changed is evaluated,
// in parallel, against the state that the round before left. Nothing is
// written to that state meanwhile, so the result does not depend on timing.
package engine

import (
	"crypto/sha256"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/object"
)

type digest = [sha256.Size]byte

// A Store keeps the work that one run can save another. Every key is made of content,
// and no error is kept, so nothing in it can go stale. It holds only what the last few
// runs have used, and is safe for concurrent use.
type Store struct {
	cache  *cache.Cache
	limits limit.Limits
	helm   *helm.Renderer

	renders     renderMemo
	builds      renderMemo // kustomize's part of a render, which never goes to the cache
	finished    renderMemo // what follows that, for each object
	patches     *kustomize.Patches
	bases       *kustomize.Bases
	servers     memo.Map[string, *server]
	definitions memo.Map[digest, *flux.Definition]
	values      memo.Map[cache.Key, *mergedValues]
	instances   memo.Map[digest, *Instance]
	derived     memo.Map[cache.Key, any] // what Remember keeps

	// These are what has been read out of an object.
	defines   memo.Map[digest, []apiserver.API]
	declares  memo.Map[*object.Object, []declaration]
	contents  memo.Map[digest, map[string][]byte]
	addresses memo.Map[digest, string]
	decoded   memo.Map[decodedKey, any]

	mutex  sync.Mutex
	active []*Run      // in the order that they started
	recent []time.Time // when each of the last runs started
}

// runsKept lets calls of different kinds take turns, and each still find its work.
const runsKept = 3

// NewStore returns an empty store. The cache may be nil.
func NewStore(onDisk *cache.Cache, limits limit.Limits) *Store {
	limits = limits.OrDefault()
	return &Store{
		cache: onDisk, limits: limits, helm: helm.NewRenderer(limits), renders: renderMemo{cache: onDisk},
		patches: kustomize.NewPatches(limits), bases: kustomize.NewBases(),
	}
}

func (s *Store) begin(r *Run) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	r.started = time.Now()
	s.active = append(s.active, r)
	s.recent = append(s.recent, r.started)
	s.recent = s.recent[max(len(s.recent)-runsKept, 0):]
}

// end forgets what neither a recent run nor one under way has used.
func (s *Store) end(r *Run) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.active = slices.DeleteFunc(s.active, func(other *Run) bool { return other == r })
	moment := s.recent[0]
	if len(s.active) > 0 && s.active[0].started.Before(moment) {
		moment = s.active[0].started
	}
	s.renders.forgetUnusedSince(moment)
	s.builds.forgetUnusedSince(moment)
	s.finished.forgetUnusedSince(moment)
	s.patches.ForgetUnusedSince(moment)
	s.bases.ForgetUnusedSince(moment)
	s.servers.ForgetUnusedSince(moment)
	s.definitions.ForgetUnusedSince(moment)
	s.values.ForgetUnusedSince(moment)
	s.instances.ForgetUnusedSince(moment)
	s.derived.ForgetUnusedSince(moment)
	s.defines.ForgetUnusedSince(moment)
	s.declares.ForgetUnusedSince(moment)
	s.contents.ForgetUnusedSince(moment)
	s.addresses.ForgetUnusedSince(moment)
	s.decoded.ForgetUnusedSince(moment)
}

// Shrink frees what only further rendering would use.
func (s *Store) Shrink() {
	s.helm.Forget()
	s.builds.forgetUnusedSince(time.Now())
	s.finished.forgetUnusedSince(time.Now())
	s.patches.ForgetUnusedSince(time.Now())
	s.bases.ForgetUnusedSince(time.Now())
}

type decodedKey struct {
	object digest
	as     reflect.Type
}

// sharedFields is [object.Object.Fields] for an object that many units read. It must not be modified.
func (r *Run) sharedFields(o *object.Object) map[string]any {
	return r.store.decoded.Get(decodedKey{object: o.Digest()}, func() any { return o.Fields() }).(map[string]any)
}

// decoded returns an object in its Go type. The result is shared, so it must not be modified.
func decoded[T any](r *Run, o *object.Object) *T {
	key := decodedKey{o.Digest(), reflect.TypeFor[T]()}
	return r.store.decoded.Get(key, func() any { return flux.Decode[T](o) }).(*T)
}
