package source

import (
	"context"
	_ "crypto/sha512" // A digest may name it.
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/source/web"
)

var errRegistryDenied = errors.New("the registry refuses access")

const (
	dockerHub = "registry-1.docker.io"

	manifestTypes = ocispec.MediaTypeImageManifest + "," + ocispec.MediaTypeImageIndex +
		",application/vnd.docker.distribution.manifest.v2+json,application/vnd.docker.distribution.manifest.list.v2+json"
)

// A registry is one repository in an OCI registry. It asks for no more than it
// needs: a manifest and a blob, with no ping, HEAD or configuration before.
type registry struct {
	*access
	host, repository string
	schemes          []string // in the order to try them
}

// A session is what has been learnt about a registry in this run.
type session struct {
	tokens, anonymousTokens auth.Cache
	scheme                  atomic.Int32 // index of the one that answered
}

// registry returns the repository at the access's URL.
func (a *access) registry() (*registry, error) {
	r := &registry{access: a, host: a.url.Host, repository: strings.Trim(a.url.Path, "/"), schemes: []string{"https"}}
	if r.host == "docker.io" || r.host == "index.docker.io" {
		r.host = dockerHub
		if !strings.Contains(r.repository, "/") {
			r.repository = "library/" + r.repository
		}
	}
	if r.repository == "" || strings.Trim(r.repository, "abcdefghijklmnopqrstuvwxyz0123456789._-/") != "" {
		return nil, mistake("url", "%s does not name a repository, which has only lower-case letters, digits "+
			"and . _ - /", a)
	}
	if config := value(a.secret, ".dockerconfigjson"); config != "" {
		var err error
		if a.login, err = dockerLogin(config, r.host, r.repository); err != nil {
			return nil, mistake("secretRef", "%w", err)
		}
	}
	return r, nil
}

// get reads a path, or a URL that the registry gave.
func (r *registry) get(ref *url.URL, accept string) (response *web.Response, err error) {
	s := r.fetcher.sessions.Get(question{cache.KeyOf(r.host).With(r.schemes...), r.identity}, func() *session {
		return &session{tokens: auth.NewCache(), anonymousTokens: auth.NewCache()}
	})
	first := int(s.scheme.Load())
	for i := first; i < len(r.schemes); i++ {
		base := &url.URL{Scheme: r.schemes[i], Host: r.host, Path: "/v2/" + r.repository + "/"}
		var failure error
		response, failure = r.getAsAnyone(s, base.ResolveReference(ref), accept)
		if !wrongScheme(failure) {
			s.scheme.Store(int32(i)) //nolint:gosec // there are at most two
			return response, failure
		}
		if i == first {
			err = failure
		}
	}
	return nil, err
}

// wrongScheme reports whether err may come of speaking HTTP to a TLS port, or
// the reverse.
func wrongScheme(err error) bool {
	status := web.Status(err)
	return status == http.StatusBadRequest || err != nil && status == 0 && !denied(err) && !isLimit(err)
}

func (r *registry) getAsAnyone(s *session, u *url.URL, accept string) (*web.Response, error) {
	response, err := r.getAs(s.tokens, u, accept, func() login {
		if r.mayUseMachine() {
			return r.registryLogin(r.host)
		}
		return r.login
	})
	// An expired login on this machine must not lock us out of what is public.
	if denied(err) && r.registryLogin(r.host) != (login{}) {
		return r.getAs(s.anonymousTokens, u, accept, func() login { return login{} })
	}
	return response, err
}

func (r *registry) getAs(tokens auth.Cache, u *url.URL, accept string, who func() login) (*web.Response, error) {
	plain, err := r.fetcher.pool.Client(r.route, &url.URL{Scheme: u.Scheme, Host: r.host}, r.host)
	if err != nil {
		return nil, err
	}
	client := &auth.Client{Client: plain, Cache: tokens,
		Credential: func(_ context.Context, host string) (auth.Credential, error) {
			if host != r.host {
				return auth.EmptyCredential, nil
			}
			l := who()
			return auth.Credential{
				Username: l.user, Password: l.password, AccessToken: l.token, RefreshToken: l.refreshToken,
			}, nil
		}}
	ctx := auth.WithScopes(r.ctx, auth.ScopeRepository(r.repository, auth.ActionPull))
	response, err := web.Get(ctx, client, u, http.Header{"Accept": {accept}})

	// What a token service says is left out, in case it repeats what it was sent.
	refusal, refused := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case errors.Is(err, auth.ErrBasicCredentialNotFound), refused && refusal.StatusCode < http.StatusRequestTimeout:
		return nil, fmt.Errorf("%s: %w", r, errRegistryDenied)
	case refused:
		return nil, fmt.Errorf("%s: the token service answers %d %s", r, refusal.StatusCode,
			http.StatusText(refusal.StatusCode))
	}
	return response, err
}

