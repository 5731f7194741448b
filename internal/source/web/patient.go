package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/preflux/preflux/internal/limit"
)

const attempts = 5

// patient reads each answer to its end before returning it, so that a download
// that breaks off is tried again just as a 503 is.
type patient struct {
	router *router
	limits limit.Limits
}

// received is a body that is already in memory.
type received struct {
	io.Reader
	data    []byte
	private bool // it came from a private address
}

func (*received) Close() error { return nil }

// A brokenOff is a failure after the answer had begun.
type brokenOff struct{ error }

func (b brokenOff) Error() string { return "the download broke off: " + b.error.Error() }
func (b brokenOff) Unwrap() error { return b.error }

func (p *patient) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	// Refusals are not progress, so one watch covers all the attempts.
	watch := NewWatch(ctx, p.limits)
	defer watch.Stop()
	pause := min(250*time.Millisecond, p.limits.Stall/100)
	for attempt := 1; ; attempt, pause = attempt+1, 2*pause {
		response, err := p.try(watch, request)
		if cause := context.Cause(watch); cause != nil {
			return nil, cause
		}
		if attempt == attempts || !transient(response, err) {
			return response, err
		}
		wait := max(pause, retryAfter(response))
		if wait >= p.limits.Stall {
			return response, err
		}
		select {
		case <-time.After(wait):
		case <-watch.Done():
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			return response, err
		}
	}
}

func (p *patient) try(watch *Watch, request *http.Request) (response *http.Response, err error) {
	request = request.WithContext(watch)
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	response, private, err := p.router.send(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	// The error that net/http would give quotes it, query and all.
	if _, err := url.Parse(response.Header.Get("Location")); err != nil && response.StatusCode/100 == 3 {
		return nil, errors.New("the server redirects to a malformed URL")
	}
	var data []byte
	if response.StatusCode/100 == 2 {
		watch.Progress()
		data, err = watch.ReadAll(response.Body, response.ContentLength)
	} else {
		data, _ = io.ReadAll(io.LimitReader(response.Body, 64<<10))
	}
	if _, tooLarge := errors.AsType[*limit.Error](err); tooLarge {
		return nil, err
	}
	if err != nil {
		return nil, brokenOff{err}
	}
	response.Body = &received{Reader: bytes.NewReader(data), data: data, private: private}
	return response, nil
}

// transient reports whether asking again may help. It does not when the name
// is unknown, the connection is refused or the certificate is wrong.
func transient(response *http.Response, err error) bool {
	if err == nil {
		code := response.StatusCode
		return code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
	}
	if _, broken := errors.AsType[brokenOff](err); broken {
		return true
	}
	if failure, found := errors.AsType[*net.OpError](err); found {
		return failure.Op == "read" || failure.Op == "write"
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func retryAfter(response *http.Response) time.Duration {
	if response == nil {
		return 0
	}
	value := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return 0
}

// A Watch is a context that ends when a download makes no progress.
type Watch struct {
	context.Context
	limits limit.Limits
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

// ErrStalled is in the cause of a [Watch] that ran out.
var ErrStalled = errors.New("stalled")

// NewWatch starts a watch. The caller must stop it.
func NewWatch(ctx context.Context, limits limit.Limits) *Watch {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limits.Stall, func() {
		cancel(fmt.Errorf("%w: %w", ErrStalled, &limit.Error{
			What: fmt.Sprintf("nothing arrived for %v", limits.Stall), Flag: "max-stall",
		}))
	})
	return &Watch{ctx, limits, timer, cancel}
}

// Progress restarts the clock.
func (w *Watch) Progress() { w.timer.Reset(w.limits.Stall) }

// Stop ends the watch.
func (w *Watch) Stop() {
	w.timer.Stop()
	w.cancel(nil)
}

// Reader returns r, counting what is read as progress and failing once it has
// given more than a download may hold.
func (w *Watch) Reader(r io.Reader) io.Reader { return &watched{r, w, w.limits.ArchiveSize} }

// ReadAll reads r through [Watch.Reader]. A negative size is an unknown one.
func (w *Watch) ReadAll(r io.Reader, size int64) ([]byte, error) {
	switch {
	case size < 0:
		return io.ReadAll(w.Reader(r))
	case size > w.limits.ArchiveSize:
		return nil, TooLarge(w.limits)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(w.Reader(r), data)
	return data, err
}

// TooLarge returns the error for a download that is past the limit.
func TooLarge(limits limit.Limits) error {
	return &limit.Error{
		What: "the download is larger than " + limit.Bytes(limits.ArchiveSize), Flag: "max-archive-size",
	}
}

type watched struct {
	from  io.Reader
	watch *Watch
	left  int64
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.from.Read(p)
	w.watch.Progress()
	w.left -= int64(n)
	if w.left < 0 {
		return 0, TooLarge(w.watch.limits)
	}
	return n, err
}
