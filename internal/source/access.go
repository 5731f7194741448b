package source

import (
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
	hidden bool // the cluster has credentials, a certificate or a proxy that we lack
}

// An access is one source's way to its server.
type access struct {
	identity
	ctx     context.Context
	fetcher *Fetcher
	url     *url.URL    // without user and password
	field   object.Path // where the spec gives it
	secret  Secret
	// scp is the address as it was written, if that was as user@host:path.
	scp string
	// mirrored says that [Options.Rewrite] has put another server in the place of Flux's.
	mirrored bool
}

// A target is the fields of a spec that bear on access.
type target struct {
	address string
	field   object.Path // where the spec gives the address
	schemes []string
	// mayBeSCP allows user@host:path.
	mayBeSCP bool
	// isRewritten says that the address is made from one that [Options.Rewrite] has seen.
	isRewritten bool

	secret, cert, proxy *meta.LocalObjectReference
	// certInSecret says that the login's Secret may hold certificates too.
	certInSecret bool
	// cloudIdentity says that the cluster signs in as itself.
	cloudIdentity bool
}

func (t target) parse(address string) (*url.URL, error) {
	if t.mayBeSCP {
		address = fromSCP(address)
	}
	return web.Parse(address)
}

func isCloud(provider string) bool { return provider != "" && provider != "generic" }

// open checks that a URL has one of the schemes and may be contacted, and finds
// the route to it. The address of every source, base, file and submodule is read here.
func (f *Fetcher) open(ctx context.Context, t target, cluster Cluster) (*access, error) {
	address := t.address
	if !t.isRewritten {
		address = f.rewrite(address)
	}
	u, err := t.parse(address)
	if err != nil || !slices.Contains(t.schemes, u.Scheme) {
		return nil, &Error{
			Err:   fmt.Errorf("the URL must be %s://, then a host and a path", strings.Join(t.schemes, ":// or ")),
			Field: t.field,
		}
	}
	if err := f.allow(u.Host); err != nil {
		return nil, err
	}
	a := &access{ctx: ctx, fetcher: f, url: u, field: t.field}
	if t.mayBeSCP && fromSCP(address) != address {
		a.scp = address
	}
	if original, err := t.parse(t.address); err == nil && !web.SameOrigin(original, u) {
		a.mirrored, cluster = true, Cluster{}
	}
	a.login.user = u.User.Username()
	a.login.password, _ = u.User.Password()
	u.User = nil
	a.secret, a.known = cluster.secret(t.secret)
	a.hidden = !a.known && (t.secret != nil || t.cloudIdentity)
	if err := a.useCertificates(t, cluster); err != nil {
		return nil, err
	}
	if err := a.useProxy(t.proxy, cluster); err != nil {
		return nil, err
	}
	return a, nil
}

func routeIn(secret Secret) web.Route {
	return web.Route{
		CA:   secret.value("ca.crt", "caFile"),
		Cert: secret.value("tls.crt", "certFile"),
		Key:  secret.value("tls.key", "keyFile"),
	}
}

func (a *access) useCertificates(t target, cluster Cluster) error {
	field := "certSecretRef"
	certificates, known := cluster.secret(t.cert)
	switch {
	case known:
		a.route = routeIn(certificates)
		if a.route == (web.Route{}) {
			return mistake(field, "Secret %s has neither ca.crt, nor tls.crt and tls.key", t.cert.Name)
		}
	case t.cert != nil:
		a.hidden = true
	case t.certInSecret:
		a.route, field = routeIn(a.secret), "secretRef"
		if a.route.Cert == "" || a.route.Key == "" { // Here, Flux passes over half a pair.
			a.route.Cert, a.route.Key = "", ""
		}
	}
	if _, err := a.client(); err != nil {
		return mistake(field, "%w", err)
	}
	return nil
}

func (a *access) useProxy(ref *meta.LocalObjectReference, cluster Cluster) error {
	secret, known := cluster.secret(ref)
	if !known {
		a.hidden = a.hidden || ref != nil
		return nil
	}
	proxy, err := web.Parse(secret.value("address"))
	if err != nil {
		return mistake("proxySecretRef", "the address in Secret %s: %w", ref.Name, err)
	}
	if user := secret.value("username"); user != "" {
		proxy.User = url.UserPassword(user, secret.value("password"))
	}
	a.route.Proxy = proxy.String()
	return a.fetcher.allow(proxy.Host)
}

func (a *access) client() (*http.Client, error) {
	return a.fetcher.pool.Client(a.route, a.url, a.url.Host)
}

// mayUseMachine reports whether the machine's credentials stand in for the source's.
func (a *access) mayUseMachine() bool {
	return a.fetcher.options.MachineCredentials && !a.known && a.login.password == ""
}

// isAnonymous reports whether Flux is known to send no credentials.
func (a *access) isAnonymous() bool {
	return !a.hidden && a.login == login{user: a.login.user}
}

func (a *access) String() string { return web.Public(a.url) }
