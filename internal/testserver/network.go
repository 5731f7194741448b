// Package testserver runs real servers of every kind of source, on loopback.
//
// A [Network] gives them any address, such as "git.test:443", and its
// [Network.Dial] reaches those and nothing else. Tests can therefore run in
// parallel and never leave the machine. [ServeCase] does this for a recorded
// case, and [LoadCase] reads what Flux made of it.
package testserver

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"
)

// A Network is a set of servers that end with the test.
type Network struct {
	t testing.TB

	mu          sync.Mutex
	listeners   map[string]string // the real address of each
	requests    []Request
	connections int
}

// A Request is one that an HTTP server of a [Network] got.
type Request struct {
	Method, Host, Path string
	Header             http.Header
}

// NewNetwork returns a network with no servers.
func NewNetwork(t testing.TB) *Network { return &Network{t: t, listeners: map[string]string{}} }

// Listen returns the listener for an address, which is a host and a port.
func (n *Network) Listen(address string) net.Listener {
	listener, err := new(net.ListenConfig).Listen(n.t.Context(), "tcp", "127.0.0.1:0")
	check(n.t, err)
	n.t.Cleanup(func() { _ = listener.Close() })
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners[address] = listener.Addr().String()
	return listener
}

// Dial connects to a server of the network, and refuses any other address.
func (n *Network) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	n.mu.Lock()
	actual, served := n.listeners[address]
	n.connections++
	n.mu.Unlock()
	if !served {
		return nil, &net.OpError{Op: "dial", Net: network, Err: fmt.Errorf("nothing is served at %s", address)}
	}
	return new(net.Dialer).DialContext(ctx, "tcp", actual)
}

// Loopback returns where an address is really served, for a program that cannot be
// given [Network.Dial].
func (n *Network) Loopback(address string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.listeners[address]
}

// Connections returns how often [Network.Dial] was called.
func (n *Network) Connections() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.connections
}

// Requests returns every HTTP request so far.
func (n *Network) Requests() []Request {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.requests)
}

// HTTP serves plain HTTP at an address.
func (n *Network) HTTP(address string, handler http.Handler) {
	n.serve(n.Listen(address), handler)
}

// HTTPS serves HTTP/2 and HTTP/1.1 at an address, and returns the certificate to
// trust. If any clients are given, it admits only those.
func (n *Network) HTTPS(address string, handler http.Handler, clients ...Certificate) Certificate {
	host, _, _ := net.SplitHostPort(address)
	certificate, err := NewCertificate(host)
	check(n.t, err)
	pair, err := tls.X509KeyPair(certificate.Cert, certificate.Key)
	check(n.t, err)
	config := &tls.Config{
		Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}, ClientCAs: x509.NewCertPool(),
	}
	for _, client := range clients {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs.AppendCertsFromPEM(client.Cert)
	}
	n.serve(tls.NewListener(n.Listen(address), config), handler)
	return certificate
}

func (n *Network) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.mu.Lock()
		n.requests = append(n.requests, Request{r.Method, r.Host, r.URL.Path, r.Header.Clone()})
		n.mu.Unlock()
		handler.ServeHTTP(w, r)
	})
	go server.Serve(listener) //nolint:errcheck // It returns only when closed.
	n.t.Cleanup(func() { _ = server.Close() })
}

// A Certificate is self-signed, and in PEM like its key.
type Certificate struct{ Cert, Key []byte }

// NewCertificate returns a certificate for a host name or IP address.
func NewCertificate(host string) (Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Certificate{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: host}, NotBefore: time.Now().Add(-time.Hour),
		NotAfter: time.Now().Add(24 * time.Hour),
		IsCA:     true, BasicConstraintsValid: true,
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return Certificate{}, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return Certificate{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	}, err
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
