package helm

import (
	"container/list"
	"sync"
)

// A memo computes each key's value once at a time, and keeps the most recently
// used values that fit its budget.
type memo[K comparable, V any] struct {
	budget int // bytes

	mu      sync.Mutex
	entries map[K]*memoEntry[K, V]
	recent  list.List // of finished entries, newest first
	held    int
}

type memoEntry[K comparable, V any] struct {
	key     K
	done    chan struct{}
	value   V
	size    int
	element *list.Element // nil until the value is computed
}

// get returns the value for key. compute also says how many bytes the value
// holds. Errors are not kept: they can depend on who asks.
func (m *memo[K, V]) get(key K, compute func() (V, int, error)) (value V, err error) {
	entry, mine := m.claim(key)
	for !mine {
		if <-entry.done; entry.element != nil {
			return entry.value, nil
		}
		entry, mine = m.claim(key)
	}
	computed := false
	defer func() { m.finish(entry, computed) }()
	entry.value, entry.size, err = compute()
	computed = err == nil
	return entry.value, err
}

func (m *memo[K, V]) claim(key K) (entry *memoEntry[K, V], mine bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if entry = m.entries[key]; entry != nil {
		if entry.element != nil {
			m.recent.MoveToFront(entry.element)
		}
		return entry, false
	}
	if m.entries == nil {
		m.entries = map[K]*memoEntry[K, V]{}
	}
	entry = &memoEntry[K, V]{key: key, done: make(chan struct{})}
	m.entries[key] = entry
	return entry, true
}

func (m *memo[K, V]) finish(entry *memoEntry[K, V], computed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer close(entry.done)
	if !computed {
		delete(m.entries, entry.key)
		return
	}
	entry.element = m.recent.PushFront(entry)
	for m.held += entry.size; m.held > m.budget && m.recent.Len() > 1; {
		oldest, _ := m.recent.Remove(m.recent.Back()).(*memoEntry[K, V])
		delete(m.entries, oldest.key)
		m.held -= oldest.size
	}
}
