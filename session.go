package preflux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/config"
	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/internal/tree"
)

// A session is what one call of the library has open.
type session struct {
	Options
	purpose    purpose
	selector   *selector
	config     *config.File
	configFrom tree.Tree
	// pathFromConfig says that the caller named no directory to look at.
	pathFromConfig bool
	head, base     *checkout // base is nil unless there is something to compare with
	// onBase is the session in which the base is rendered and judged.
	onBase *session
	engine *engine.Engine
	// trusted, once set, has the only hosts that may be contacted.
	trusted atomic.Pointer[[]string]
}

// A purpose is what sets one kind of call's session apart.
type purpose struct {
	compares bool // it needs a base, named or not
	predicts bool // it must substitute as Flux does
}

func open(ctx context.Context, options Options, why purpose) (_ *session, err error) {
	s := &session{Options: options, purpose: why}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	s.Limits = s.Limits.OrDefault()
	if s.selector, err = newSelector(s.Select); err != nil {
		return nil, err
	}
	if s.head, err = openCheckout(cmp.Or(s.Path, "."), s.Limits); err != nil {
		return nil, err
	}
	if why.compares || s.Base != "" || s.PathOrig != "" || s.Untrusted {
		if s.base, err = s.openBase(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.configure(); err != nil {
		return nil, err
	}
	s.start()
	s.onBase = s
	switch {
	case s.Untrusted:
		if err := s.checkHeadConfig(); err != nil {
			return nil, err
		}
		err = s.learnHosts(ctx)
	case s.base != nil:
		s.configureBase(options.ClosedWorld)
	}
	return s, err
}

func (s *session) configure() (err error) {
	s.configFrom = s.head.files
	if s.Untrusted {
		s.configFrom = s.base.files
	}
	if s.config, err = config.Load(s.configFrom, s.Limits); err != nil {
		return err
	}
	s.pathFromConfig = s.Path == "" && s.head.dir == "."
	if s.pathFromConfig && s.config.Path != "" {
		s.head.dir = s.config.Path
		if s.base != nil {
			s.base.dir = s.config.Path
		}
	}
	if s.purpose.predicts && s.Substitution == "typed" {
		return errors.New("typed substitution is for build and envsubst: " +
			"this command predicts Flux, which substitutes in text")
	}
	if !s.purpose.predicts && !s.purpose.compares {
		s.Substitution = cmp.Or(s.Substitution, s.config.Substitution)
	}
	s.ClosedWorld = s.ClosedWorld || s.config.ClosedWorld
	s.FailOn = cmp.Or(s.FailOn, s.config.FailOn, string(Error))
	s.SkipKinds = slices.Concat(s.SkipKinds, s.config.SkipKinds)
	s.StripAttrs = slices.Concat(s.StripAttrs, s.config.StripAttrs)
	s.StripFields = slices.Concat(s.StripFields, s.config.StripFields)
	if s.FailOn != string(Error) && s.FailOn != string(Warning) {
		return fmt.Errorf("cannot fail on %q: the severities are error and warning", s.FailOn)
	}
	return checkSubstitution(s.Substitution)
}

func checkSubstitution(mode string) error {
	if mode != "" && mode != "flux" && mode != "typed" {
		return fmt.Errorf("there is no substitution %q: it is flux or typed", mode)
	}
	return nil
}

// DefaultCacheDir returns the cache's directory where [Options] name none, or ""
// if the user has no cache directory.
func DefaultCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "preflux")
}

func (s *session) start() {
	var store *cache.Cache
	if dir := cmp.Or(s.CacheDir, DefaultCacheDir()); dir != "" && !s.NoCache {
		store = cache.Open(dir)
	}
	s.engine = engine.New(engine.Options{
		Cache: store, Limits: s.Limits, Progress: s.Progress,
		ClosedWorld: s.ClosedWorld, Decrypt: s.Decrypt, MachineKeys: !s.Untrusted, Typed: s.Substitution == "typed",
		Fetcher: source.New(source.Options{
			Cache: store, Limits: s.Limits, Offline: s.Offline, Dial: s.Dial, MachineCredentials: !s.Untrusted,
			AllowHost: func(host string) bool {
				hosts := s.trusted.Load()
				return hosts == nil || slices.Contains(*hosts, host)
			},
		}),
	})
}

func (s *session) close() {
	if s.engine != nil {
		s.engine.Fetcher.Close()
		s.engine.Cache.Trim()
	}
	for _, side := range []*checkout{s.head, s.base} {
		if side != nil && side.git != nil {
			side.git.Close()
		}
	}
}

// learnHosts follows the base to its sources, and then allows no others.
func (s *session) learnHosts(ctx context.Context) error {
	jobs, err := s.jobsIfAny(s.base)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		job.Resume = anyUnit
		if _, err := s.converge(ctx, job); err != nil {
			return err
		}
	}
	s.trusted.Store(new(s.engine.Fetcher.Hosts()))
	return nil
}

func anyUnit(*engine.Unit) bool { return true }

func (s *session) converge(ctx context.Context, job engine.Job) (*engine.Cluster, error) {
	cluster, err := s.engine.Open(job)
	if err != nil {
		return nil, err
	}
	return cluster, cluster.Converge(ctx)
}

func (s *session) checkOptions() check.Options {
	options := check.Options{Silenced: func(f diag.Finding) bool {
		return slices.ContainsFunc(s.config.Ignore, func(ignore config.Ignore) bool { return ignore.Matches(f) })
	}}
	if s.Untrusted {
		options.Trusted = s.base.files
	}
	return options
}

// clustersAtOnce keeps the cores busy while one cluster waits for its slowest
// unit, and bounds the memory of a fleet.
const clustersAtOnce = 4

// each calls work for every item, and returns the results in order.
func each[T, R any](items []T, work func(T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(clustersAtOnce)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = work(item)
			return err
		})
	}
	return results, group.Wait()
}

// inParallel calls work for every index, on as many cores as there are.
func (s *session) inParallel(count int, work func(i int)) {
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() { s.engine.Busy(func() { work(i) }) })
	}
	group.Wait()
}
