package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// DefaultSize is the size to which a run trims the cache.
const DefaultSize = 2 << 30

// Usage is how much a shelf holds.
type Usage struct {
	Shelf   Shelf `json:"name"`
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

// entryName matches only what Put writes, so that pruning a directory that was
// given by mistake deletes nothing of the user's.
var entryName = regexp.MustCompile(`^([0-9a-f]{40}|` + partialPrefix + `\d+)$`)

type entry struct {
	shelf Shelf
	fs.FileInfo
}

func (c *Cache) entries() []entry {
	var all []entry
	for _, shelf := range shelves {
		files, _ := os.ReadDir(filepath.Join(c.dir, string(shelf)))
		for _, file := range files {
			if info, err := file.Info(); err == nil && entryName.MatchString(file.Name()) {
				all = append(all, entry{shelf, info})
			}
		}
	}
	return all
}

// Usage reports on every shelf.
func (c *Cache) Usage() []Usage {
	usage := make([]Usage, len(shelves))
	for i, shelf := range shelves {
		usage[i].Shelf = shelf
	}
	for _, e := range c.entries() {
		shelf := &usage[slices.Index(shelves, e.shelf)]
		shelf.Entries++
		shelf.Bytes += e.Size()
	}
	return usage
}

// Prune removes the least recently used entries until at most size bytes are
// left, and what killed runs left half written. It returns the bytes freed.
func (c *Cache) Prune(size int64) (freed int64, err error) {
	entries := c.entries()
	slices.SortFunc(entries, func(a, b entry) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, e := range entries {
		abandoned := strings.HasPrefix(e.Name(), partialPrefix) && time.Since(e.ModTime()) > time.Hour
		total += e.Size()
		if total <= size && size > 0 && !abandoned {
			continue
		}
		switch failure := os.Remove(filepath.Join(c.dir, string(e.shelf), e.Name())); {
		case failure == nil:
			freed += e.Size()
		case !errors.Is(failure, fs.ErrNotExist):
			err = failure
		}
	}
	return freed, err
}

// Trim keeps the cache within [DefaultSize] at the end of a run. Listing a
// large cache takes longer than a warm run, so a run that added little leaves
// it to a later one, for up to an hour.
func (c *Cache) Trim() {
	if c == nil || c.written.Load() == 0 {
		return
	}
	stamp := filepath.Join(c.dir, "trimmed")
	info, err := os.Stat(stamp)
	if err == nil && time.Since(info.ModTime()) < time.Hour && c.written.Load() < DefaultSize/100 {
		return
	}
	_ = os.WriteFile(stamp, nil, 0o600)
	_, _ = c.Prune(DefaultSize)
}
