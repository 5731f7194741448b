package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/object"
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

func (i *inquiry) askAll(questions []question) {
	for _, q := range questions {
		i.ask(q.Topic, q.Subject)
	}
}

// questions returns what has been asked so far. A build that was cancelled, or has passed a
// limit, cannot be stopped at once, and may go on asking.
func (i *inquiry) questions() []question {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return slices.Clip(i.asked)
}

// A renderMemo reuses a render whose questions still have the same answers.
//
// A render is stored under its inputs and the answers that it got. Beside it,
// under the inputs alone, are the lists of questions that such renders have
// asked. Looking one up means answering each list afresh, so a result can be
// missed but never be stale.
type renderMemo struct {
	cache     *cache.Cache
	questions memo.Map[cache.Key, *questionLists]
	results   memo.Map[cache.Key, *Rendering]
}

// questionLists are what renders with one set of inputs have asked, the latest first.
type questionLists struct {
	mutex    sync.Mutex // held while rendering, so that equal units render once
	inMemory [][]question
	onDisk   [][]question
}

// So many lists are kept for one set of inputs: enough for the branches and clusters
// that share them.
const (
	listsOnDisk   = 8
	listsInMemory = 64
)

func (m *renderMemo) forgetUnusedSince(moment time.Time) {
	m.questions.ForgetUnusedSince(moment)
	m.results.ForgetUnusedSince(moment)
}

// A task is a render that may not need doing.
type task struct {
	inputs cache.Key
	answer func(question) string
	render func(*inquiry) (*Rendering, error) // an error is not remembered
	// private reports, once the questions are answered, whether the result holds
	// something that must not reach the disk.
	private func() bool
}

// do returns the result of a task, and renders only if no equal task has been done.
func (r *Run) do(m *renderMemo, t task) (*Rendering, error) {
	lists := m.questions.Get(t.inputs, func() *questionLists {
		stored, _ := cache.Load[[][]question](m.cache, cache.Renders, t.inputs)
		return &questionLists{inMemory: stored, onDisk: stored}
	})
	lists.mutex.Lock()
	defer lists.mutex.Unlock()
	if known := r.recallAny(m, t, lists); known != nil {
		return known, nil
	}

	r.noteRender()
	var reads inquiry
	made, err := t.render(&reads)
	if err != nil {
		return nil, err
	}
	made.noteAPIs()
	made.asked = reads.questions()
	made.key = t.key(made.asked)
	if err := r.Err(); err != nil { // Its failure, or an answer, may come from the cancellation.
		return nil, err
	}
	lists.inMemory, _ = withList(lists.inMemory, made.asked, listsInMemory)
	if made.transient {
		return r.transient.Get(made.key, func() *Rendering { return made }), nil
	}
	if m.cache != nil && !t.private() {
		storeRendering(m.cache, made)
		if longer, added := withList(lists.onDisk, made.asked, listsOnDisk); added {
			lists.onDisk = longer
			cache.Store(m.cache, cache.Renders, t.inputs, longer)
		}
	}
	return m.results.Get(made.key, func() *Rendering { return made }), nil
}

// done returns the result of a task if an equal one has been done in this process, or nil.
func (r *Run) done(m *renderMemo, t task) *Rendering {
	lists, found := m.questions.Find(t.inputs)
	if !found {
		return nil
	}
	lists.mutex.Lock()
	defer lists.mutex.Unlock()
	return r.recallAny(m, t, lists)
}

func (r *Run) recallAny(m *renderMemo, t task, lists *questionLists) *Rendering {
	for _, list := range lists.inMemory {
		if known := r.recall(m, t.key(list), list); known != nil {
			return known
		}
	}
	return nil
}

// recall returns the render that is kept under a key, or nil.
func (r *Run) recall(m *renderMemo, key cache.Key, asked []question) *Rendering {
	if known, found := m.results.Find(key); found {
		return known
	}
	if known, found := r.transient.Find(key); found {
		return known
	}
	stored, attached, found := cache.LoadAttached[*Rendering](m.cache, cache.Renders, key)
	objects, err := object.ReadStored(attached)
	if !found || err != nil {
		return nil
	}
	stored.Objects, stored.key, stored.asked = objects, key, asked
	return m.results.Get(key, func() *Rendering { return stored })
}

func storeRendering(onDisk *cache.Cache, r *Rendering) {
	withoutObjects := &Rendering{APIs: r.APIs, Build: r.Build, Release: r.Release, Set: r.Set}
	cache.StoreAttached(onDisk, cache.Renders, r.key, withoutObjects, func(data []byte) []byte {
		return object.AppendStored(data, r.Objects...)
	})
}

func (t task) key(list []question) cache.Key {
	parts := make([]string, 0, 3*len(list))
	for _, q := range list {
		parts = append(parts, string(rune(q.Topic)), q.Subject, t.answer(q))
	}
	return t.inputs.With(parts...)
}

func withList(lists [][]question, list []question, most int) (_ [][]question, added bool) {
	if slices.ContainsFunc(lists, func(known []question) bool { return slices.Equal(known, list) }) {
		return lists, false
	}
	return append([][]question{list}, lists[:min(len(lists), most-1)]...), true
}
