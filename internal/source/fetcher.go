// Package source turns Flux's sources into the artifacts that its controllers
// would read.
//
// Make one [Fetcher] for a run, and call the method for the source's kind.
// [Compose] and [Filter] make an artifact's files from a checkout that is
// already at hand, and [Generate] runs an ArtifactGenerator.
//
// Whatever is named is resolved and downloaded once a run. What it resolved to
// is remembered for the source's interval, and within that time a fetch reads
// neither the network nor an archive: an [Artifact] loads its content when
// asked, under the context of the call that returned it. That context should
// therefore be the run's.
//
// A failure is an [*Error], which never holds a credential.
package source

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/source/gitremote"
	"github.com/preflux/preflux/internal/source/web"
	"github.com/preflux/preflux/internal/tree"
)

// Options configure a [Fetcher].
type Options struct {
	Cache   *cache.Cache
	Limits  limit.Limits
	Offline bool // use the cache alone, however old

	// MachineCredentials lets a source whose Secret is not known use Docker's
	// and Helm's configuration, credential helpers, and the user's own git.
	// Without it the repository is not trusted with the machine's network either:
	// a server at a public address cannot send a request on to a private one.
	MachineCredentials bool
	// Checkout is the directory whose Git configuration counts as the machine's.
	Checkout string

	// AllowHost is asked about each host that a repository names, before the
	// cache or the network is. The host is in lower case, with its port if the
	// URL gives one. It is not asked about where that host then sends us: a
	// redirect, a token service or a chart's URL in an index. Nil allows all.
	AllowHost func(host string) bool

	// Rewrite, if set, returns the address from which to fetch what a repository or a
	// chart index names. The cluster's Secrets are not sent to a host that it puts in.
	Rewrite func(address string) string

	// Dial opens every connection to a server. Nil means the network. If it is set,
	// git is asked for logins but does not connect, as it could not keep to this.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// A Fetcher fetches the sources of a run. It is safe for concurrent use.
type Fetcher struct {
	options Options
	pool    *web.Pool
	git     *gitremote.Machine

	resolutions memo.Map[question, any]
	downloads   memo.Map[question, []byte]
	trees       memo.Map[string, tree.Tree] // by the artifact's digest
	snapshots   memo.Map[question, *gitremote.Snapshot]
	remotes     memo.Map[question, *gitremote.Remote]
	sessions    memo.Map[question, *session]
	indexes     memo.Map[question, *index]
	logins      memo.Map[string, login] // the machine's

	mu    sync.Mutex
	hosts map[string]bool
}

// New returns a Fetcher.
func New(options Options) *Fetcher {
	options.Limits = options.Limits.OrDefault()
	pool := &web.Pool{Limits: options.Limits, Dial: options.Dial, Confined: !options.MachineCredentials}
	git := &gitremote.Machine{
		Dir: cmp.Or(options.Checkout, os.TempDir()), MayConnect: options.Dial == nil, Patience: options.Limits.Stall,
		Slots: gitremote.NewSlots(),
	}
	if options.Dial == nil {
		options.Dial = new(net.Dialer).DialContext
	}
	return &Fetcher{
		options: options,
		pool:    pool,
		git:     git,
		hosts:   map[string]bool{},
	}
}

// Close closes the HTTP connections that were kept for reuse. Left alone, they
// close within a minute.
func (f *Fetcher) Close() { f.pool.Close() }

// Hosts returns, in order, every host that [Options.AllowHost] was asked about,
// or would have been.
func (f *Fetcher) Hosts() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Sorted(maps.Keys(f.hosts))
}

func (f *Fetcher) rewrite(address string) string {
	if f.options.Rewrite == nil {
		return address
	}
	return f.options.Rewrite(address)
}

func (f *Fetcher) allow(host string) error {
	host = strings.ToLower(host)
	f.mu.Lock()
	f.hosts[host] = true
	f.mu.Unlock()
	if f.options.AllowHost != nil && !f.options.AllowHost(host) {
		return &Error{Err: fmt.Errorf("%s: %w", host, ErrHostNotAllowed), Unreachable: true, Host: host}
	}
	return nil
}
