package web

import (
	"bytes"
	"context"
	"errors"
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
	response, err := p.persist(request)
	if isRateLimit(response) {
		response, err = p.waitForTurn(request, response)
	}
	if err != nil {
		return nil, err
	}
	if err := chargePage(request.Context(), response.ContentLength, p.limits); err != nil {
		return nil, err
	}
	return response, nil
}

// firstPause is how long to wait before asking a second time.
func (p *patient) firstPause() time.Duration { return min(250*time.Millisecond, p.limits.Stall/100) }

// persist sends a request until it gets an answer that is not a passing fault.
func (p *patient) persist(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	// Refusals are not progress, so one watch covers all the attempts.
	watch := NewWatch(ctx, p.limits)
	defer watch.Stop()
	pause := p.firstPause()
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
	request = request.Clone(watch)
	if request.UserAgent() == "" {
		request.Header.Set("User-Agent", "preflux")
	}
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
	switch {
	case request.Method == http.MethodHead:
	case response.StatusCode/100 == 2:
		watch.Progress()
		data, err = watch.ReadAll(response.Body, response.ContentLength)
		response.ContentLength = int64(len(data))
	default:
		data, _ = io.ReadAll(io.LimitReader(response.Body, 64<<10))
	}
	// GitHub reports its rate limits as 403, which must not pass for a wrong password.
	if response.StatusCode == http.StatusForbidden &&
		(response.Header.Get("Retry-After") != "" || response.Header.Get("X-Ratelimit-Remaining") == "0") {
		response.StatusCode = http.StatusTooManyRequests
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
		return code >= 500 || code == http.StatusRequestTimeout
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
