package engine

import (
	"github.com/preflux/preflux/internal/cache"
)

// Remember returns what compute makes of a unit's rendering, from the cache if
// it is there. The result must depend on nothing but the rendering, the files
// that it read, and what. It is shared, so it must not be modified.
func Remember[T any](e *Engine, u *Unit, what string, compute func() (T, error)) (T, error) {
	if u.key == (cache.Key{}) {
		return compute()
	}
	key, store := u.key.With(what), e.Cache
	if u.Private || u.fleeting {
		store = nil
	}
	value, err := e.remembered.Do(key, func() (any, error) {
		if value, found := cache.Load[T](store, cache.Verdicts, key); found {
			return value, nil
		}
		value, err := compute()
		if err == nil {
			cache.Store(store, cache.Verdicts, key, value)
		}
		return value, err
	})
	return value.(T), err
}

// Identity stands for a placed object's content in a key, at less cost than its
// digest.
func (p Placed) Identity() string {
	switch {
	case p.Object == nil:
		return ""
	case p.Owner != nil && p.Owner.key != cache.Key{}:
		return p.Owner.key.Part() + p.ID().String()
	}
	digest := p.Digest()
	return string(digest[:])
}
