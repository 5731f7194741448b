package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/source/web"
)

// An indexEntry is one version of a chart.
type indexEntry struct {
	Version string
	Created string
	Digest  string
	URLs    []string
}

// An index is a Helm repository's index.yaml, downloaded once a run. It can be
// tens of megabytes, so once the cache has it, it is left to the collector
// whenever no chart is being looked up.
type index struct {
	charts memo.Map[string, []indexEntry]

	mu   sync.Mutex
	text weak.Pointer[indexText]
	held *indexText // if the cache cannot keep it
	read bool
	err  error
}

// entries returns the versions of a chart, oldest first.
func (h helmRepository) entries(name string) ([]indexEntry, error) {
	q := h.ask("index")
	x := h.fetcher.indexes.Get(q, func() *index { return new(index) })
	return x.charts.Do(name, func() ([]indexEntry, error) {
		text, err := x.load(h, q.key)
		if err != nil {
			return nil, err
		}
		entries, names, err := text.entries(name)
		if err != nil {
			return nil, mistake("url", "%s does not serve a Helm index: %w", h, err)
		}
		// Flux drops an entry whose version Helm would not package.
		entries = slices.DeleteFunc(entries, func(entry indexEntry) bool {
			_, err := semver.NewVersion(entry.Version)
			return err != nil
		})
		if len(entries) == 0 {
			return nil, mistake("chart", "%s has no chart %s", h, name).withHint(nearest("chart", name, names))
		}
		slices.Reverse(entries) // Among equals, the first in the file is taken.
		slices.SortStableFunc(entries, func(a, b indexEntry) int { return a.created().Compare(b.created()) })
		return entries, nil
	})
}

func (e indexEntry) created() time.Time {
	created, _ := time.Parse(time.RFC3339, e.Created)
	return created
}

// load returns the index as the server has it now. The cache holds the last one
// seen, followed by a line with its ETag.
func (x *index) load(h helmRepository, key cache.Key) (*indexText, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if text := x.text.Value(); text != nil || x.err != nil {
		return text, x.err
	}
	stored, found := h.fetcher.options.Cache.Get(cache.Downloads, key)
	end := bytes.LastIndexByte(stored, '\n')
	data, etag := stored[:max(end, 0)], string(stored[end+1:])
	if !found || !x.read {
		response, err := h.get(h.url.JoinPath("index.yaml"), http.Header{"If-None-Match": {etag}})
		switch {
		case err == nil:
			data = response.Body
			found = h.fetcher.keep(key, append(data, "\n"+response.Header.Get("ETag")...))
		case !found || web.Status(err) != http.StatusNotModified:
			x.err = err
			return nil, err
		}
	}
	text := cutIndex(data)
	x.text, x.read = weak.Make(text), true
	if !found {
		x.held = text
	}
	return text, nil
}

// indexText is an index cut into charts, so that only those in use are parsed.
type indexText struct {
	sections map[string][]byte // nil if it could not be cut
	decode   func([]byte, any) error
	whole    func() (map[string][]indexEntry, error)
}

func cutIndex(data []byte) *indexText {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	text := &indexText{decode: yaml.Unmarshal, whole: sync.OnceValues(func() (map[string][]indexEntry, error) {
		var whole struct {
			APIVersion string `yaml:"apiVersion"`
			Entries    map[string][]indexEntry
		}
		if yaml.Unmarshal(data, &whole) != nil || whole.APIVersion == "" {
			return nil, errors.New("index.yaml is not YAML with an apiVersion and entries")
		}
		return whole.Entries, nil
	})}
	body := data
	for bytes.HasPrefix(body, []byte("#")) {
		_, body, _ = bytes.Cut(body, []byte("\n"))
	}
	var document struct {
		APIVersion string
		Entries    map[string]json.RawMessage
	}
	if json.Unmarshal(body, &document) != nil || document.APIVersion == "" {
		text.sections = cutYAML(body)
		return text
	}
	text.sections, text.decode = map[string][]byte{}, json.Unmarshal
	for name, section := range document.Entries {
		text.sections[name] = section
	}
	return text
}

// cutYAML finds each chart's list in an index in block style, by indentation
// alone. It returns nil on meeting anything that Helm would not have written.
func cutYAML(data []byte) map[string][]byte {
	sections := map[string][]byte{}
	var name string
	var start, offset, indent int
	var inEntries, versioned bool
	for line := range bytes.Lines(data) {
		lineStart := offset
		offset += len(line)
		if indent > 0 && len(line) > indent && line[0] == ' ' && line[indent] == ' ' {
			continue // Nearly every line: it is inside an entry.
		}
		content := bytes.TrimLeft(line, " ")
		depth := len(line) - len(content)
		content = bytes.TrimRight(content, " \r\n")
		if len(content) == 0 || content[0] == '#' || depth > 0 && (!inEntries || content[0] == '-') {
			continue
		}
		if name != "" {
			sections[name], name = data[start:lineStart], ""
		}
		if depth == 0 {
			inEntries = string(content) == "entries:"
			versioned = versioned || bytes.HasPrefix(content, []byte("apiVersion:"))
			continue
		}
		key, isKey := bytes.CutSuffix(bytes.TrimSuffix(content, []byte(" []")), []byte(":"))
		name = strings.Trim(string(key), `"'`)
		if !isKey || indent != 0 && depth != indent {
			return nil
		}
		indent, start = depth, offset
	}
	if name != "" {
		sections[name] = data[start:]
	}
	if !versioned || len(sections) == 0 {
		return nil
	}
	return sections
}

// entries returns the versions of one chart, and the names of all.
func (t *indexText) entries(name string) (entries []indexEntry, names []string, err error) {
	if t.sections != nil {
		section, found := t.sections[name]
		// A section does not parse alone if it uses another's anchor.
		if !found || t.decode(section, &entries) == nil {
			return entries, slices.Collect(maps.Keys(t.sections)), nil
		}
	}
	whole, err := t.whole()
	if err != nil {
		return nil, nil, fmt.Errorf("looking for %s: %w", name, err)
	}
	return slices.Clone(whole[name]), slices.Collect(maps.Keys(whole)), nil
}
