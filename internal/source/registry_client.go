package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/source/web"
)

var errRegistryDenied = errors.New("the registry refuses access")

// A session is what has been learnt about a registry in this run.
type session struct {
	tokens, anonymousTokens auth.Cache
	scheme                  atomic.Int32 // index of the one that answered
	usedMachine             atomic.Bool  // the machine's login was sent
}

func (r *registry) session() *session {
	return r.fetcher.sessions.Get(question{cache.KeyOf(r.host).With(r.schemes...), r.identity}, func() *session {
		return &session{tokens: auth.NewCache(), anonymousTokens: auth.NewCache()}
	})
}

// call runs requests with the source's login, or else the machine's.
func (r *registry) call(do func(*remote.Repository) error) error {
	s := r.session()
	err := r.callAs(s.tokens, func() login {
		if !r.mayUseMachine() {
			return r.login
		}
		machine := r.registryLogin(r.host)
		s.usedMachine.Store(machine != login{})
		return machine
	}, do)
	// An expired login on this machine must not lock us out of what is public.
	if denied(err) && s.usedMachine.Load() {
		return r.callAs(s.anonymousTokens, nobody, do)
	}
	return err
}

func nobody() login { return login{} }

// borrowed reports whether only the machine's login can read a manifest. Pulling with
// that login and asking afterwards spares the small quota that strangers have.
func (r *registry) borrowed(ref string) bool {
	s := r.session()
	if r.hidden || !s.usedMachine.Load() {
		return false
	}
	err := r.callAs(s.anonymousTokens, nobody, func(repository *remote.Repository) error {
		_, err := repository.Resolve(r.ctx, ref)
		return err
	})
	return denied(err) || web.Status(err) == http.StatusNotFound
}

// callAs runs requests with a login, by the first scheme that the registry speaks.
func (r *registry) callAs(tokens auth.Cache, who func() login, do func(*remote.Repository) error) error {
	s := r.session()
	var first error
	for i := int(s.scheme.Load()); i < len(r.schemes); i++ {
		plain, err := r.fetcher.pool.Client(r.route, &url.URL{Scheme: r.schemes[i], Host: r.host}, r.host)
		if err != nil {
			return err
		}
		client := &registryClient{
			who:       who,
			member:    &auth.Client{Client: plain, Cache: tokens, Credential: r.credential(who)},
			anonymous: &auth.Client{Client: plain, Cache: s.anonymousTokens},
		}
		err = do(&remote.Repository{
			Client: client, Reference: r.reference(""), PlainHTTP: r.schemes[i] == "http",
			TagListPageSize: 1000, MaxMetadataBytes: r.fetcher.options.Limits.ArchiveSize,
		})
		if err != nil {
			err = fmt.Errorf("%s: %w", r, err)
		}
		if client.answered || isLimit(err) {
			s.scheme.Store(int32(i)) //nolint:gosec // there are at most two
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

func (r *registry) credential(who func() login) auth.CredentialFunc {
	return func(_ context.Context, host string) (auth.Credential, error) {
		if host != r.host {
			return auth.EmptyCredential, nil
		}
		l := who()
		return auth.Credential{
			Username: l.user, Password: l.password, AccessToken: l.token, RefreshToken: l.refreshToken,
		}, nil
	}
}

// A registryClient sends oras-go's requests. It adds two habits of go-containerregistry,
// with which Flux reads an OCIRepository.
type registryClient struct {
	who               func() login
	member, anonymous *auth.Client
	// answered says that the scheme is right. A TLS port answers plain HTTP with 400.
	answered bool
}

func (c *registryClient) Do(request *http.Request) (*http.Response, error) {
	response, err := c.send(request)
	if err == nil {
		err = web.Refusal(response)
	}
	refusal, ofTokenService := errors.AsType[*errcode.ErrorResponse](err)
	status := web.Status(err)
	switch {
	case errors.Is(err, auth.ErrBasicCredentialNotFound),
		ofTokenService && refusal.StatusCode < http.StatusRequestTimeout:
		err = errRegistryDenied
	case ofTokenService:
		err = fmt.Errorf("the token service answers %w", &web.StatusError{Code: refusal.StatusCode, From: refusal.URL})
	case err != nil && (status == 0 || status == http.StatusBadRequest):
		return nil, web.Unquoted(err)
	}
	c.answered = true
	if err != nil {
		return nil, err
	}
	return response, nil
}

// send leaves open the answers that it drops, since they are in memory.
func (c *registryClient) send(request *http.Request) (*http.Response, error) {
	response, err := c.member.Do(request)
	if err != nil {
		return nil, err
	}
	last, status := response.Request, response.StatusCode
	isRedirected := !web.SameOrigin(request.URL, last.URL)
	switch {
	case isRedirected && status == http.StatusUnauthorized:
		// A vanity host has sent us to the real registry, which gets no login.
		again := request.Clone(request.Context())
		again.URL, again.Host, again.Response = last.URL, "", last.Response
		return c.anonymous.Do(again)
	case !isRedirected && last.Header.Get("Authorization") == "" &&
		(status == http.StatusNotFound || status == http.StatusForbidden):
		if authorization := c.signIn(request); authorization != "" {
			again := request.Clone(request.Context())
			again.Header.Set("Authorization", authorization)
			return c.member.Do(again)
		}
	}
	return response, nil
}

// signIn returns the Authorization for a registry that hides its repositories from
// strangers, and so challenges only at /v2/, if at all.
func (c *registryClient) signIn(request *http.Request) string {
	ping := request.Clone(request.Context())
	ping.Method, ping.URL.Path, ping.URL.RawQuery = http.MethodGet, "/v2/", ""
	response, err := c.member.Do(ping)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	return cmp.Or(response.Request.Header.Get("Authorization"), c.who().authorization())
}

// isLocal reports whether Flux tries plain HTTP on a registry unasked.
func isLocal(hostname string) bool {
	ip := net.ParseIP(hostname)
	return hostname == "localhost" || strings.HasSuffix(hostname, ".localhost") || ip.IsLoopback() ||
		ip.To4().IsPrivate()
}
