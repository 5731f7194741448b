// Package memo does a piece of work once per key, however many goroutines ask.
package memo

import (
	"container/list"
	"sync"
	"time"
)

// A Map remembers results by key. The zero value is ready to use, and keeps all of
// them. One that outlives a run is bounded by a Budget, or by [Map.ForgetUnusedSince].
type Map[K comparable, V any] struct {
	// Budget, if set, bounds the sum of the sizes that [Map.Try] is told of. The
	// results that were used longest ago go first.
	Budget int

	mutex   sync.Mutex
	entries map[K]*entry[K, V]
	recent  list.List // of finished entries, the last used first
	held    int
}

type entry[K comparable, V any] struct {
	key  K
	done sync.WaitGroup

	// These are set before done is.
	value V
	err   error
	size  int
	kept  bool

	// These belong to the map's mutex.
	element *list.Element
	used    time.Time
}

// Get returns the result for key, calling compute if it is the first to ask. Others
// wait for that call. If it panics, the next one tries.
func (m *Map[K, V]) Get(key K, compute func() V) V {
	value, _ := m.fill(key, func(e *entry[K, V]) {
		e.value = compute()
		e.kept = true
	})
	return value
}

// Do is [Map.Get] for work that can fail. An error is remembered like any result, so
// the map must not outlive what the error depends on, such as a context.
func (m *Map[K, V]) Do(key K, compute func() (V, error)) (V, error) {
	return m.fill(key, func(e *entry[K, V]) {
		e.value, e.err = compute()
		e.kept = true
	})
}

// Try is like [Map.Do], but remembers no error. compute also says how many bytes its
// result holds.
func (m *Map[K, V]) Try(key K, compute func() (value V, size int, err error)) (V, error) {
	return m.fill(key, func(e *entry[K, V]) {
		e.value, e.size, e.err = compute()
		e.kept = e.err == nil
	})
}

// Find returns the result for key, if that has been computed.
func (m *Map[K, V]) Find(key K) (value V, found bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	e := m.entries[key]
	if e == nil || e.element == nil {
		return value, false
	}
	m.touch(e)
	return e.value, true
}

// Put replaces the result for key by one that holds so many bytes.
func (m *Map[K, V]) Put(key K, value V, size int) {
	m.mutex.Lock()
	if e := m.entries[key]; e != nil && e.element != nil {
		m.drop(e)
	}
	m.mutex.Unlock()
	_, _ = m.Try(key, func() (V, int, error) { return value, size, nil })
}

// ForgetUnusedSince drops the results that nobody has asked for since a moment.
func (m *Map[K, V]) ForgetUnusedSince(moment time.Time) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for m.recent.Len() > 0 && m.oldest().used.Before(moment) {
		m.drop(m.oldest())
	}
}

// Len counts the results that are kept.
func (m *Map[K, V]) Len() int {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.recent.Len()
}

func (m *Map[K, V]) fill(key K, compute func(*entry[K, V])) (V, error) {
	for {
		e, isNew := m.claim(key)
		if isNew {
			m.compute(e, compute)
			return e.value, e.err
		}
		e.done.Wait()
		if e.kept {
			return e.value, e.err
		}
	}
}

func (m *Map[K, V]) claim(key K) (e *entry[K, V], isNew bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if known := m.entries[key]; known != nil {
		if known.element != nil {
			m.touch(known)
		}
		return known, false
	}
	if m.entries == nil {
		m.entries = map[K]*entry[K, V]{}
	}
	e = &entry[K, V]{key: key}
	e.done.Add(1)
	m.entries[key] = e
	return e, true
}

func (m *Map[K, V]) compute(e *entry[K, V], compute func(*entry[K, V])) {
	defer m.finish(e)
	compute(e)
}

func (m *Map[K, V]) finish(e *entry[K, V]) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	defer e.done.Done()
	if !e.kept {
		delete(m.entries, e.key)
		return
	}
	e.element = m.recent.PushFront(e)
	e.used = time.Now()
	m.held += e.size
	for m.Budget > 0 && m.held > m.Budget && m.recent.Len() > 1 {
		m.drop(m.oldest())
	}
}

func (m *Map[K, V]) touch(e *entry[K, V]) {
	m.recent.MoveToFront(e.element)
	e.used = time.Now()
}

func (m *Map[K, V]) oldest() *entry[K, V] { return m.recent.Back().Value.(*entry[K, V]) }

func (m *Map[K, V]) drop(e *entry[K, V]) {
	m.recent.Remove(e.element)
	delete(m.entries, e.key)
	m.held -= e.size
}
