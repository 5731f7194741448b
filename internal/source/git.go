package source

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/source/gitremote"
	"github.com/preflux/preflux/internal/tree"
)

// A checkout is what a Git reference resolved to.
type checkout struct {
	Revision string
	Commit   string
	Hosts    []string // of its submodules
}

// Git returns the artifact of a GitRepository, given that of each entry of
// spec.include. Signatures are not verified.
func (f *Fetcher) Git(
	ctx context.Context, repository *sourcev1.GitRepository, secrets Secrets, includes []*Artifact,
) (*Artifact, error) {
	s := &repository.Spec
	a, err := f.open(ctx, s.URL, spec("url"),
		references{secret: s.SecretRef, proxy: s.ProxySecretRef, provider: s.Provider}, secrets, gitSchemes...)
	if err != nil {
		return nil, err
	}
	a.login.token = value(a.secret, "bearerToken")
	a.login.sshKey = value(a.secret, "identity")
	a.login.knownHosts = value(a.secret, "known_hosts")
	if value(a.secret, "githubAppID") != "" { // We do not sign in as a GitHub App.
		a.known, a.hidden = false, true
	}
	if a.known && a.url.Scheme == "ssh" && (a.login.sshKey == "" || a.login.knownHosts == "") {
		return nil, mistake("secretRef", "Secret %s needs both identity and known_hosts for an SSH URL",
			s.SecretRef.Name)
	}

	ref := *cmp.Or(s.Reference, &sourcev1.GitRepositoryRef{})
	interval := s.Interval.Duration
	if ref.Commit != "" {
		interval = forever
	}
	options := checkoutOptions{submodules: s.RecurseSubmodules}
	q := a.ask("git", ref.Commit, ref.Name, ref.Tag, ref.SemVer, ref.Branch, strconv.FormatBool(options.submodules))
	what := a.String() + " " + cmp.Or(ref.Commit, ref.Name, ref.Tag, ref.SemVer, ref.Branch, "master")
	found, err := resolve(a, q, what, interval, func() (checkout, error) {
		refs, err := a.remote().Refs(ctx)
		if err != nil {
			return checkout{}, err
		}
		found, err := a.selectRef(refs, ref)
		if err != nil {
			return checkout{}, err
		}
		if _, found.Hosts, err = a.checkOut(found.Commit, options); errors.Is(err, gitremote.ErrNoCommit) &&
			ref.Commit != "" {
			return checkout{}, mistake("ref.commit", "%w", err)
		}
		return found, err
	})
	if err != nil {
		return nil, err
	}
	if err := f.allowAll(found.Hosts); err != nil {
		return nil, err
	}
	content, err := composedKey(found.Commit, s, includes)
	if err != nil {
		return nil, asError(err)
	}
	load := orForget(f, q, func() (tree.Tree, error) {
		files, _, err := a.checkOut(found.Commit, options)
		return files, err
	})
	artifact := f.artifact(found.Revision, content, func() (tree.Tree, error) {
		files, err := load()
		if err != nil {
			return nil, err
		}
		return Compose(files, s, includes)
	})
	artifact.origin = includedFrom(s, includes)

	// A path that does not exist fails the source. That it does is remembered,
	// so that a warm run need not look.
	if len(s.SparseCheckout)+len(s.Include) > 0 {
		composed := content.With(format)
		if _, checked := f.options.Cache.Get(cache.Revisions, composed); !checked {
			if _, err := artifact.Tree(); err != nil {
				return nil, err
			}
			f.options.Cache.Put(cache.Revisions, composed, nil)
		}
	}
	return artifact, nil
}

func (f *Fetcher) allowAll(hosts []string) error {
	for _, host := range hosts {
		if err := f.allow(host); err != nil {
			return err
		}
	}
	return nil
}

// composedKey hashes all that decides the files of a GitRepository's artifact.
func composedKey(commit string, s *sourcev1.GitRepositorySpec, includes []*Artifact) (cache.Key, error) {
	key := cache.KeyOf("git", commit, text(s.Ignore), strconv.FormatBool(s.RecurseSubmodules)).With(s.SparseCheckout...)
	if err := checkIncludes(s, includes); err != nil {
		return key, err
	}
	for i, include := range s.Include {
		content := includes[i].Digest()
		if content == "" {
			files, err := includes[i].Tree()
			if err != nil {
				return key, err
			}
			hash, err := contentKey(files, tree.Clean(include.GetFromPath()))
			if err != nil {
				return key, err
			}
			content = hash.Part()
		}
		key = key.With(include.GetFromPath(), include.GetToPath(), content)
	}
	return key, nil
}

// selectRef finds the commit that spec.ref names. The order of precedence is
// that of Flux's code, which puts a tag above a range.
func (a *access) selectRef(refs map[string]string, ref sourcev1.GitRepositoryRef) (checkout, error) {
	const heads, tags = "refs/heads/", "refs/tags/"
	names := func(prefix string) (found []string) {
		for _, name := range slices.Sorted(maps.Keys(refs)) {
			if short, has := strings.CutPrefix(name, prefix); has {
				found = append(found, short)
			}
		}
		return found
	}
	find := func(noun, prefix, name, field string) (checkout, error) {
		commit, found := refs[prefix+strings.TrimSuffix(name, "^{}")]
		if !found {
			return checkout{}, mistake(field, "%s has no %s %s", a, noun, name).
				withHint(nearest(noun, name, names(prefix)))
		}
		return checkout{Revision: name + "@sha1:" + commit, Commit: commit}, nil
	}
	switch {
	case ref.Commit != "":
		commit := strings.ToLower(ref.Commit)
		if !gitremote.IsCommit(commit) {
			return checkout{}, mistake("ref.commit", "%q is not a full commit id", ref.Commit).
				withHint("give all 40 hexadecimal digits")
		}
		found := checkout{Revision: "sha1:" + commit, Commit: commit}
		if name := cmp.Or(ref.Name, ref.Branch); name != "" {
			found.Revision = name + "@" + found.Revision
		}
		if ref.Branch != "" {
			if _, err := find("branch", heads, ref.Branch, "ref.branch"); err != nil {
				return checkout{}, err
			}
		}
		return found, nil
	case ref.Name != "":
		return find("reference", "", ref.Name, "ref.name")
	case ref.Tag != "":
		return find("tag", tags, ref.Tag, "ref.tag")
	case ref.SemVer != "":
		tag, err := highest(names(tags), ref.SemVer, a.String(), "ref.semver")
		if err != nil {
			return checkout{}, err
		}
		return find("tag", tags, tag, "ref.semver")
	}
	return find("branch", heads, cmp.Or(ref.Branch, "master"), "ref.branch")
}
