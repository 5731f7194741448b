package workspace

import (
	"cmp"
	"context"
	"os"

	"github.com/preflux/preflux/result"
)

// links says where the files of both sides are on the web.
func (c *call) links(ctx context.Context) result.Links {
	if c.head.git == nil || c.PathOrig != "" {
		return result.Links{}
	}
	page := os.Getenv("CI_PROJECT_URL")
	if server := os.Getenv("GITHUB_SERVER_URL"); server != "" {
		page = server + "/" + os.Getenv("GITHUB_REPOSITORY")
	}
	page = cmp.Or(page, c.head.git.WebPage(ctx))
	if page == "" {
		return result.Links{}
	}
	// GitHub, GitLab, Gitea and Forgejo all answer at this path.
	return result.Links{Base: page + "/blob/" + c.base.commit() + "/", Head: page + "/blob/" + c.head.commit() + "/"}
}
