// Package cache keeps downloads, renders and verdicts between runs.
//
// The cache is disposable. An entry that is missing or damaged is a miss, and
// one that cannot be written is dropped, so no method here fails a run. A nil
// *Cache keeps nothing.
//
// Each entry is sealed with its own key, which is a hash of what it was made
// from. That verifies it on reading, and keeps a render unreadable to anyone
// who holds the cache but not the repository.
package cache

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
)

// A Shelf is a class of entries, kept in a directory of its own.
type Shelf string

// The shelves.
const (
	Downloads Shelf = "downloads" // content, by digest
	Revisions Shelf = "revisions" // what a tag, branch or range last stood for
	Renders   Shelf = "renders"   // what units rendered to, and what they read
	Verdicts  Shelf = "verdicts"  // what validation and the rules said
)

var shelves = []Shelf{Downloads, Revisions, Renders, Verdicts}

// A Cache is a directory of entries. Any number of runs may share it.
type Cache struct {
	dir     string
	written atomic.Int64
}

// Open returns the cache in dir, which is made when first written to.
func Open(dir string) *Cache { return &Cache{dir: dir} }

// Get returns the entry for key.
func (c *Cache) Get(shelf Shelf, key Key) ([]byte, bool) {
	if c == nil {
		return nil, false
	}
	name := c.path(shelf, key)
	// Without O_NONBLOCK, Go makes four more system calls for each of a run's thousands of entries.
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, false
	}
	sealed := make([]byte, info.Size())
	if _, err := io.ReadFull(file, sealed); err != nil {
		return nil, false
	}
	data, err := seal(key).Open(sealed[:0], nil, sealed, nil)
	if err != nil {
		return nil, false
	}
	// Pruning goes by modification time, which need not be exact.
	if time.Since(info.ModTime()) > time.Hour {
		_ = os.Chtimes(name, time.Time{}, time.Now())
	}
	return data, true
}

// Put stores an entry, if it can.
func (c *Cache) Put(shelf Shelf, key Key, data []byte) {
	if c == nil {
		return
	}
	name := c.path(shelf, key)
	file, err := os.CreateTemp(filepath.Dir(name), partialPrefix)
	if err != nil && os.MkdirAll(filepath.Dir(name), 0o700) == nil {
		file, err = os.CreateTemp(filepath.Dir(name), partialPrefix)
	}
	if err != nil {
		return
	}
	_, err = file.Write(seal(key).Seal(nil, nil, data, nil))
	if closeErr := file.Close(); err != nil || closeErr != nil || os.Rename(file.Name(), name) != nil {
		_ = os.Remove(file.Name())
		return
	}
	c.written.Add(int64(len(data)))
}

// Load returns the value that [Store] kept for key under this build.
func Load[T any](c *Cache, shelf Shelf, key Key) (value T, found bool) {
	value, _, found = LoadAttached[T](c, shelf, key)
	return value, found
}

// LoadAttached is [Load] for what [StoreAttached] kept.
func LoadAttached[T any](c *Cache, shelf Shelf, key Key) (value T, attached []byte, found bool) {
	if c == nil {
		return value, nil, false
	}
	data, found := c.Get(shelf, forThisBuild(key))
	if !found {
		return value, nil, false
	}
	attached, err := decodeFirst(data, &value)
	return value, attached, err == nil
}

// StoreAttached is like [Store], and also keeps the bytes that attach appends. Those are not
// copied again when they are read, which matters for the tens of megabytes that charts render.
func StoreAttached[T any](c *Cache, shelf Shelf, key Key, value T, attach func([]byte) []byte) {
	if c != nil {
		c.Put(shelf, forThisBuild(key), attach(Encode(value)))
	}
}

// Store keeps a value that this build of the program computed.
func Store[T any](c *Cache, shelf Shelf, key Key, value T) {
	if c != nil {
		c.Put(shelf, forThisBuild(key), Encode(value))
	}
}

const partialPrefix = "partial-"

func (c *Cache) path(shelf Shelf, key Key) string {
	name := sha256.Sum256(key[:])
	return filepath.Join(c.dir, string(shelf), hex.EncodeToString(name[:20]))
}

func seal(key Key) cipher.AEAD {
	block, _ := aes.NewCipher(key[:]) // Only the key's length could be wrong.
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
