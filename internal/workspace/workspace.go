// Package workspace does the steps of each command: it opens checkouts and
// configuration, has the engine converge each cluster, and has that checked.
//
// [Open] returns a [Workspace], whose methods the root package documents. Results leave
// through an exit (exit.go), which is the one place where secrets are hidden.
package workspace

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/config"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/gitrev"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/option"
)

// A Workspace is a repository, and the work that has been done on it. Each call sees
// the files as they are then. It is safe for concurrent use.
type Workspace struct {
	config option.Config
	limits limit.Limits
	// dir is the directory that the configuration names, whatever the working directory
	// has since become.
	dir   string
	cache *cache.Cache
	store *engine.Store
	calls atomic.Int64

	lastFiles gitrev.Memory
}

// Open returns the workspace of a directory.
func Open(config option.Config) (*Workspace, error) {
	if config.StockHelm && config.Untrusted {
		//nolint:staticcheck // a name
		return nil, errors.New("Helm's own engine has no limits, so it cannot run an untrusted change")
	}
	if config.FluxVersion != "" {
		if err := flux.CheckVersion(config.FluxVersion); err != nil {
			return nil, err
		}
	}
	if err := checkMirrors(config.Mirrors); err != nil {
		return nil, err
	}
	dir, err := resolve(cmp.Or(config.Path, "."))
	if err != nil {
		return nil, err
	}
	w := &Workspace{config: config, limits: limit.Limits(config.Limits).OrDefault(), dir: dir}
	if cacheDir := cmp.Or(config.CacheDir, DefaultCacheDir()); cacheDir != "" && !config.NoCache {
		w.cache = cache.Open(cacheDir)
	}
	w.store = engine.NewStore(w.cache, w.limits)
	return w, nil
}

// Close trims the cache.
func (w *Workspace) Close() { w.cache.Trim() }

// DefaultCacheDir returns the cache's directory where the configuration names none, or
// "" if the user has no cache directory.
func DefaultCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "preflux")
}

func checkMirrors(mirrors map[string]string) error {
	for from, to := range mirrors {
		if err := cmp.Or(config.CheckMirror(from), config.CheckMirror(to)); err != nil {
			return err
		}
	}
	return nil
}
