package source

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/source/gitremote"
	"github.com/preflux/preflux/internal/source/web"
	"github.com/preflux/preflux/internal/tree"
)

// gitSchemes leave out file, which would read this machine.
var gitSchemes = []string{"https", "http", "ssh"}

// submoduleDepth is go-git's, and so Flux's.
const submoduleDepth = 10

type checkoutOptions struct {
	submodules bool
	links      bool // follow symbolic links that stay inside, as in a real clone
	// onSubmodule, if set, is called before each is read.
	onSubmodule func(*access) error
}

func (a *access) remote() *gitremote.Remote {
	return a.fetcher.remotes.Get(a.ask("remote", a.scp), func() *gitremote.Remote {
		f := a.fetcher
		client, _ := a.client() // open has checked the route.
		options := gitremote.Options{
			URL: a.url, Limits: f.options.Limits, Client: client, Authorization: a.login.authorization(),
			SSH: gitremote.SSH{
				User: a.login.user, Key: a.login.sshKey, Passphrase: a.login.password, KnownHosts: a.login.knownHosts,
				Proxy: a.route.Proxy, Dial: f.options.Dial, Slots: f.git.Slots,
			},
		}
		if a.mayUseMachine() {
			options.Machine, options.Address = f.git, a.gitAddress()
		}
		return gitremote.New(options)
	})
}

// gitAddress returns the URL as it was written, which is what insteadOf is matched against.
func (a *access) gitAddress() string {
	u := url.URL{Scheme: a.url.Scheme, Host: a.url.Host, Path: a.url.Path}
	if a.login.user != "" {
		u.User = url.User(a.login.user)
	}
	return cmp.Or(a.scp, u.String())
}

func (a *access) snapshot(commit string) (*gitremote.Snapshot, error) {
	return a.snapshotFrom(commit, func() (*gitremote.Snapshot, error) { return a.remote().Fetch(a.ctx, commit) })
}

// snapshotFrom returns a commit from the cache, or else from fetch.
func (a *access) snapshotFrom(commit string, fetch func() (*gitremote.Snapshot, error)) (*gitremote.Snapshot, error) {
	q := a.ask("commit", commit)
	return a.fetcher.snapshots.Do(q, func() (*gitremote.Snapshot, error) {
		data, err := a.download(q, a.String()+" "+commit, func() ([]byte, error) {
			snapshot, err := fetch()
			if err != nil {
				return nil, err
			}
			return cache.Encode(snapshot), nil
		})
		if err != nil {
			return nil, err
		}
		var snapshot *gitremote.Snapshot
		err = cache.Decode(data, &snapshot)
		return snapshot, err
	})
}

// checkOut returns the files of a commit.
func (a *access) checkOut(commit string, options checkoutOptions) (tree.Tree, error) {
	c := &checkingOut{checkoutOptions: options, files: newLayout(a.fetcher.options.Limits)}
	if err := c.add(a, commit, ".", 0); err != nil {
		return nil, asError(err)
	}
	return c.files, asError(c.followLinks())
}

// visit downloads a commit that has just been resolved, and notes how it and its
// submodules are reached.
func (a *access) visit(found *checkout, options checkoutOptions) error {
	found.note(a.remote().Way(), a)
	options.onSubmodule = func(sub *access) error {
		found.Hosts = append(found.Hosts, sub.url.Host)
		// That the cache has its commit does not show that Flux can get it.
		if _, err := sub.remote().Refs(a.ctx); err != nil {
			return sub.explain(err)
		}
		way := sub.remote().Way()
		if sub.hidden || sub.mirrored {
			way = min(way, gitremote.Detour)
		}
		found.note(way, sub)
		return nil
	}
	_, err := a.checkOut(found.Commit, options)
	return err
}

type checkingOut struct {
	checkoutOptions
	files   *layout
	pending [][2]string // each link's name and target
}

