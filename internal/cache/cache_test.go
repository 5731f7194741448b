package cache

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func has(c *Cache, shelf Shelf, name string) bool {
	_, found := c.Get(shelf, KeyOf(name))
	return found
}

func TestEntriesAreKeptByShelfAndKey(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "cache")
	Open(dir).Put(Downloads, KeyOf("a"), []byte("data"))
	Open(dir).Put(Downloads, KeyOf("empty"), nil)
	c := Open(dir)
	if data, _ := c.Get(Downloads, KeyOf("a")); string(data) != "data" || !has(c, Downloads, "empty") {
		t.Errorf("got %q", data)
	}
	if has(c, Renders, "a") || has(c, Downloads, "b") {
		t.Error("found what was never put")
	}
}

func TestKeysKeepPartsApart(t *testing.T) {
	seen := map[Key]bool{}
	for i, key := range []Key{
		KeyOf(), KeyOf(""), KeyOf("", ""), KeyOf("ab"), KeyOf("a", "b"), KeyOf("b", "a"), KeyOf("a").With("b"),
		KeyOf("\x01a"),
	} {
		if seen[key] {
			t.Errorf("key %d is not new", i)
		}
		seen[key] = true
	}
}

func TestValuesBelongToABuild(t *testing.T) {
	c, key := Open(t.TempDir()), KeyOf("a")
	Store(c, Renders, key, []string{"value"})
	if got, found := Load[[]string](c, Renders, key); !found || !slices.Equal(got, []string{"value"}) {
		t.Errorf("got %q, %t", got, found)
	}
	if _, found := Load[int](c, Renders, key); found {
		t.Error("found it as another type")
	}
	defer func(original func() string) { buildID = original }(buildID)
	buildID = func() string { return "another" }
	if _, found := Load[[]string](c, Renders, key); found {
		t.Error("another build found it")
	}
}

func TestDamageIsAMiss(t *testing.T) {
	c := Open(t.TempDir())
	c.Put(Renders, KeyOf("a"), []byte("data"))
	c.Put(Renders, KeyOf("b"), []byte("other"))
	name := c.path(Renders, KeyOf("a"))
	sound, err := os.ReadFile(name)
	check(t, err)
	other, err := os.ReadFile(c.path(Renders, KeyOf("b")))
	check(t, err)
	damaged := [][]byte{other, append(slices.Clone(sound), 0)}
	for i := range sound {
		flipped := slices.Clone(sound)
		flipped[i] ^= 1
		damaged = append(damaged, flipped, sound[:i])
	}
	for _, data := range damaged {
		check(t, os.WriteFile(name, data, 0o600))
		if has(c, Renders, "a") {
			t.Fatalf("%x is accepted", data)
		}
	}
	c.Put(Renders, KeyOf("a"), []byte("data"))
	if !has(c, Renders, "a") {
		t.Error("it is not repaired")
	}
}

func TestEntriesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	Open(dir).Put(Renders, KeyOf("a"), []byte("plain text"))
	check(t, filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
		data, _ := os.ReadFile(name)
		if err == nil && (info.Mode()&0o077 != 0 && runtime.GOOS != "windows" ||
			bytes.Contains(data, []byte("plain text"))) {
			t.Errorf("%s has mode %v and holds %q", name, info.Mode(), data)
		}
		return err
	}))
}

func TestWithoutAUsableDirectory(t *testing.T) {
	for _, c := range []*Cache{nil, Open(filepath.Join(os.DevNull, "cache"))} {
		c.Put(Renders, KeyOf("a"), []byte("data"))
		Store(c, Renders, KeyOf("a"), 1)
		c.Trim()
		if _, found := Load[int](c, Renders, KeyOf("a")); found || has(c, Renders, "a") {
			t.Error("found an entry")
		}
	}
}

func TestReadersSeeWholeEntries(t *testing.T) {
	dir, key := t.TempDir(), KeyOf("a")
	var group sync.WaitGroup
	for writer := range byte(4) {
		group.Go(func() {
			for c, n := Open(dir), 0; n < 20; n++ {
				c.Put(Renders, key, bytes.Repeat([]byte{writer}, 1<<16))
				if data, found := c.Get(Renders, key); found && bytes.Count(data, data[:1]) != 1<<16 {
					t.Error("read a mixture")
				}
			}
		})
	}
	group.Wait()
	if c := Open(dir); !has(c, Renders, "a") || len(c.entries()) != 1 {
		t.Errorf("%d files are left", len(c.entries()))
	}
}

func TestPruneTakesTheLeastRecentlyUsed(t *testing.T) {
	dir := t.TempDir()
	c := Open(dir)
	age := func(name string, days int) {
		check(t, os.Chtimes(name, time.Time{}, time.Now().AddDate(0, 0, -days)))
	}
	for i, name := range []string{"recent", "old", "old but read"} {
		c.Put(Downloads, KeyOf(name), make([]byte, 1000))
		age(c.path(Downloads, KeyOf(name)), 1+i)
	}
	has(c, Downloads, "old but read")
	abandoned := filepath.Join(dir, "downloads", partialPrefix+"1")
	users := filepath.Join(dir, "downloads", "holiday.jpg")
	for _, name := range []string{abandoned, users} {
		check(t, os.WriteFile(name, nil, 0o600))
		age(name, 1)
	}
	freed, err := c.Prune(2500)
	check(t, err)
	if usage := c.Usage()[0]; usage.Entries != 2 || usage.Bytes != 2*freed || has(c, Downloads, "old") {
		t.Errorf("freed %d, and left %+v", freed, usage)
	}
	_, err = c.Prune(0)
	check(t, err)
	if left, _ := filepath.Glob(filepath.Join(dir, "*", "*")); !slices.Equal(left, []string{users}) {
		t.Errorf("clearing left %q", left)
	}
}

func TestTrimBoundsTheSize(t *testing.T) {
	c := Open(t.TempDir())
	c.Put(Downloads, KeyOf("huge"), nil)
	huge := c.path(Downloads, KeyOf("huge"))
	if runtime.GOOS == "windows" {
		t.Skip("the file would not be sparse")
	}
	check(t, os.Truncate(huge, DefaultSize))
	check(t, os.Chtimes(huge, time.Time{}, time.Now().Add(-time.Minute)))
	c.Put(Renders, KeyOf("a"), []byte("data"))
	c.Trim()
	if len(c.entries()) != 1 || !has(c, Renders, "a") {
		t.Errorf("left %+v", c.Usage())
	}
}
