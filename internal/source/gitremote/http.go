package gitremote

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/preflux/preflux/internal/source/web"
)

// An httpServer is reached by Git's smart HTTP protocol.
type httpServer struct {
	url           *url.URL
	client        *http.Client
	authorization string

	// The session knows where a repository has moved to, as only its first request is redirected.
	session transport.UploadPackSession
}

func (s *httpServer) advertise(ctx context.Context) (*packp.AdvRefs, error) {
	endpoint, err := transport.NewEndpoint(strings.TrimSuffix(web.Public(s.url), "/"))
	if err != nil {
		return nil, err
	}
	client := *s.client
	client.Transport = refusals{s.client.Transport}
	s.session, err = githttp.NewClient(&client).NewUploadPackSession(endpoint, header(s.authorization))
	if err != nil {
		return nil, err
	}
	advertised, err := advertisedBy(ctx, s.session)
	if _, ofRequest := errors.AsType[*url.Error](err); err != nil && !ofRequest {
		return nil, ErrNotRepository // The answer came, and is not Git's.
	}
	return advertised, web.Unquoted(err)
}

func (s *httpServer) pack(ctx context.Context, advertised *packp.AdvRefs, wanted selection) ([]byte, error) {
	return packFrom(ctx, s.session, advertised, wanted)
}

// refusals makes errors of the answers that go-git would quote or take for Git's.
type refusals struct{ next http.RoundTripper }

func (t refusals) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil || response.StatusCode/100 == 3 && response.Header.Get("Location") != "" {
		return response, err
	}
	err = web.Refusal(response)
	// A sign-in page is at the end of a redirect or, on Azure DevOps, under this status.
	isElsewhere := request.Method == http.MethodGet && !strings.HasSuffix(request.URL.Path, "/info/refs")
	if err == nil && (isElsewhere || response.StatusCode == http.StatusNonAuthoritativeInfo) {
		err = ErrDenied
	}
	if err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	return response, nil
}

// A header is the value of Authorization, as a login for go-git.
type header string

func (header) Name() string   { return "authorization" }
func (header) String() string { return "authorization" }

func (h header) SetAuth(request *http.Request) {
	if h != "" {
		request.Header.Set("Authorization", string(h))
	}
}
