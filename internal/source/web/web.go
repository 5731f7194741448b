// Package web is the HTTP client under every kind of source.
//
// Make a [Pool] for a run and ask it for a [Pool.Client]. Give that to a library, or to [Get].
// A request is tried again while the server is busy, is given up when nothing
// arrives, and has a bounded answer. Credentials do not follow a redirect to
// another host, and no error holds a URL's user, password or query.
package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/memo"
)

// A Dial opens a connection, as [net.Dialer.DialContext] does.
type Dial = func(ctx context.Context, network, address string) (net.Conn, error)

// A Route says how to reach a server. Certificates and keys are in PEM.
type Route struct {
	CA         string // trusted as well as the machine's authorities
	Cert, Key  string
	SkipVerify bool
	Proxy      string // a URL; if empty, the environment decides
}

// A Pool keeps the connections of a run.
type Pool struct {
	Limits limit.Limits
	Dial   Dial // nil means the network
	// Confined keeps a server at a public address from sending a request on to a
	// private one, by a redirect or by a URL in its answer.
	Confined bool

	transports memo.Map[transportKey, *transport]
	queues     memo.Map[string, *queue] // by host
	reached    sync.Map                 // from a host to whether it was last reached at a private address
	mu         sync.Mutex
	opened     []*http.Transport
}

// A transportKey keeps connections apart that one request may use and another not.
type transportKey struct {
	route      Route
	publicOnly bool
}

// Client returns a client that takes the route to the server that a source names,
// and to wherever that sends it. It shows its certificate to the host home alone.
func (p *Pool) Client(route Route, named *url.URL, home string) (*http.Client, error) {
	if _, err := p.transport(transportKey{route: route}); err != nil {
		return nil, err
	}
	next := &router{pool: p, route: route, named: named, home: home}
	return &http.Client{Transport: &patient{router: next, limits: p.Limits}, CheckRedirect: redirect}, nil
}

// Close closes the connections that are not in use.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, transport := range p.opened {
		transport.CloseIdleConnections()
	}
}

func (p *Pool) transport(key transportKey) (*transport, error) {
	return p.transports.Do(key, func() (*transport, error) {
		route := key.route
		//nolint:gosec // an OCIRepository's spec.insecure asks for it
		config := &tls.Config{InsecureSkipVerify: route.SkipVerify}
		if route.CA != "" {
			config.RootCAs, _ = x509.SystemCertPool()
			if config.RootCAs == nil {
				config.RootCAs = x509.NewCertPool()
			}
			if !config.RootCAs.AppendCertsFromPEM([]byte(route.CA)) {
				return nil, errors.New("ca.crt holds no PEM certificate")
			}
		}
		if route.Cert != "" || route.Key != "" {
			pair, err := tls.X509KeyPair([]byte(route.Cert), []byte(route.Key))
			if err != nil {
				return nil, errors.New("tls.crt and tls.key are not a PEM certificate and its key")
			}
			config.Certificates = []tls.Certificate{pair}
		}
		plain := &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         p.dialer(key.publicOnly),
			TLSClientConfig:     config,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 64,
			IdleConnTimeout:     30 * time.Second,
		}
		if route.Proxy != "" {
			proxy, err := Parse(route.Proxy)
			if err != nil {
				return nil, err
			}
			plain.Proxy = http.ProxyURL(proxy)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.opened = append(p.opened, plain)
		return &transport{plain: plain}, nil
	})
}

// redirect is stricter than net/http, which trusts subdomains and other ports.
func redirect(next *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return errors.New("more than 10 redirects")
	}
	next.Header.Del("Referer") // It would hold the query, where some put a token.
	if !KeepsLogin(via[0].URL, next.URL) {
		next.Header.Del("Authorization")
		next.Header.Del("X-Amz-Security-Token")
	}
	return nil
}

// KeepsLogin reports whether credentials follow a redirect: it stays where it is, or
// only moves from HTTP to HTTPS on the usual ports.
func KeepsLogin(from, to *url.URL) bool {
	isUpgrade := SameOrigin(from, &url.URL{Scheme: "http", Host: from.Hostname()}) &&
		SameOrigin(to, &url.URL{Scheme: "https", Host: from.Hostname()})
	return isUpgrade || SameOrigin(from, to)
}

// SameOrigin reports whether a credential for a may be sent to b.
func SameOrigin(a, b *url.URL) bool {
	host := func(u *url.URL) string {
		usual := map[string]string{"http": ":80", "https": ":443", "ssh": ":22"}[u.Scheme]
		return strings.TrimSuffix(strings.ToLower(u.Host), usual)
	}
	return a.Scheme == b.Scheme && host(a) == host(b)
}

// Parse parses an absolute URL. Its error does not quote the text, since there
// is no telling which part of a broken URL is a password.
func Parse(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		return nil, errors.New("the URL is not of the form scheme://host/path")
	}
	return u, nil
}

// Public returns the part of u that may be shown.
func Public(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// A Response is a complete answer.
type Response struct {
	Header http.Header
	Body   []byte
}

// A StatusError is an answer whose status is not 2xx. It leaves out what the
// server said, in case that repeats a credential.
type StatusError struct {
	Code int
	From *url.URL // what answered, after any redirects
}

// Refusal returns the error that an answer is, or nil.
func Refusal(response *http.Response) error {
	if response.StatusCode/100 == 2 {
		return nil
	}
	return &StatusError{Code: response.StatusCode, From: response.Request.URL}
}

func (e *StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", e.Code, http.StatusText(e.Code)))
}

// Status returns the status that err stands for, or 0.
func Status(err error) int {
	if status, found := errors.AsType[*StatusError](err); found {
		return status.Code
	}
	return 0
}

// Unquoted returns the cause of a failed request, without the URL that net/http
// puts around it. After a redirect, that may hold a signature.
func Unquoted(err error) error {
	if quoted, found := errors.AsType[*url.Error](err); found {
		return quoted.Err
	}
	return err
}

// Get asks a [Pool.Client] for a URL, and returns the answer.
func Get(ctx context.Context, client *http.Client, u *url.URL, header http.Header) (*Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid URL", Public(u))
	}
	for name, values := range header {
		if len(values) > 0 && values[0] != "" {
			request.Header[name] = values
		}
	}
	answer, err := client.Do(request)
	if err == nil {
		defer answer.Body.Close()
		err = Refusal(answer)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Public(u), Unquoted(err))
	}
	return &Response{Header: answer.Header, Body: answer.Body.(*received).data}, nil
}
