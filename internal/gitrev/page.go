package gitrev

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
)

// WebPage returns where the remote origin shows the repository, without any credentials. It
// returns "" if that is not on another host.
func (r *Repository) WebPage(ctx context.Context) string {
	address, _ := r.ask(ctx, "config", "--get", "remote.origin.url")
	remote, err := transport.NewEndpoint(address)
	if err != nil || remote.Host == "" {
		return ""
	}
	page := "https://" + remote.Host
	if strings.HasPrefix(remote.Protocol, "http") && remote.Port != 0 {
		page = fmt.Sprintf("%s://%s:%d", remote.Protocol, remote.Host, remote.Port)
	}
	return page + "/" + strings.TrimSuffix(strings.Trim(remote.Path, "/"), ".git")
}