// tags lists the repository's tags, page by page.
func (r *registry) tags() ([]string, error) {
	tags, err := r.fetcher.resolutions.Do(r.ask("tags"), func() (any, error) {
		var all []string
		var size int64
		for next := (&url.URL{Path: "tags/list", RawQuery: "n=1000"}); next != nil; {
			response, err := r.get(next, "application/json")
			if err != nil {
				return nil, err
			}
			var page struct{ Tags []string }
			if err := json.Unmarshal(response.Body, &page); err != nil {
				return nil, fmt.Errorf("%s: the list of tags is not JSON: %w", r, err)
			}
			// A page counts for at least 16 KiB, so that an endless list ends soon.
			size += max(int64(len(response.Body)), 16<<10)
			if size > r.fetcher.options.Limits.ArchiveSize {
				return nil, fmt.Errorf("%s: the list of tags: %w", r, web.TooLarge(r.fetcher.options.Limits))
			}
			all = append(all, page.Tags...)
			next = nextPage(response)
		}
		return all, nil
	})
	names, _ := tags.([]string)
	return names, err
}

func nextPage(response *web.Response) *url.URL {
	for link := range strings.SplitSeq(strings.Join(response.Header.Values("Link"), ","), "<") {
		if target, parameters, found := strings.Cut(link, ">"); found && strings.Contains(parameters, "next") {
			next, _ := response.URL.Parse(target)
			return next
		}
	}
	return nil
}

// A manifest is what a tag or digest stands for.
type manifest struct {
	digest digest.Digest
	layers []ocispec.Descriptor
}

// manifest reads the manifest of a tag or digest. From an index it takes the
// entry for linux/amd64, as go-containerregistry does for Flux.
func (r *registry) manifest(ref string) (manifest, error) {
	found, err := r.fetcher.resolutions.Do(r.ask("manifest", ref), func() (any, error) {
		var m manifest
		for range 4 {
			response, err := r.get(&url.URL{Path: "manifests/" + ref}, manifestTypes)
			if err != nil {
				return nil, err
			}
			want := digest.Digest(ref)
			if !strings.Contains(ref, ":") {
				want = digest.Digest(response.Header.Get("Docker-Content-Digest"))
				if want == "" {
					want = digest.FromBytes(response.Body)
				}
			}
			if err := verify("the manifest of "+r.String(), response.Body, want); err != nil {
				return nil, err
			}
			var body struct{ Layers, Manifests []ocispec.Descriptor }
			if err := json.Unmarshal(response.Body, &body); err != nil {
				return nil, fmt.Errorf("%s: the manifest is not valid: %w", r, err)
			}
			if m.digest == "" {
				m.digest = want
			}
			m.layers, ref = body.Layers, defaultEntry(body.Manifests)
			if ref == "" {
				break
			}
		}
		return m, nil
	})
	m, _ := found.(manifest)
	return m, err
}

func defaultEntry(index []ocispec.Descriptor) string {
	for _, entry := range index {
		if p := entry.Platform; entry.Digest.Validate() == nil &&
			(p == nil || p.OS == "linux" && p.Architecture == "amd64") {
			return entry.Digest.String()
		}
	}
	return ""
}

// blob returns a layer.
func (r *registry) blob(layer digest.Digest) ([]byte, error) {
	what := "the layer of " + r.String()
	if layer.Validate() != nil {
		return nil, &Error{Err: verify(what, nil, layer)}
	}
	return r.download(r.ask("blob", layer.String()), what, func() ([]byte, error) {
		response, err := r.get(&url.URL{Path: "blobs/" + layer.String()}, "")
		if err != nil {
			return nil, err
		}
		return response.Body, verify(what, response.Body, layer)
	})
}

// isLocal reports whether Flux tries plain HTTP on a registry unasked.
func isLocal(hostname string) bool {
	ip := net.ParseIP(hostname)
	return hostname == "localhost" || strings.HasSuffix(hostname, ".localhost") || ip.IsLoopback() ||
		ip.To4().IsPrivate()
}
