package gitremote

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/source/web"
)

// HTTP says how to reach a server by Git's smart HTTP protocol.
type HTTP struct {
	Client        web.Client
	Authorization string        // the header's value, if any
	Fallback      func() string // gives another, once the server has refused that
}

// OverHTTP returns the repository at an http or https URL.
func OverHTTP(u *url.URL, limits limit.Limits, options HTTP) *Remote {
	return &Remote{url: u, limits: limits, transport: &httpTransport{HTTP: options, base: u}}
}

type httpTransport struct {
	HTTP
	base *url.URL
}

func (t *httpTransport) advertise(ctx context.Context) (*packp.AdvRefs, error) {
	u := t.base.JoinPath("info/refs")
	u.RawQuery = "service=git-upload-pack"
	response, err := web.Get(ctx, t.Client, u, http.Header{"Authorization": {t.Authorization}})
	if status := web.Status(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		if other := t.Fallback(); other != "" {
			t.Authorization = other
			response, err = web.Get(ctx, t.Client, u, http.Header{"Authorization": {other}})
		}
	}
	if err != nil {
		return nil, err
	}
	// Azure DevOps shows strangers its sign-in page, under this status.
	if response.Code == http.StatusNonAuthoritativeInfo {
		return nil, fmt.Errorf("%s: %w", web.Public(t.base), ErrDenied)
	}
	advertised, err := decodeAdvertisement(bytes.NewReader(response.Body))
	if err != nil {
		if !web.SameOrigin(t.base, response.URL) { // probably a sign-in page
			return nil, fmt.Errorf("%s: %w", web.Public(t.base), ErrDenied)
		}
		return nil, fmt.Errorf("%s: %w", web.Public(t.base), ErrNotRepository)
	}
	// A repository that has moved redirects only the first request.
	if dir, found := strings.CutSuffix(response.URL.Path, "/info/refs"); found {
		if !web.SameOrigin(t.base, response.URL) {
			t.Authorization = ""
		}
		t.base = &url.URL{Scheme: response.URL.Scheme, Host: response.URL.Host, Path: dir}
	}
	return advertised, nil
}

func (t *httpTransport) uploadPack(ctx context.Context, request []byte) ([]byte, error) {
	response, err := web.Send(ctx, t.Client, http.MethodPost, t.base.JoinPath("git-upload-pack"), http.Header{
		"Authorization": {t.Authorization},
		"Content-Type":  {"application/x-git-upload-pack-request"},
		"Accept":        {"application/x-git-upload-pack-result"},
	}, request)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}
