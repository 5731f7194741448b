package engine

import (
	"cmp"

	"github.com/preflux/preflux/internal/cache"
)

// Remember returns what compute makes of a unit's rendering, from the cache if
// it is there. The result must depend on nothing but the rendering, the files
// that it read, and what. It is shared, so it must not be modified.
func Remember[T any](r *Run, u *Unit, what string, compute func() (T, error)) (T, error) {
	if u.Result.key == (cache.Key{}) || u.Result.transient {
		return compute()
	}
	key, onDisk := u.Result.key.With(what), r.store.cache
	if u.Result.Private {
		onDisk = nil
	}
	value, err := r.store.derived.Try(key, func() (any, int, error) {
		if value, found := cache.Load[T](onDisk, cache.Verdicts, key); found {
			return value, 0, nil
		}
		value, err := compute()
		// Work that was cut short may have come to anything.
		err = cmp.Or(err, r.Err())
		if err == nil {
			cache.Store(onDisk, cache.Verdicts, key, value)
		}
		return value, 0, err
	})
	return value.(T), err
}

// Share does a piece of work once for all the clusters of a run. The key's type tells one piece of work
// from another.
func Share[K comparable, T any](r *Run, key K, compute func() T) T {
	return r.shared.Get(key, func() any { return compute() }).(T)
}

// Identity stands for a placed object's content in a key, at less cost than its
// digest.
func (p Placed) Identity() string {
	switch {
	case p.Object == nil:
		return ""
	case p.Owner != nil && p.Owner.Result.key != cache.Key{}:
		return p.Owner.Result.key.Part() + p.ID().String()
	}
	digest := p.Digest()
	return string(digest[:])
}
