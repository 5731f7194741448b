// Package once does a piece of work once per key, however many goroutines ask.
package once

import "sync"

// A Map remembers results by key. The zero value is ready to use.
type Map[K comparable, V any] struct {
	results sync.Map // K to func() (V, error)
}

// Do returns the result for key, calling compute if it is the first to ask.
// Others wait for that call. If it panics, they all do.
func (m *Map[K, V]) Do(key K, compute func() (V, error)) (V, error) {
	result, found := m.results.Load(key)
	if !found {
		result, _ = m.results.LoadOrStore(key, sync.OnceValues(compute))
	}
	return result.(func() (V, error))()
}

// Get is [Map.Do] for work that cannot fail.
func (m *Map[K, V]) Get(key K, compute func() V) V {
	value, _ := m.Do(key, func() (V, error) { return compute(), nil })
	return value
}
