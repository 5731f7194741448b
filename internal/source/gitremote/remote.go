// Package gitremote reads single commits from a Git server.
//
// Make a [Remote] with [New], list its [Remote.Refs] and [Remote.Fetch] a commit.
// Files stay compressed until they are read.
//
// go-git speaks to the server, as it does in Flux, over connections that keep the
// run's limits. What only the user's own setup can reach is left to their git program.
package gitremote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/source/web"
)

// Causes that an error may wrap.
var (
	ErrNotRepository = errors.New("not a Git repository")
	ErrDenied        = errors.New("the server refuses access")
	ErrHostKey       = errors.New("known_hosts does not list the server's key")
	ErrNoCommit      = errors.New("no such commit")
)

// errUnadvertised means that a server gives out only the commits that a reference names.
var errUnadvertised = errors.New("the server does not let a commit be asked for by its id")

// A server is one way to talk to a repository.
type server interface {
	advertise(ctx context.Context) (*packp.AdvRefs, error)
	// pack returns a packfile, given what advertise has returned.
	pack(ctx context.Context, advertised *packp.AdvRefs, wanted selection) ([]byte, error)
}

// A selection says what a pack is to hold.
type selection struct {
	tips        []plumbing.Hash
	shallow     bool // without their history, if the server allows
	commitsOnly bool // without any files
}

// Options say how to reach a repository.
type Options struct {
	URL    *url.URL // http, https or ssh, with no user
	Limits limit.Limits

	// These are for HTTP.
	Client        *http.Client
	Authorization string // the header's value, if any

	SSH SSH

	// Machine, if set, is tried where the above do not get in. Address is the
	// URL as git is to be given it.
	Machine *Machine
	Address string
}

// A Remote is a repository on a server. It is safe for concurrent use.
type Remote struct {
	options Options

	once       sync.Once
	server     server
	advertised *packp.AdvRefs
	way        Way
	err        error
}

// New returns a repository, without contacting it.
func New(options Options) *Remote { return &Remote{options: options} }

// IsCommit reports whether text is a full commit id.
func IsCommit(text string) bool {
	return len(text) == 40 && strings.Trim(text, "0123456789abcdef") == ""
}

// A Way says what it took to reach a repository. The higher, the less Flux is likely to.
type Way uint8

// The ways to a repository.
const (
	Direct   Way = iota // as Flux does
	Detour              // it failed as Flux asks, and the user's git got through, as to a mirror
	Borrowed            // it refused what Flux has, and accepted the machine's login
)

// Way is valid once [Remote.Refs] has succeeded.
func (r *Remote) Way() Way { return r.way }

func (r *Remote) connect(ctx context.Context) error {
	r.once.Do(func() {
		prepareGoGit()
		r.err = r.named(r.findServer(ctx))
	})
	return r.err
}

func (r *Remote) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", web.Public(r.options.URL), err)
}

func (r *Remote) try(ctx context.Context, s server) (err error) {
	r.server = s
	r.advertised, err = s.advertise(ctx)
	return err
}

// findServer asks as Flux would, and then as the user would.
func (r *Remote) findServer(ctx context.Context) error {
	o := r.options
	isSSH := o.URL.Scheme == "ssh"
	var err error
	if isSSH {
		err = r.try(ctx, &sshServer{SSH: o.SSH, url: o.URL, limits: o.Limits})
	} else {
		err = r.try(ctx, &httpServer{url: o.URL, client: o.Client, authorization: o.Authorization})
	}
	if err == nil || o.Machine == nil || ctx.Err() != nil {
		return err
	}

	r.way = Detour
	if isRefusal(err) {
		r.way = Borrowed
	}
	program := &program{machine: o.Machine, address: o.Address, limits: o.Limits}
	if !isSSH && r.way == Borrowed {
		if login := o.Machine.authorization(ctx, o.URL); login != "" {
			if r.try(ctx, &httpServer{url: o.URL, client: o.Client, authorization: login}) == nil {
				return nil
			}
			// git erases a login that is refused, and one repository's refusal is no reason to.
			program.withoutHelpers = true
		}
	}
	// A server that is busy or silent would be no better for git, unless that goes elsewhere.
	status := web.Status(err)
	isBusy := status == http.StatusTooManyRequests || status >= 500 || errors.Is(err, web.ErrStalled)
	if !o.Machine.MayConnect || isBusy && program.rewritten(ctx) == o.Address {
		return err
	}
	// git would settle for the dumb protocol, which Flux does not speak.
	if errors.Is(err, ErrNotRepository) && program.rewritten(ctx) == o.Address &&
		!program.hasExtraHeader(ctx, o.Address) {
		return err
	}
	failure := r.try(ctx, program)
	if failure == nil || isSSH {
		return failure
	}
	return err
}

