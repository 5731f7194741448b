package source

import (
	"cmp"
	"context"
	"strconv"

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
	// Way is the worst of the ways to it and to its submodules, and WayTo the URL of that one.
	Way   gitremote.Way
	WayTo string
}

func (c *checkout) note(way gitremote.Way, to *access) {
	if way > c.Way {
		c.Way, c.WayTo = way, to.String()
	}
}

// Git returns the artifact of a GitRepository, given that of each entry of
// spec.include. Signatures are not verified.
func (f *Fetcher) Git(
	ctx context.Context, repository *sourcev1.GitRepository, cluster Cluster, includes []*Artifact,
) (*Artifact, error) {
	s := &repository.Spec
	a, err := f.openGit(ctx, s, cluster)
	if err != nil {
		return nil, err
	}
	ref := *cmp.Or(s.Reference, &sourcev1.GitRepositoryRef{})
	interval := s.Interval.Duration
	if ref.Commit != "" {
		interval = forever
	}
	options := checkoutOptions{submodules: s.RecurseSubmodules}
	q := a.askAbout("git", ref.Commit, ref.Name, ref.Tag, ref.SemVer, ref.Branch,
		strconv.FormatBool(options.submodules))
	what := a.String() + " " + cmp.Or(ref.Commit, ref.Name, ref.Tag, ref.SemVer, ref.Branch, "master")
	found, err := resolve(a, q, what, interval, func() (checkout, error) { return a.lookUpRef(ref, options) })
	if err != nil && a.url.Scheme == "ssh" && s.SecretRef == nil && !a.hidden && !a.mirrored {
		return nil, mistake("url", "%s is an SSH URL, and Flux is given no key", a).
			withHint("add a secretRef that names a Secret with identity and known_hosts")
	}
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
		return a.checkOut(found.Commit, options)
	})
	artifact := f.artifact(found.Revision, content, func() (tree.Tree, error) {
		files, err := load()
		if err != nil {
			return nil, err
		}
		return Compose(files, s, includes)
	})
	artifact.origin = includedFrom(s, includes)
	artifact.Caveats = a.gitCaveats(found)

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

// openGit reads a GitRepository's credentials as NewAuthOptions in fluxcd/pkg/git does.
func (f *Fetcher) openGit(ctx context.Context, s *sourcev1.GitRepositorySpec, cluster Cluster) (*access, error) {
	a, err := f.open(ctx, target{
		address: s.URL, field: spec("url"), schemes: gitSchemes,
		secret: s.SecretRef, proxy: s.ProxySecretRef, certInSecret: true, cloudIdentity: isCloud(s.Provider),
	}, cluster)
	if err != nil {
		return nil, err
	}
	isApp := a.secret.value("githubAppID", "githubAppClientID") != ""
	switch {
	case !a.known:
	case isApp && !isCloud(s.Provider):
		return nil, mistake("secretRef", "Secret %s is of a GitHub App, but the provider is not github",
			s.SecretRef.Name).withHint("add provider: github")
	case isCloud(s.Provider): // The cluster gets a token, which we do not.
		a.known, a.hidden = false, true
	case a.url.Scheme == "ssh":
		a.login = login{
			user: a.login.user, password: a.secret.value("password"),
			sshKey: a.secret.value("identity"), knownHosts: a.secret.value("known_hosts"),
		}
		if a.login.sshKey == "" || a.login.knownHosts == "" {
			return nil, mistake("secretRef", "Secret %s needs both identity and known_hosts for an SSH URL",
				s.SecretRef.Name)
		}
	case a.secret.has("bearerToken"):
		if a.login != (login{}) && a.secret.value("bearerToken") != "" {
			return nil, mistake("url", "the URL has a user, and Secret %s a bearerToken; Flux takes only one",
				s.SecretRef.Name)
		}
		a.login.token = a.secret.value("bearerToken")
	default:
		a.login.user = cmp.Or(a.secret.value("username"), a.login.user)
		a.login.password = cmp.Or(a.secret.value("password"), a.login.password)
		if a.login.user == "" && a.login.password != "" {
			return nil, mistake("secretRef", "Secret %s has a password, but no username", s.SecretRef.Name)
		}
	}
	return a, nil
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
