package web

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

// ErrPrivateAddress is the refusal of a [Pool] that is confined.
var ErrPrivateAddress = errors.New("a public server sends the request on to a private address, which an untrusted " +
	"run does not follow")

// A router chooses the connections for each request of one client.
type router struct {
	pool  *Pool
	route Route
	named *url.URL // the server that the source names
	home  string   // the host that is shown the certificate
}

// send makes one request. In a confined pool, it also reports whether the answer
// came from a private address.
func (r *router) send(request *http.Request) (response *http.Response, private bool, err error) {
	key := transportKey{route: r.route}
	if !strings.EqualFold(request.URL.Host, r.home) {
		key.route.Cert, key.route.Key = "", ""
	}
	through, err := r.pool.transport(key)
	if err != nil {
		return nil, false, err
	}
	if !r.pool.Confined {
		response, err = through.RoundTrip(request)
		return response, false, err
	}

	key.publicOnly = !r.mayBePrivate(request, through)
	if through.usesProxy(request.URL) {
		// The proxy dials, so the most that is known is what the name means here.
		some, all := resolvesToPrivate(request.Context(), request.URL.Hostname())
		if key.publicOnly && some {
			return nil, false, ErrPrivateAddress
		}
		response, err = through.RoundTrip(request)
		return response, all, err
	}
	if through, err = r.pool.transport(key); err != nil {
		return nil, false, err
	}
	var reached atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		reached.Store(isPrivate(info.Conn.RemoteAddr().String()))
	}}
	response, err = through.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if err == nil {
		r.pool.reached.Store(strings.ToLower(request.URL.Host), reached.Load())
	}
	return response, reached.Load(), err
}

// mayBePrivate reports whether a request goes to the server that the source names,
// or was asked for by a server at a private address.
func (r *router) mayBePrivate(request *http.Request, through *transport) bool {
	if redirect := request.Response; redirect != nil {
		body, _ := redirect.Body.(*received)
		return body != nil && body.private
	}
	if strings.EqualFold(request.URL.Host, r.named.Host) {
		return true
	}
	// A chart's URL in an index, a token service, or a Git repository that has moved.
	ctx := request.Context()
	if through.usesProxy(r.named) {
		_, all := resolvesToPrivate(ctx, r.named.Hostname())
		return all
	}
	if private, known := r.pool.reached.Load(strings.ToLower(r.named.Host)); known {
		return private.(bool)
	}
	// The index came from the cache.
	conn, err := r.pool.dialer(false)(ctx, "tcp",
		net.JoinHostPort(r.named.Hostname(), cmp.Or(r.named.Port(), usualPort(r.named))))
	if err != nil {
		return false
	}
	defer conn.Close()
	private := isPrivate(conn.RemoteAddr().String())
	r.pool.reached.Store(strings.ToLower(r.named.Host), private)
	return private
}

func usualPort(u *url.URL) string {
	if u.Scheme == "http" {
		return "80"
	}
	return "443"
}

func (t *transport) usesProxy(u *url.URL) bool {
	proxy, _ := t.plain.Proxy(&http.Request{URL: u})
	return proxy != nil
}

// dialer judges the address that is dialled and not the name, whose answer can
// change between two lookups.
func (p *Pool) dialer(publicOnly bool) Dial {
	switch {
	case p.Dial == nil && !publicOnly:
		return new(net.Dialer).DialContext
	case p.Dial == nil:
		return (&net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
			return checkPublic(address)
		}}).DialContext
	case !publicOnly:
		return p.Dial
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := p.Dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if err := checkPublic(conn.RemoteAddr().String()); err != nil {
			_ = conn.Close()
			return nil, err
		}
		return conn, nil
	}
}

func checkPublic(address string) error {
	if isPrivate(address) {
		return ErrPrivateAddress
	}
	return nil
}

func resolvesToPrivate(ctx context.Context, host string) (some, all bool) {
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // Perhaps only the proxy can.
	private := 0
	for _, address := range addresses {
		if isPrivateIP(address) {
			private++
		}
	}
	return private > 0, private > 0 && private == len(addresses)
}

// isPrivate reports whether IP:PORT is anything but an address on the internet.
func isPrivate(address string) bool {
	parsed, err := netip.ParseAddrPort(address)
	return err != nil || isPrivateIP(parsed.Addr())
}

var (
	// reserved are the ranges that netip counts as global unicast, though they are
	// not routed on the internet. Clouds keep services of their own in the second.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"),
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("::/96"), netip.MustParsePrefix("64:ff9b:1::/48"), netip.MustParsePrefix("fec0::/10"),
	}
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

func isPrivateIP(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	if nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	return !ip.IsGlobalUnicast() || ip.IsPrivate() ||
		slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(ip) })
}
