package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/source/gitremote"
	"github.com/preflux/preflux/internal/tree"
)

// IsRemoteBase reports whether kustomize would run git for an entry of
// resources or components. For an http or https URL it does so only if the URL
// does not serve manifests itself, so try [Fetcher.File] first. A file URL
// counts, and [Fetcher.RemoteBase] refuses it.
func IsRemoteBase(ref string) bool {
	_, is := parseRemoteBase(ref)
	return is
}

// RemoteBase returns the whole clone that a kustomize remote base names, and the
// directory in it.
func (f *Fetcher) RemoteBase(ctx context.Context, ref string) (artifact *Artifact, dir string, err error) {
	base, is := parseRemoteBase(ref)
	if !is {
		return nil, "", &Error{Err: errors.New("the remote base is not a Git URL that kustomize accepts")}
	}
	a, err := f.open(ctx, target{address: base.url, schemes: gitSchemes, mayBeSCP: true}, Cluster{})
	if err != nil {
		return nil, "", err
	}
	interval := defaultInterval
	if gitremote.IsCommit(base.ref) {
		interval = forever
	}
	options := checkoutOptions{submodules: base.submodules, links: true}
	q := a.askAbout("base", base.ref, strconv.FormatBool(base.submodules))
	found, err := resolve(a, q, a.String()+" "+base.ref, interval, func() (found checkout, err error) {
		if found.Commit, err = a.commitOf(base.ref); err != nil {
			return found, err
		}
		err = a.visit(&found, options)
		if errors.Is(err, gitremote.ErrNoCommit) {
			return found, &Error{Err: err}
		}
		return found, err
	})
	if err != nil {
		return nil, "", err
	}
	if err := f.allowAll(found.Hosts); err != nil {
		return nil, "", err
	}
	content := cache.KeyOf("base", found.Commit, strconv.FormatBool(base.submodules))
	artifact = f.artifact("sha1:"+found.Commit, content, orForget(f, q, func() (tree.Tree, error) {
		return a.checkOut(found.Commit, options)
	}))
	artifact.Caveats = a.gitCaveats(found)
	return artifact, base.dir, nil
}

// commitOf resolves a name as "git fetch" does.
func (a *access) commitOf(name string) (string, error) {
	refs, err := a.remote().Refs(a.ctx)
	if err != nil {
		return "", err
	}
	if gitremote.IsCommit(name) {
		return name, nil
	}
	for _, prefix := range []string{"", "refs/", "refs/tags/", "refs/heads/"} {
		if commit, found := refs[prefix+name]; found {
			return commit, nil
		}
	}
	var names []string
	for full := range refs {
		if short := strings.TrimPrefix(strings.TrimPrefix(full, "refs/tags/"), "refs/heads/"); short != full {
			names = append(names, short)
		}
	}
	return "", &Error{Err: fmt.Errorf("%s has no tag or branch %s", a, name), Hint: nearest("tag or branch", name,
		names)}
}

type remoteBase struct {
	url, dir, ref string
	submodules    bool
}

// parseRemoteBase accepts what NewRepoSpecFromURL does, in kustomize's internal
// package git.
func parseRemoteBase(ref string) (base remoteBase, ok bool) {
	ref, query, _ := strings.Cut(ref, "?")
	values, err := url.ParseQuery(query)
	if err != nil {
		values = nil
	}
	base.ref = cmp.Or(values.Get("ref"), values.Get("version"), "HEAD")
	base.submodules, err = strconv.ParseBool(values.Get("submodules"))
	base.submodules = base.submodules || err != nil

	server, rest, ok := cutServer(ref)
	if server == "file://" {
		return remoteBase{url: ref}, true
	}
	repository, dir := cutRepository(rest)
	base.url, base.dir = server+repository, path.Clean(strings.TrimLeft(dir, "/"))
	return base, ok && repository != "" && base.dir != ".." && !strings.HasPrefix(base.dir, "../")
}

// cutServer splits ref after the slash or colon that ends its host.
func cutServer(ref string) (server, rest string, ok bool) {
	cut := func(prefixes ...string) string {
		for _, prefix := range prefixes {
			if len(ref) >= len(prefix) && strings.EqualFold(ref[:len(prefix)], prefix) {
				ref = ref[len(prefix):]
				return prefix
			}
		}
		return ""
	}
	cut("git::")
	scheme := cut("https://", "http://", "ssh://", "file://")
	if scheme == "file://" {
		return scheme, ref, true
	}
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	var user string
	if name, _, found := strings.Cut(ref, "@"); found && strings.IndexAny(name, letters) == 0 &&
		strings.Trim(name, letters+"0123456789-") == "" {
		user = cut(name + "@")
	}
	if cut("github.com/", "github.com:") != "" {
		if scheme == "ssh://" || user != "" {
			return user + "github.com:", ref, true
		}
		return "https://github.com/", ref, true
	}
	separators := "/"
	if scheme == "" {
		separators = "/:"
	}
	end := strings.IndexAny(ref, separators) + 1
	return scheme + user + ref[:end], ref[end:], end > 1 && scheme+user != ""
}

// cutRepository splits a path into the repository's and a directory in it.
func cutRepository(name string) (repository, dir string) {
	if before, after, found := strings.Cut(name, "_git/"); found {
		repository, dir, _ = strings.Cut(after, "/")
		return before + "_git/" + repository, dir
	}
	if repository, dir, found := strings.Cut(name, "//"); found {
		return repository, dir
	}
	if repository, dir, found := strings.Cut(name, ".git"); found {
		return repository + ".git", dir
	}
	owner, rest, found := strings.Cut(name, "/")
	if !found {
		return "", ""
	}
	repository, dir, _ = strings.Cut(rest, "/")
	return owner + "/" + repository, dir
}
