package gitremote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/ssh/knownhosts"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/net/proxy"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/source/web"
)

// SSH says how to reach a server with the key in a Secret.
type SSH struct {
	User            string
	Key, Passphrase string
	KnownHosts      string
	Proxy           string // a socks5 URL, if any
	Dial            web.Dial
	Slots           Slots
}

// Slots bound how many SSH connections are open at once. By default, sshd drops
// some of any more than ten that arrive together.
type Slots chan struct{}

// NewSlots returns the slots for a run.
func NewSlots() Slots { return make(Slots, 8) }

func (s Slots) take() (release func()) {
	s <- struct{}{}
	return func() { <-s }
}

type sshServer struct {
	SSH
	url    *url.URL
	limits limit.Limits
}

func (s *sshServer) advertise(ctx context.Context) (advertised *packp.AdvRefs, err error) {
	err = s.inSession(ctx, func(ctx context.Context, session transport.UploadPackSession) error {
		advertised, err = advertisedBy(ctx, session)
		return err
	})
	return advertised, err
}

func (s *sshServer) pack(ctx context.Context, advertised *packp.AdvRefs, wanted selection) (pack []byte, err error) {
	err = s.inSession(ctx, func(ctx context.Context, session transport.UploadPackSession) error {
		pack, err = packFrom(ctx, session, advertised, wanted)
		return err
	})
	return pack, err
}

// inSession connects for one exchange.
func (s *sshServer) inSession(ctx context.Context, do func(context.Context, transport.UploadPackSession) error) error {
	login, err := s.login()
	if err != nil {
		return err
	}
	defer s.Slots.take()()
	watch := web.NewWatch(ctx, s.limits)
	defer watch.Stop()
	id := rand.Text()
	dialers.Store(id, dialer(func(context.Context, string, string) (net.Conn, error) { return s.dial(watch) }))
	defer dialers.Delete(id)

	endpoint := &transport.Endpoint{
		Protocol: "ssh", Host: s.url.Hostname(), Path: s.url.Path,
		Proxy: transport.ProxyOptions{URL: dialerScheme + "://" + id},
	}
	session, err := gitssh.NewClient(nil).NewUploadPackSession(endpoint, login)
	if err == nil {
		defer session.Close()
		err = do(watch, session)
	}
	switch {
	case err == nil:
		return nil
	case watch.Err() != nil:
		return context.Cause(watch)
	case errors.Is(err, transport.ErrRepositoryNotFound):
		// Forges do not tell a missing repository from one that we may not read.
		return fmt.Errorf("%w, or has no such repository", ErrDenied)
	case strings.Contains(err.Error(), "unable to authenticate"): // The library has no type for this.
		return fmt.Errorf("%w to the SSH key", ErrDenied)
	}
	return err
}

func (s *sshServer) address() string {
	return net.JoinHostPort(s.url.Hostname(), cmp.Or(s.url.Port(), "22"))
}

// login returns the key to offer and the keys to expect, read as Flux reads them.
func (s *sshServer) login() (*gitssh.PublicKeys, error) {
	if s.Key == "" {
		return nil, fmt.Errorf("%w without an SSH key", ErrDenied)
	}
	login, err := gitssh.NewPublicKeys(cmp.Or(s.User, "git"), []byte(s.Key), s.Passphrase)
	if err != nil {
		return nil, fmt.Errorf("%w: the identity is not an SSH private key that the password opens", ErrDenied)
	}
	check, algorithms, err := knownhosts.New([]byte(s.KnownHosts))
	if err != nil {
		return nil, fmt.Errorf("%w, as it is malformed", ErrHostKey)
	}
	login.HostKeyAlgorithms = algorithms
	login.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		// Only the URL's name counts, not a proxy's address or a name from ~/.ssh/config.
		if check(s.address(), &net.TCPAddr{IP: net.IPv4zero}, key) != nil {
			return fmt.Errorf("%w, %s", ErrHostKey, ssh.FingerprintSHA256(key))
		}
		return nil
	}
	return login, nil
}

// dial opens a connection that keeps the limits, and ends with the watch.
func (s *sshServer) dial(watch *web.Watch) (net.Conn, error) {
	var through proxy.ContextDialer = dialer(s.Dial)
	if s.Proxy != "" {
		u, err := web.Parse(s.Proxy)
		if err != nil {
			return nil, err
		}
		socks, _ := proxy.FromURL(u, dialer(s.Dial))
		through, _ = socks.(proxy.ContextDialer)
	}
	if through == nil {
		return nil, errors.New("only a socks5 proxy can carry SSH")
	}
	conn, err := through.DialContext(watch, "tcp", s.address())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(watch, func() { _ = conn.Close() })
	return watchedConn{conn, watch.Reader(conn)}, nil
}

type watchedConn struct {
	net.Conn
	watched io.Reader
}

func (c watchedConn) Read(p []byte) (int, error) { return c.watched.Read(p) }

// go-git takes no dialer for SSH, but it takes a proxy's URL and looks that up by
// its scheme. The host in a URL of this scheme is a key of dialers.
const dialerScheme = "preflux"

var dialers sync.Map

func findDialer(u *url.URL, _ proxy.Dialer) (proxy.Dialer, error) {
	found, known := dialers.Load(u.Host)
	if !known {
		return nil, errors.New("there is no such proxy")
	}
	return found.(dialer), nil
}

type dialer web.Dial

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return d(context.Background(), network, address)
}

func (d dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return d(ctx, network, address)
}
