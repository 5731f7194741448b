package source

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/preflux/preflux/internal/source/web"
	"github.com/preflux/preflux/object"
)

// A login is a credential for one server.
type login struct {
	user, password string
	token          string // sent as it is
	refreshToken   string // a registry exchanges it for a token
	sshKey         string
	knownHosts     string
}

// authorization returns the value of the header of that name, or "".
func (l login) authorization() string {
	switch {
	case l.token != "":
		return "Bearer " + l.token
	case l.user != "" || l.password != "":
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(l.user+":"+l.password))
	}
	return ""
}

// An identity is all that could make a server answer two sources differently.
type identity struct {
	login  login
	route  web.Route
	known  bool // login is what the cluster has
	hidden bool // the cluster has credentials that we lack
}

// An access is one source's way to its server.
type access struct {
	identity
	ctx     context.Context
	fetcher *Fetcher
	url     *url.URL    // without user and password
	field   object.Path // where the spec gives it
	secret  map[string][]byte
}

// references are the fields of a spec that bear on access.
type references struct {
	secret, cert, proxy *meta.LocalObjectReference
	provider            string
	serviceAccount      string
}

// open checks that a URL has one of the schemes and may be contacted, and
// gathers the credentials for it.
func (f *Fetcher) open(
	ctx context.Context, address string, field object.Path, refs references, secrets Secrets, schemes ...string,
) (*access, error) {
	u, err := web.Parse(address)
	if err != nil || !slices.Contains(schemes, u.Scheme) {
		return nil, &Error{
			Err:   fmt.Errorf("the URL must be %s://, then a host and a path", strings.Join(schemes, ":// or ")),
			Field: field,
		}
	}
	if err := f.allow(u.Host); err != nil {
		return nil, err
	}
	a := &access{ctx: ctx, fetcher: f, url: u, field: field}
	a.secret, a.known = secrets.get(refs.secret)
	a.hidden = !a.known && (refs.secret != nil || refs.serviceAccount != "" ||
		refs.provider != "" && refs.provider != "generic")
	password, _ := u.User.Password()
	a.login = login{
		user:     cmp.Or(value(a.secret, "username"), u.User.Username()),
		password: cmp.Or(value(a.secret, "password"), password),
	}
	u.User = nil

	// Git and older Helm repositories keep certificates beside the login.
	certificates, certField := a.secret, "secretRef"
	if refs.cert != nil {
		certificates, _ = secrets.get(refs.cert)
		certField = "certSecretRef"
	}
	a.route = web.Route{
		CA:   value(certificates, "ca.crt", "caFile"),
		Cert: value(certificates, "tls.crt", "certFile"),
		Key:  value(certificates, "tls.key", "keyFile"),
	}
	if _, err := a.client(); err != nil {
		return nil, mistake(certField, "%w", err)
	}
	if data, known := secrets.get(refs.proxy); known {
		proxy, err := web.Parse(value(data, "address"))
		if err != nil {
			return nil, mistake("proxySecretRef", "the address in Secret %s: %w", refs.proxy.Name, err)
		}
		if err := f.allow(proxy.Host); err != nil {
			return nil, err
		}
		if user := value(data, "username"); user != "" {
			proxy.User = url.UserPassword(user, value(data, "password"))
		}
		a.route.Proxy = proxy.String()
	}
	return a, nil
}

func (s Secrets) get(ref *meta.LocalObjectReference) (map[string][]byte, bool) {
	if s == nil || ref == nil {
		return nil, false
	}
	if data, known := s(ref.Name); known {
		return data, true
	}
	return nil, false
}

// value returns what a Secret has under the first of the keys that it sets.
func value(secret map[string][]byte, keys ...string) string {
	for _, key := range keys {
		if len(secret[key]) > 0 {
			return string(secret[key])
		}
	}
	return ""
}

func (a *access) client() (*http.Client, error) {
	return a.fetcher.pool.Client(a.route, a.url, a.url.Host)
}

// mayUseMachine reports whether the machine's credentials stand in for the source's.
func (a *access) mayUseMachine() bool {
	return a.fetcher.options.MachineCredentials && !a.known && a.login.password == ""
}

func (a *access) String() string { return web.Public(a.url) }
