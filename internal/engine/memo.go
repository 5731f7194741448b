package engine

import (
	"slices"
	"sync"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/once"
)

// A question is one thing that a render read: a file, a variable, whether an
// API is served. Its fields are exported for the cache.
type question struct {
	Topic   topic
	Subject string
}

type topic uint8

const (
	aboutFile topic = iota
	aboutListing
	aboutKind
	aboutVariable
	aboutRemoteBase
	aboutRemoteFile
	aboutDependency
	aboutAPI
	aboutAllAPIs
	aboutObjects
	aboutCRD
	aboutScope
)

// An inquiry records the questions of one render.
type inquiry struct {
	mutex sync.Mutex
	asked []question
	seen  map[question]bool
}

func (i *inquiry) ask(topic topic, subject string) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if q := (question{topic, subject}); !i.seen[q] {
		if i.seen == nil {
			i.seen = map[question]bool{}
		}
		i.seen[q] = true
		i.asked = append(i.asked, q)
	}
}

// A memo reuses a render whose questions still have the same answers.
//
// A render is stored under its inputs and the answers that it got. Beside it,
// under the inputs alone, are the lists of questions that such renders have
// asked. Looking one up means answering each list afresh, so a result can be
// missed but never be stale.
type memo struct {
	cache   *cache.Cache
	entries once.Map[cache.Key, *memoEntry]
}

type memoEntry struct {
	mutex   sync.Mutex // held while rendering, so that equal units render once
	lists   [][]question
	stored  [][]question // those of lists that are in the cache
	results map[cache.Key]*Rendering
}

// listsKept is how many lists are stored for one set of inputs: enough for the
// branches and clusters that share a cache.
const listsKept = 8

// A task is a render that may not need doing.
type task struct {
	inputs cache.Key
	answer func(question) string
	render func(*inquiry) (*Rendering, error) // an error is not remembered
	// private reports, once the questions are answered, whether the result holds
	// something that must not reach the disk.
	private func() bool
}

func (m *memo) do(t task) (*Rendering, error) {
	entry := m.entries.Get(t.inputs, func() *memoEntry {
		lists, _ := cache.Load[[][]question](m.cache, cache.Renders, t.inputs)
		return &memoEntry{lists: lists, stored: lists, results: map[cache.Key]*Rendering{}}
	})
	entry.mutex.Lock()
	defer entry.mutex.Unlock()

	for _, list := range entry.lists {
		key := t.key(list)
		if result := entry.results[key]; result != nil {
			return result, nil
		}
		if result, found := cache.Load[*Rendering](m.cache, cache.Renders, key); found {
			result.key, result.asked, entry.results[key] = key, list, result
			return result, nil
		}
	}

	var reads inquiry
	result, err := t.render(&reads)
	if err != nil {
		return nil, err
	}
	result.noteAPIs()
	result.key, result.asked = t.key(reads.asked), reads.asked
	entry.results[result.key] = result
	entry.lists, _ = withList(entry.lists, reads.asked)
	if m.cache != nil && !result.fleeting && !t.private() {
		cache.Store(m.cache, cache.Renders, result.key, result)
		if lists, added := withList(entry.stored, reads.asked); added {
			entry.stored = lists[:min(len(lists), listsKept)]
			cache.Store(m.cache, cache.Renders, t.inputs, entry.stored)
		}
	}
	return result, nil
}

func (t task) key(list []question) cache.Key {
	parts := make([]string, 0, 3*len(list))
	for _, q := range list {
		parts = append(parts, string(rune(q.Topic)), q.Subject, t.answer(q))
	}
	return t.inputs.With(parts...)
}

func withList(lists [][]question, list []question) (_ [][]question, added bool) {
	if slices.ContainsFunc(lists, func(known []question) bool { return slices.Equal(known, list) }) {
		return lists, false
	}
	return append([][]question{list}, lists...), true
}
