package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/preflux/preflux/internal/limit"
)

// A mock is one loopback server that stands for every host. A connection to a host
// whose name begins with "public" claims an address from the range for documentation.
type mock struct {
	*httptest.Server
	mu     sync.Mutex
	asked  []string // each request's host, and its credential if it has one
	dialed map[string]int
}

type publicConn struct{ net.Conn }

func (publicConn) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort("203.0.113.1:80"))
}

// newMock redirects /a/b to http://a/b.
func newMock(t *testing.T) *mock {
	m := &mock{dialed: map[string]int{}}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.asked = append(m.asked, r.Host+r.Header.Get("Authorization"))
		if len(r.URL.Path) > 1 {
			http.Redirect(w, r, "http:/"+r.URL.Path, http.StatusFound)
		}
	}))
	t.Cleanup(m.Close)
	return m
}

func (m *mock) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, m.Listener.Addr().String())
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dialed[address]++
	// The name "rebound" leads to a public address only the first time.
	if err == nil && (strings.HasPrefix(address, "public") || address == "rebound:80" && m.dialed[address] == 1) {
		return publicConn{conn}, nil
	}
	return conn, err
}

func get(t *testing.T, pool *Pool, route Route, named, address string) error {
	t.Cleanup(pool.Close)
	client, err := pool.Client(route, &url.URL{Scheme: "http", Host: named}, named)
	if err != nil {
		t.Fatal(err)
	}
	u, _ := Parse("http://" + address)
	header := http.Header{}
	if u.Host == named {
		header.Set("Authorization", "+token")
	}
	_, err = Get(t.Context(), client, u, header)
	return err
}

func TestConfinedPool(t *testing.T) {
	for _, test := range []struct {
		named, address, asked string
		refused               bool
	}{
		{"public", "public/public2", "public+token public2", false},
		{"private", "private/private2/public", "private+token private2 public", false},
		{"public", "public/private", "public+token", true},
		{"public", "public/public2/private", "public+token public2", true},
		{"private", "private/public/private", "private+token public", true},
		{"rebound", "rebound/rebound", "rebound+token", true},
		// A URL in the named server's answer is held to the same rule.
		{"public", "public2", "public2", false},
		{"private", "private2", "private2", false},
		{"public", "private", "", true},
	} {
		m := newMock(t)
		err := get(t, &Pool{Limits: limit.Default(), Dial: m.dial, Confined: true}, Route{}, test.named, test.address)
		asked := strings.Join(m.asked, " ")
		if errors.Is(err, ErrPrivateAddress) != test.refused || (err != nil) != test.refused || asked != test.asked {
			t.Errorf("%s: got %v after asking %q, want %q", test.address, err, asked, test.asked)
		}
		if err := get(t, &Pool{Limits: limit.Default(), Dial: m.dial}, Route{}, test.named, test.address); err != nil {
			t.Errorf("%s: a pool that is not confined gives %v", test.address, err)
		}
	}
}

func TestOpenConnectionIsNoWayAround(t *testing.T) {
	m := newMock(t)
	pool := &Pool{Limits: limit.Default(), Dial: m.dial, Confined: true}
	if err := get(t, pool, Route{}, "private", "private"); err != nil {
		t.Fatal(err)
	}
	if err := get(t, pool, Route{}, "public", "public/private"); !errors.Is(err, ErrPrivateAddress) {
		t.Errorf("got %v", err)
	}
}

func TestConfinedPoolBehindAProxy(t *testing.T) {
	m := newMock(t)
	pool := &Pool{Limits: limit.Default(), Dial: m.dial, Confined: true}
	route := Route{Proxy: "http://proxy"}
	if err := get(t, pool, route, "203.0.113.1", "203.0.113.1/203.0.113.2"); err != nil {
		t.Error(err)
	}
	if err := get(t, pool, route, "203.0.113.1", "203.0.113.1/"+m.Listener.Addr().String()); !errors.Is(err,
		ErrPrivateAddress) {
		t.Errorf("got %v", err)
	}
}

func TestOwnDialerRefusesLoopback(t *testing.T) {
	_, err := new(Pool).dialer(true)(t.Context(), "tcp", newMock(t).Listener.Addr().String())
	if !errors.Is(err, ErrPrivateAddress) {
		t.Errorf("got %v", err)
	}
}

func TestIsPrivateIP(t *testing.T) {
	for private, addresses := range map[bool]string{
		true: "127.0.0.2 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 :: ::1 fd00::1 fe80::1%a " +
			"::ffff:10.0.0.1 64:ff9b::a00:1",
		false: "203.0.113.1 2001:db8::1 ::ffff:203.0.113.1 64:ff9b::cb00:7101",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPrivateIP(netip.MustParseAddr(address)) != private {
				t.Errorf("%s: want %t", address, private)
			}
		}
	}
}
