package check_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/internal/tree"
)

// A checkout is a tree of which Git does not track one file.
type checkout struct {
	tree.Tree
	untracked string
}

func (c checkout) Status(name string) tree.Status {
	if name == c.untracked {
		return tree.Untracked
	}
	return tree.Ordinary
}

func TestUntracked(t *testing.T) {
	files := kustomized(web(""), "").With(fixture.Files{"app/draft.yaml": web("")})
	for untracked, want := range map[string][]string{
		"app/all.yaml":   {"app/all.yaml:0: warning: app/all.yaml is used, but Git does not track it yet [untracked]"},
		"app/draft.yaml": nil,
	} {
		job := files.Job()
		job.Repository = checkout{job.Repository, untracked}
		cluster := fixture.Converge(t, job)
		got := linesOf(check.Run(cluster, trace.New(cluster), check.Options{}))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", untracked, diff)
		}
	}
}
