package gitremote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"golang.org/x/net/proxy"

	"github.com/preflux/preflux/internal/source/web"
)

var preparation sync.Once

// prepareGoGit makes the two settings that go-git takes only for the whole process.
func prepareGoGit() {
	preparation.Do(func() {
		// Azure DevOps demands multi_ack, which go-git hides by default. Flux does the same.
		transport.UnsupportedCapabilities = []capability.Capability{capability.ThinPack}
		proxy.RegisterDialerType(dialerScheme, findDialer)
	})
}

// advertisedBy returns a session's references. An empty repository has none.
func advertisedBy(ctx context.Context, session transport.UploadPackSession) (*packp.AdvRefs, error) {
	advertised, err := session.AdvertisedReferencesContext(ctx)
	if errors.Is(err, transport.ErrEmptyRemoteRepository) {
		return packp.NewAdvRefs(), nil
	}
	return advertised, err
}

// packFrom asks a session for a pack.
func packFrom(
	ctx context.Context, session transport.UploadPackSession, advertised *packp.AdvRefs, wanted selection,
) ([]byte, error) {
	request := requestFor(advertised.Capabilities, wanted)
	response, err := session.UploadPack(ctx, request)
	if unexpected, is := errors.AsType[*plumbing.UnexpectedError](err); is {
		return nil, web.Unquoted(unexpected.Err) // go-git's error does not unwrap.
	}
	if err != nil && strings.Contains(err.Error(), "not our ref") {
		return nil, ErrNoCommit
	}
	if err != nil {
		return nil, err
	}
	defer response.Close()
	var stream io.Reader = response
	if request.Capabilities.Supports(capability.Sideband64k) || request.Capabilities.Supports(capability.Sideband) {
		stream = sideband.NewDemuxer(sideband.Sideband64k, response)
	}
	pack, err := io.ReadAll(stream)
	if err != nil {
		return nil, fmt.Errorf("the download is damaged: %w", err)
	}
	return pack, nil
}

func requestFor(offered *capability.List, wanted selection) *packp.UploadPackRequest {
	request := packp.NewUploadPackRequestFromCapabilities(offered)
	request.Wants = append(request.Wants, wanted.tips...)
	use := func(feature capability.Capability) bool {
		return offered.Supports(feature) && request.Capabilities.Set(feature) == nil
	}
	use(capability.NoProgress)
	if wanted.shallow && use(capability.Shallow) {
		request.Depth = packp.DepthCommits(1)
	}
	if wanted.commitsOnly && use(capability.Filter) {
		request.Filter = packp.FilterTreeDepth(0)
	}
	return request
}
