package source

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"weak"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/source/web"
)

// An index is a Helm repository's index.yaml, downloaded once a run. It can be
// tens of megabytes, so once the cache has it, it is left to the collector
// whenever no chart is being looked up.
type index struct {
	charts memo.Map[string, listing]

	mu       sync.Mutex
	text     weak.Pointer[indexText]
	held     *indexText // if the cache cannot keep it
	read     bool
	borrowed bool // it took the machine's login
	err      error
}

// A listing is the versions of one chart, in the order of the file.
type listing struct {
	entries  []indexEntry
	borrowed bool
}

func (h helmRepository) sharedIndex() *index {
	return h.fetcher.indexes.Get(h.ask("index", fmt.Sprint(h.limits)), func() *index { return new(index) })
}

func (h helmRepository) listing(name string) (listing, error) {
	return h.sharedIndex().charts.Do(name, func() (listing, error) {
		text, borrowed, err := h.index()
		if err != nil {
			return listing{}, err
		}
		entries, err := text.entries(name)
		if err != nil {
			return listing{}, h.notAnIndex(err)
		}
		// Flux drops an entry that Helm would not package.
		var invalid error
		entries = slices.DeleteFunc(entries, func(entry indexEntry) bool {
			if entry.invalid != nil {
				invalid = entry.invalid
			}
			return entry.invalid != nil
		})
		switch {
		case len(entries) > 0:
			return listing{entries, borrowed}, nil
		case invalid != nil:
			return listing{}, mistake("chart", "the index of %s has no valid entry for chart %s: %w", h, name, invalid)
		}
		return listing{}, mistake("chart", "%s has no chart %s", h, name).withHint(nearest("chart", name, text.names))
	})
}

func (h helmRepository) notAnIndex(cause error) error {
	return mistake("url", "%s does not serve a Helm index that Flux can read: %w", h, cause)
}

// index returns the index as the server has it now.
func (h helmRepository) index() (text *indexText, borrowed bool, err error) {
	x := h.sharedIndex()
	x.mu.Lock()
	defer x.mu.Unlock()
	text = x.text.Value()
	if text == nil && x.err == nil {
		text, x.err = x.load(h)
	}
	return text, x.borrowed, x.err
}

// load reads the index. The cache holds the last one seen, followed by a line with its ETag.
func (x *index) load(h helmRepository) (*indexText, error) {
	key := h.ask("index").key
	stored, found := h.fetcher.options.Cache.Get(cache.Downloads, key)
	end := bytes.LastIndexByte(stored, '\n')
	data, etag := stored[:max(end, 0)], string(stored[end+1:])
	tooLarge := tooLargeForFlux("url", "the index of "+h.String(), h.limits.Index, "helm-index-max-size")
	if !found || !x.read {
		response, borrowed, err := h.get(h.url.JoinPath("index.yaml"), http.Header{"If-None-Match": {etag}})
		x.borrowed = borrowed
		switch {
		case err == nil:
			data = response.Body
			found = h.fetcher.keep(key, append(data, "\n"+response.Header.Get("ETag")...))
		case isTooLarge(err) && h.limits.Index <= h.fetcher.options.Limits.ArchiveSize:
			return nil, tooLarge
		case !found || web.Status(err) != http.StatusNotModified:
			return nil, err
		}
	}
	if int64(len(data)) > h.limits.Index {
		return nil, tooLarge
	}
	text, err := readIndex(data)
	if err != nil {
		return nil, h.notAnIndex(err)
	}
	x.text, x.read = weak.Make(text), true
	if !found {
		x.held = text
	}
	return text, nil
}