// isRefusal reports whether a server may be keeping a repository from strangers.
func isRefusal(err error) bool {
	return errors.Is(err, ErrDenied) ||
		slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, web.Status(err))
}

// Refs returns the commit of each reference, by its full name, and of HEAD. The
// server is asked once.
func (r *Remote) Refs(ctx context.Context) (map[string]string, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	refs := map[string]string{}
	for _, list := range []map[string]plumbing.Hash{r.advertised.References, r.advertised.Peeled} {
		for name, id := range list {
			refs[name] = id.String()
		}
	}
	if r.advertised.Head != nil {
		refs["HEAD"] = r.advertised.Head.String()
	}
	return refs, nil
}

// Fetch downloads a commit, without its history if the server allows.
func (r *Remote) Fetch(ctx context.Context, commit string) (*Snapshot, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	id := plumbing.NewHash(commit)
	tip, isTip := r.tipAt(id)
	var snapshot *Snapshot
	err := errUnadvertised
	if isTip || r.offers(capability.AllowReachableSHA1InWant) {
		snapshot, err = r.snapshot(ctx, id, selection{tips: []plumbing.Hash{tip}, shallow: true})
	}
	if errors.Is(err, errUnadvertised) {
		snapshot, err = r.snapshot(ctx, id, selection{tips: r.tips(func(name string) bool {
			return strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/")
		})})
	}
	return snapshot, r.named(err)
}

// FetchFromBranch is [Remote.Fetch] for a commit that must be in the history of a
// branch, or of any branch if none is given.
func (r *Remote) FetchFromBranch(ctx context.Context, commit, branch string) (*Snapshot, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	id := plumbing.NewHash(commit)
	history := selection{tips: r.tips(func(name string) bool {
		return name == "refs/heads/"+branch || branch == "" && strings.HasPrefix(name, "refs/heads/")
	})}
	if slices.Contains(history.tips, id) {
		return r.Fetch(ctx, commit)
	}
	// The commits alone are far smaller than the history's files, and prove as much.
	history.commitsOnly = r.offers(capability.Filter) && r.offers(capability.AllowReachableSHA1InWant)
	snapshot, err := r.snapshot(ctx, id, history)
	if history.commitsOnly && errors.Is(err, plumbing.ErrObjectNotFound) {
		return r.Fetch(ctx, commit)
	}
	return snapshot, r.named(err)
}

func (r *Remote) offers(feature capability.Capability) bool {
	return r.advertised.Capabilities.Supports(feature)
}

// tipAt returns the advertised object that leads straight to a commit, or else the commit.
func (r *Remote) tipAt(commit plumbing.Hash) (tip plumbing.Hash, found bool) {
	for name, id := range r.advertised.References {
		if id == commit || r.advertised.Peeled[name] == commit {
			return id, true
		}
	}
	return commit, r.advertised.Head != nil && *r.advertised.Head == commit
}

// tips returns the objects that some of the references name.
func (r *Remote) tips(accepts func(name string) bool) []plumbing.Hash {
	found := map[plumbing.Hash]bool{}
	for name, id := range r.advertised.References {
		if accepts(name) {
			found[id] = true
		}
	}
	tips := slices.Collect(maps.Keys(found))
	plumbing.HashesSort(tips)
	return tips
}

func (r *Remote) snapshot(ctx context.Context, commit plumbing.Hash, wanted selection) (*Snapshot, error) {
	var snapshot *Snapshot
	var pack []byte
	err := ErrNoCommit
	if len(wanted.tips) > 0 {
		pack, err = r.server.pack(ctx, r.advertised, wanted)
	}
	if err == nil {
		snapshot, err = newSnapshot(ctx, pack, commit, r.options.Limits)
	}
	if errors.Is(err, ErrNoCommit) {
		return nil, fmt.Errorf("%w: %s", ErrNoCommit, commit)
	}
	return snapshot, err
}
