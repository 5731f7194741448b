package source

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/testserver"
)

func TestOfflineUsesTheCacheAlone(t *testing.T) {
	t.Parallel()
	forEveryKind(t, allKinds, nil, func(e *everyKind, kind string) {
		e.Offline = true
		missing := e.fetches[kind](e.run())
		missing.unreachable("all.test", "without --offline")
		if !errors.Is(missing.err, ErrOffline) || e.Connections() > 0 {
			e.t.Errorf("got %v after %d connections", missing.err, e.Connections())
		}
		e.Offline = false
		e.succeeds(kind)
		for _, e.Offline = range []bool{false, true} {
			equal(e.t, nil, e.requestsOf(func() { e.succeeds(kind) }))
		}
	})
}

func TestCacheRepairsItself(t *testing.T) {
	t.Parallel()
	forEveryKind(t, allKinds, nil, func(e *everyKind, kind string) {
		e.succeeds(kind)
		for _, shelf := range []cache.Shelf{cache.Downloads, cache.Revisions, "*"} {
			for _, name := range must(filepath.Glob(filepath.Join(e.cacheDir, string(shelf), "*"))) {
				if err := os.Truncate(name, 20); err != nil {
					e.t.Fatal(err)
				}
			}
			e.succeeds(kind)
			equal(e.t, nil, e.requestsOf(func() { e.succeeds(kind) }))
		}
	})
}

func TestCacheThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	forEveryKind(t, allKinds, nil, func(e *everyKind, kind string) {
		want := e.requestsOf(func() { e.succeeds(kind) })
		e.Cache = cache.Open(filepath.Join(os.DevNull, "cache")) // Permissions would not stop root.
		equal(e.t, want, e.requestsOf(func() { e.succeeds(kind) }))
	})
}

func TestRunsShareACacheThatIsBeingCleared(t *testing.T) {
	t.Parallel()
	e := serveEveryKind(t, nil)
	var group sync.WaitGroup
	for range 3 {
		r := e.run()
		for _, fetch := range e.fetches {
			group.Go(func() {
				if o := fetch(r); len(o.files) != 1 || o.err != nil {
					t.Errorf("got %v, %v", o.files, o.err)
				}
				_, _ = e.Cache.Prune(0)
			})
		}
	}
	group.Wait()
}

func TestATagIsAskedAboutOnceAnInterval(t *testing.T) {
	t.Parallel()
	w, registry := newRegistry(t)
	const hourly, always = appOCI + "interval: 1h", appOCI + "interval: 1ns"
	pinned := always + ", ref: {digest: '" +
		registry.Push("org/app", "latest", testserver.FluxImage(files{"a": "old"})) + "'}"
	first := w.run()
	first.oci(always).has(files{"a": "old"})
	first.oci(pinned).has(files{"a": "old"})
	equal(t, []string{"registry.test/v2/org/app/manifests/latest"}, w.requestsOf(func() { w.run().oci(always) }))

	registry.Push("org/app", "latest", testserver.FluxImage(files{"a": "new"}))
	equal(t, nil, w.requestsOf(func() {
		first.oci(always).has(files{"a": "old"}) // Both sides of a diff see the same.
		w.run().oci(hourly).has(files{"a": "old"})
		w.run().oci(pinned).has(files{"a": "old"})
		w.Offline = true
		w.run().oci(always).has(files{"a": "old"})
	}))
	w.Offline = false
	w.run().oci(always).has(files{"a": "new"})
}

func TestHostsThatAreNotAllowed(t *testing.T) {
	t.Parallel()
	e := serveEveryKind(t, nil)
	e.Options.AllowHost = func(string) bool { return false }
	r := e.run()
	for _, fetch := range e.fetches {
		fetch(r).unreachable("all.test:81", "may not contact")
	}
	equal(t, 0, e.Connections())
	equal(t, []string{"all.test:81"}, r.Hosts())
}
