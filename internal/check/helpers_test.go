package check_test

import (
	"fmt"
	"strings"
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

// An advice is a repository with one finding, its hint, and the edit that following the hint makes.
type advice struct {
	files         fixture.Files
	hint          string
	replace, with string
}

// follow checks that each repository has one finding with the given hint, and none once the edit is made in
// every file.
func follow(t *testing.T, advices map[string]advice) {
	t.Helper()
	for name, one := range advices {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			verdict := judge(t, one.files)
			if len(verdict.Findings) != 1 || verdict.Findings[0].Hint != one.hint {
				t.Fatalf("got %q with the hints %q, want one with %q", linesOf(verdict), hintsOf(verdict), one.hint)
			}
			followed := fixture.Files{}
			for file, text := range one.files {
				followed[file] = strings.ReplaceAll(text, one.replace, one.with)
			}
			if left := linesOf(judge(t, followed)); len(left) > 0 {
				t.Errorf("after following the hint: %q", left)
			}
		})
	}
}

func judge(t *testing.T, files fixture.Files) *check.Verdict {
	cluster := fixture.Converge(t, files.Job())
	return check.Run(cluster, trace.New(cluster), check.Options{})
}

func hintsOf(verdict *check.Verdict) (hints []string) {
	for _, f := range verdict.Findings {
		hints = append(hints, f.Hint)
	}
	return hints
}

func linesOf(verdict *check.Verdict) (lines []string) {
	for _, f := range verdict.Findings {
		lines = append(lines, fmt.Sprintf("%s:%d: %s: %s [%s]", f.File, f.Line, f.Severity, f.Message, f.Rule))
	}
	return lines
}

// web returns the ConfigMap default/web. Its data is on line 5.
func web(data string) string { return fixture.ConfigMap("default", "web", data) }

// substituting returns an app with the given variables, whose ConfigMap default/web has one
// field on line 5.
func substituting(field, variables string) fixture.Files {
	const header = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web, namespace: default}\ndata:\n  "
	return app(header+field+"\n", "postBuild: {substitute: {"+variables+"}}")
}

// kustomized returns an app with a kustomization.yaml, whose fields begin on line 2.
func kustomized(manifests, fields string) fixture.Files {
	return app(manifests, "").With(fixture.Files{"app/kustomization.yaml": "resources: [all.yaml]\n" + fields + "\n"})
}

// released returns a repository with a release of a chart that has one template. more is
// line 9 of cluster/web.yaml, in the release's spec.
func released(template, more string) fixture.Files {
	return fixture.Files{
		"cluster/web.yaml":         fixture.Release("web", "./chart", more),
		"chart/Chart.yaml":         "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"chart/values.yaml":        "size: small\n",
		"chart/templates/all.yaml": template,
	}
}
