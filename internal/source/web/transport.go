package web

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"sync"
)

// A transport lets the first request to a host connect before the others start.
// A run begins with dozens at once, and net/http would shake hands for each, only
// to learn that HTTP/2 carries them all on one connection.
type transport struct {
	plain     *http.Transport
	connected sync.Map // host to a channel, closed once that request has connected or failed
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" {
		return t.plain.RoundTrip(request)
	}
	ctx := request.Context()
	stored, waiting := t.connected.LoadOrStore(request.URL.Host, make(chan struct{}))
	connected := stored.(chan struct{})
	if waiting {
		select {
		case <-connected:
			return t.plain.RoundTrip(request)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	release := sync.OnceFunc(func() { close(connected) })
	defer release()
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { release() }}
	return t.plain.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, trace)))
}
