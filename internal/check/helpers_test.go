package check_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/trace"
)

// app returns a repository in which one Kustomization applies some manifests, from
// app/all.yaml. more is a line of its spec.
func app(manifests, more string) fixture.Files {
	return fixture.Files{"cluster/app.yaml": fixture.Kustomization("app", "./app", more), "app/all.yaml": manifests}
}

// An example is a repository, and all that is to be found in it.
type example struct {
	files       fixture.Files
	closedWorld bool
	// want has each finding as "FILE:LINE: SEVERITY: MESSAGE [RULE]".
	want []string
}

func expect(t *testing.T, examples map[string]example) {
	t.Helper()
	for name, one := range examples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			job := one.files.Job()
			job.ClosedWorld = one.closedWorld
			cluster := fixture.Converge(t, job)
			if diff := cmp.Diff(one.want,
				linesOf(check.Run(cluster, trace.New(cluster), check.Options{}))); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func linesOf(verdict *check.Verdict) (lines []string) {
	for _, f := range verdict.Findings {
		lines = append(lines, fmt.Sprintf("%s:%d: %s: %s [%s]", f.File, f.Line, f.Severity, f.Message, f.Rule))
	}
	return lines
}
