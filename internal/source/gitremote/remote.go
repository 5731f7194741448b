// Package gitremote reads single commits from a Git server.
//
// Make a [Remote] with [OverHTTP] or [OverSSH], list its [Remote.Refs] and
// [Remote.Fetch] a commit. Nothing touches the disk, and files stay compressed
// until they are read.
//
// go-git encodes the messages, but its transports are not used: they are
// chosen from a process-wide table, and cannot be given a dialer or limits.
package gitremote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/source/web"
)

// Causes that an error may wrap.
var (
	ErrNotRepository = errors.New("not a Git repository")
	ErrDenied        = errors.New("the server refuses access")
	ErrHostKey       = errors.New("known_hosts does not list the server's key")
	ErrNoCommit      = errors.New("no such commit")
)

// A transport carries the two exchanges of version 0 of Git's protocol.
type transport interface {
	advertise(ctx context.Context) (*packp.AdvRefs, error)
	uploadPack(ctx context.Context, request []byte) ([]byte, error)
}

// A Remote is a repository on a server. It is safe for concurrent use.
type Remote struct {
	url       *url.URL
	limits    limit.Limits
	transport transport

	once       sync.Once
	advertised *packp.AdvRefs
	err        error
}

// IsCommit reports whether text is a full commit id.
func IsCommit(text string) bool {
	return len(text) == 40 && strings.Trim(text, "0123456789abcdef") == ""
}

func (r *Remote) advertisement(ctx context.Context) (*packp.AdvRefs, error) {
	r.once.Do(func() { r.advertised, r.err = r.transport.advertise(ctx) })
	return r.advertised, r.err
}

func decodeAdvertisement(from io.Reader) (*packp.AdvRefs, error) {
	advertised := packp.NewAdvRefs()
	if err := advertised.Decode(from); err != nil && !errors.Is(err, packp.ErrEmptyAdvRefs) {
		return nil, err
	}
	return advertised, nil
}

// Refs returns the commit of each reference, by its full name, and of HEAD. The
// server is asked once.
func (r *Remote) Refs(ctx context.Context) (map[string]string, error) {
	advertised, err := r.advertisement(ctx)
	if err != nil {
		return nil, err
	}
	refs := map[string]string{}
	for _, list := range []map[string]plumbing.Hash{advertised.References, advertised.Peeled} {
		for name, id := range list {
			refs[name] = id.String()
		}
	}
	if advertised.Head != nil {
		refs["HEAD"] = advertised.Head.String()
	}
	return refs, nil
}

// Fetch downloads a commit, without its history if the server allows.
func (r *Remote) Fetch(ctx context.Context, commit string) (*Snapshot, error) {
	advertised, err := r.advertisement(ctx)
	if err != nil {
		return nil, err
	}
	id := plumbing.NewHash(commit)
	missing := fmt.Errorf("%s: %w: %s", web.Public(r.url), ErrNoCommit, commit)
	request := requestFor(advertised, id)
	if len(request.Wants) == 0 {
		return nil, missing
	}
	var message bytes.Buffer
	if err := errors.Join(request.UploadRequest.Encode(&message),
		pktline.NewEncoder(&message).EncodeString("done\n")); err != nil {
		return nil, err
	}
	answer, err := r.transport.uploadPack(ctx, message.Bytes())
	if bytes.Contains(answer[:min(len(answer), 100)], []byte("not our ref")) {
		return nil, missing
	}
	if err != nil {
		return nil, err
	}
	pack, err := packOf(request, answer)
	if err != nil {
		return nil, fmt.Errorf("%s: the download is damaged: %w", web.Public(r.url), err)
	}
	snapshot, err := newSnapshot(ctx, pack, id, r.limits)
	if errors.Is(err, ErrNoCommit) {
		return nil, missing
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", web.Public(r.url), err)
	}
	return snapshot, nil
}

// requestFor returns the smallest request whose answer holds the commit.
func requestFor(advertised *packp.AdvRefs, commit plumbing.Hash) *packp.UploadPackRequest {
	offers := advertised.Capabilities.Supports
	request := packp.NewUploadPackRequestFromCapabilities(advertised.Capabilities)
	request.Capabilities.Delete(capability.ThinPack)
	if offers(capability.NoProgress) {
		_ = request.Capabilities.Set(capability.NoProgress)
	}
	if offers(capability.AllowReachableSHA1InWant) || advertised.Head != nil && *advertised.Head == commit {
		request.Wants = []plumbing.Hash{commit}
	}
	var tips []plumbing.Hash
	for name, id := range advertised.References {
		if id == commit || advertised.Peeled[name] == commit {
			request.Wants = []plumbing.Hash{id}
		}
		if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") {
			tips = append(tips, id)
		}
	}
	if len(request.Wants) == 0 {
		plumbing.HashesSort(tips)
		request.Wants = slices.Compact(tips)
	} else if offers(capability.Shallow) {
		_ = request.Capabilities.Set(capability.Shallow)
		request.Depth = packp.DepthCommits(1)
	}
	return request
}

func packOf(request *packp.UploadPackRequest, answer []byte) ([]byte, error) {
	response := packp.NewUploadPackResponse(request)
	if err := response.Decode(io.NopCloser(bytes.NewReader(answer))); err != nil {
		return nil, err
	}
	var stream io.Reader = response
	if request.Capabilities.Supports(capability.Sideband64k) || request.Capabilities.Supports(capability.Sideband) {
		stream = sideband.NewDemuxer(sideband.Sideband64k, response)
	}
	pack := bytes.NewBuffer(make([]byte, 0, len(answer)+bytes.MinRead))
	_, err := pack.ReadFrom(stream)
	return pack.Bytes(), err
}