func (c *checkingOut) add(a *access, commit, dir string, depth int) error {
	snapshot, err := a.snapshot(commit)
	if err != nil {
		return err
	}
	var submodules []gitremote.Entry
	for _, entry := range snapshot.Entries {
		name := path.Join(dir, entry.Name)
		read := func() ([]byte, error) {
			data, err := snapshot.Read(entry)
			if err != nil {
				return nil, a.explain(err)
			}
			if err := c.files.limits.CheckFile(name, int64(len(data))); err != nil {
				return nil, asError(err)
			}
			return data, nil
		}
		switch {
		case entry.IsSubmodule:
			submodules = append(submodules, entry)
			err = c.files.mkdir(name)
		case !entry.IsLink:
			err = c.files.put(name, file{read: sync.OnceValues(read)})
		default:
			if target, err := read(); c.links && err == nil && !path.IsAbs(string(target)) {
				c.pending = append(c.pending, [2]string{name, path.Join(path.Dir(name), string(target))})
			}
			err = c.files.mkdir(path.Dir(name))
		}
		if err != nil {
			return err
		}
	}
	if !c.submodules || len(submodules) == 0 || depth == submoduleDepth {
		return nil
	}
	addresses := submoduleURLs(c.files, path.Join(dir, ".gitmodules"))
	for _, entry := range submodules {
		address, listed := addresses[entry.Name]
		if !listed {
			continue
		}
		sub, err := a.submodule(address)
		if err == nil && c.onSubmodule != nil {
			err = c.onSubmodule(sub)
		}
		if err == nil {
			err = c.add(sub, entry.ID, path.Join(dir, entry.Name), depth+1)
		}
		if err != nil {
			return fmt.Errorf("submodule %s: %w", entry.Name, err)
		}
	}
	return nil
}

// submoduleURLs returns the URLs in a .gitmodules file, by path.
func submoduleURLs(files tree.Tree, name string) map[string]string {
	data, _ := files.ReadFile(name)
	config := gitconfig.New()
	_ = gitconfig.NewDecoder(strings.NewReader(string(data))).Decode(config)
	addresses := map[string]string{}
	for _, section := range config.Section("submodule").Subsections {
		addresses[path.Clean(section.Option("path"))] = section.Option("url")
	}
	return addresses
}

// submodule returns the access to a submodule's URL. It has the parent's
// credentials only on the parent's host.
func (a *access) submodule(address string) (*access, error) {
	isRelative := strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../")
	if isRelative {
		parent := *a.url
		if parent.Scheme == "ssh" && a.login.user != "" {
			parent.User = url.User(a.login.user)
		}
		address = parent.JoinPath(address).String()
	}
	sub, err := a.fetcher.open(a.ctx, target{
		address: address, field: spec("recurseSubmodules"), schemes: gitSchemes,
		mayBeSCP: true, isRewritten: isRelative,
	}, Cluster{})
	if err != nil {
		return nil, err
	}
	if web.SameOrigin(a.url, sub.url) {
		sub.identity, sub.mirrored = a.identity, sub.mirrored || a.mirrored
	} else {
		sub.route = web.Route{CA: a.route.CA, Proxy: a.route.Proxy}
		sub.hidden = !a.isAnonymous() // Flux does send them there.
	}
	return sub, nil
}

// fromSCP turns user@host:path into a URL, and leaves anything else alone.
func fromSCP(address string) string {
	server, name, found := strings.Cut(address, ":")
	if !found || strings.Contains(server, "/") || strings.HasPrefix(name, "//") || strings.HasPrefix(name, ":") {
		return address
	}
	u := url.URL{Scheme: "ssh", Host: server, Path: "/" + name}
	if user, host, found := strings.Cut(server, "@"); found {
		u.User, u.Host = url.User(user), host
	}
	return u.String()
}

// followLinks puts a copy of its target in the place of each link. One that
// leads outside, nowhere or to a directory above itself stays missing.
func (c *checkingOut) followLinks() (err error) {
	// A link may lead to another, as often as Linux allows.
	for range 40 {
		before := len(c.pending)
		c.pending = slices.DeleteFunc(c.pending, func(link [2]string) bool {
			name, target := link[0], link[1]
			if _, loops := below(target, name); loops || err != nil ||
				!c.files.isDir(target) && !c.files.isFile(target) {
				return false
			}
			err = c.files.duplicate(target, name)
			return true
		})
		if len(c.pending) == before {
			break
		}
	}
	return err
}

// duplicate copies a file or directory within the layout.
func (l *layout) duplicate(from, to string) error {
	if f, found := l.files[from]; found {
		return l.put(to, f)
	}
	err := l.mkdir(to)
	for _, entry := range l.dirs[from] {
		if err == nil {
			err = l.duplicate(path.Join(from, entry.Name), path.Join(to, entry.Name))
		}
	}
	return err
}
