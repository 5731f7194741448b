package gitremote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/net/proxy"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/source/web"
)

// SSH says how to reach a server by SSH.
type SSH struct {
	User            string
	Key, Passphrase string
	KnownHosts      string
	UseMachine      bool   // without a key, use the agent and what is in ~/.ssh
	Proxy           string // a socks5 URL, if any
	Dial            web.Dial
}

// OverSSH returns the repository at an ssh URL.
func OverSSH(u *url.URL, limits limit.Limits, options SSH) *Remote {
	return &Remote{url: u, limits: limits, transport: &sshTransport{SSH: options, url: u, limits: limits}}
}

// linger is how long a connection waits for the next exchange.
const linger = 2 * time.Second

type sshTransport struct {
	SSH
	url    *url.URL
	limits limit.Limits

	mu     sync.Mutex // held for an exchange, since servers limit sessions
	client *ssh.Client
	idle   *time.Timer
}

func (t *sshTransport) advertise(ctx context.Context) (*packp.AdvRefs, error) {
	advertised, _, err := t.exchange(ctx, []byte("0000"))
	return advertised, err
}

func (t *sshTransport) uploadPack(ctx context.Context, request []byte) ([]byte, error) {
	_, answer, err := t.exchange(ctx, request)
	return answer, err
}

// exchange runs git-upload-pack once.
func (t *sshTransport) exchange(
	ctx context.Context, request []byte,
) (advertised *packp.AdvRefs, answer []byte, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	watch := web.NewWatch(ctx, t.limits)
	defer watch.Stop()
	if t.idle == nil || !t.idle.Stop() {
		t.client, err = t.connect(watch)
	}
	if client := t.client; err == nil {
		hangUp := func() { _ = client.Close() }
		stop := context.AfterFunc(watch, hangUp)
		advertised, answer, err = t.run(watch, request)
		if stop() && err == nil {
			t.idle = time.AfterFunc(linger, hangUp)
			return advertised, answer, nil
		}
		hangUp()
	}
	return nil, answer, fmt.Errorf("%s: %w", web.Public(t.url), cmp.Or(context.Cause(watch), err))
}

func (t *sshTransport) run(watch *web.Watch, request []byte) (*packp.AdvRefs, []byte, error) {
	session, err := t.client.NewSession()
	if err != nil {
		return nil, nil, err
	}
	defer session.Close()
	input, _ := session.StdinPipe() // These fail only once the session has started.
	output, _ := session.StdoutPipe()
	name := t.url.Path
	if strings.HasPrefix(name, "/~") || strings.HasPrefix(name, "//") {
		name = name[1:]
	}
	if err := session.Start("git-upload-pack '" + strings.ReplaceAll(name, "'", `'\''`) + "'"); err != nil {
		return nil, nil, err
	}
	advertised, err := decodeAdvertisement(watch.Reader(output))
	if errors.Is(err, packp.ErrEmptyInput) {
		// Forges do not tell a missing repository from one that we may not read.
		return nil, nil, fmt.Errorf("%w, or has no such repository", ErrDenied)
	}
	if err != nil {
		return nil, nil, err
	}
	// If the server stops reading, its answer says why.
	_, _ = io.Copy(input, bytes.NewReader(request))
	_ = input.Close()
	answer, err := watch.ReadAll(output, -1)
	return advertised, answer, err
}

func (t *sshTransport) connect(ctx context.Context) (*ssh.Client, error) {
	address := net.JoinHostPort(t.url.Hostname(), cmp.Or(t.url.Port(), "22"))
	config, release, err := t.config(ctx, address)
	if err != nil {
		return nil, err
	}
	defer release()
	conn, err := t.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	client, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if err != nil {
		// The library has no type for this failure.
		if strings.Contains(err.Error(), "unable to authenticate") {
			return nil, fmt.Errorf("%w to the SSH keys that were offered", ErrDenied)
		}
		return nil, err
	}
	return ssh.NewClient(client, channels, requests), nil
}

func (t *sshTransport) dial(ctx context.Context, address string) (net.Conn, error) {
	if t.Proxy == "" {
		return t.Dial(ctx, "tcp", address)
	}
	u, err := web.Parse(t.Proxy)
	if err != nil {
		return nil, err
	}
	through, _ := proxy.FromURL(u, dialer(t.Dial))
	socks, isSOCKS := through.(proxy.ContextDialer)
	if !isSOCKS {
		return nil, errors.New("only a socks5 proxy can carry SSH")
	}
	return socks.DialContext(ctx, "tcp", address)
}

type dialer web.Dial

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return d(context.Background(), network, address)
}

func (d dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return d(ctx, network, address)
}
