package source

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/preflux/preflux/internal/cache"
)

const (
	// forever is the interval of what cannot change: a digest or a commit.
	forever time.Duration = math.MaxInt64

	// defaultInterval stands in for that of a source without one, such as a URL
	// in a kustomization file.
	defaultInterval = 10 * time.Minute

	// format changes with the meaning of any entry. Downloads outlive the build
	// that made them, so that --offline still works after an upgrade.
	format = "source 3"
)

// A question is something to ask a server. Within a run, it is asked once for
// each set of credentials, so that a wrong Secret fails only its own source.
// The cache's key leaves them out.
type question struct {
	key cache.Key
	by  identity
}

// ask returns the question of what the parts name at this access's URL.
func (a *access) ask(parts ...string) question {
	return question{cache.KeyOf(format, a.url.String()).With(parts...), a.identity}
}

// askAbout is ask for what [resolve] remembers. What was read with a login is no
// answer for a source that has none, or a secretRef could be dropped unnoticed.
func (a *access) askAbout(parts ...string) question {
	return a.ask(append(parts, strconv.FormatBool(a.isAnonymous()))...)
}

// resolve answers q from the cache if the answer there is younger than
// interval, and otherwise by calling lookUp. What names it for an error.
func resolve[T any](a *access, q question, what string, interval time.Duration, lookUp func() (T, error)) (T, error) {
	type entry struct {
		Time   time.Time
		Answer T
	}
	options := &a.fetcher.options
	answer, err := a.fetcher.resolutions.Do(q, func() (any, error) {
		var kept entry
		if data, _ := options.Cache.Get(cache.Revisions, q.key); len(data) > 0 && cache.Decode(data, &kept) == nil {
			age := time.Since(kept.Time)
			if options.Offline || interval == forever || 0 <= age && age < cmp.Or(interval, defaultInterval) {
				return kept.Answer, nil
			}
		}
		if options.Offline {
			return nil, a.offline(what)
		}
		asked := time.Now()
		answer, err := lookUp()
		if err != nil {
			return nil, a.explain(err)
		}
		options.Cache.Put(cache.Revisions, q.key, cache.Encode(entry{asked, answer}))
		return answer, nil
	})
	typed, _ := answer.(T)
	return typed, err
}

// download returns content that cannot change, calling get if the cache lacks
// it. It stays in memory only if the cache cannot keep it.
func (a *access) download(q question, what string, get func() ([]byte, error)) ([]byte, error) {
	options := &a.fetcher.options
	if data, found := options.Cache.Get(cache.Downloads, q.key); found {
		return data, nil
	}
	if options.Offline {
		return nil, a.offline(what)
	}
	var data []byte
	held, err := a.fetcher.downloads.Do(q, func() (_ []byte, err error) {
		if data, err = get(); err != nil {
			return nil, a.explain(err)
		}
		if a.fetcher.keep(q.key, data) {
			return nil, nil
		}
		return data, nil
	})
	if held != nil || err != nil {
		return held, err
	}
	if data != nil {
		return data, nil
	}
	if data, found := options.Cache.Get(cache.Downloads, q.key); found {
		return data, nil
	}
	data, err = get() // It was pruned while this run was going on.
	return data, a.explain(err)
}

// keep puts a download in the cache, and reports whether it can be read back.
func (f *Fetcher) keep(key cache.Key, data []byte) bool {
	f.options.Cache.Put(cache.Downloads, key, data)
	_, kept := f.options.Cache.Get(cache.Downloads, key)
	return kept
}

// orForget returns load, made to drop the remembered answer to q if it fails:
// the server may no longer have what that answer names.
func orForget[T any](f *Fetcher, q question, load func() (T, error)) func() (T, error) {
	return func() (T, error) {
		value, err := load()
		if err != nil && !f.options.Offline {
			f.options.Cache.Put(cache.Revisions, q.key, nil)
		}
		return value, err
	}
}

func (a *access) offline(what string) error {
	return a.unreachable(fmt.Errorf("%s: %w", what, ErrOffline), "run once without --offline to download it")
}

// verify checks a download against the digest that it was asked for by.
func verify(what string, data []byte, want digest.Digest) error {
	if want.Validate() != nil {
		return fmt.Errorf("%s has the malformed digest %q", what, want)
	}
	if got := want.Algorithm().FromBytes(data); got != want {
		return fmt.Errorf("%s was downloaded with digest %s, but should have %s", what, got, want)
	}
	return nil
}
