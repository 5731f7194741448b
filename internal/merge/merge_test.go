package merge_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/merge"
)

const claim = `---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: default}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

func deployment(app, image string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: web, image: %[2]q}]}}
`, app, image)
}

func app(manifests, more string) fixture.Files {
	return fixture.Files{
		"cluster/app.yaml": fixture.Kustomization("app", "./app", more),
		"app/all.yaml":     manifests + fixture.ConfigMap("default", "app", ""),
	}
}

func play(t *testing.T, before, after fixture.Files) *merge.Outcome {
	t.Helper()
	base := fixture.Converge(t, before.Job())
	job := after.Job()
	job.Running = func() *engine.Cluster { return base }
	return merge.New(base, fixture.Converge(t, job)).Play(merge.Failures{})
}

// told returns each step and loss of an outcome in a line.
func told(outcome *merge.Outcome) (lines []string) {
	for _, step := range outcome.Steps {
		placed := step.New
		if placed.Object == nil {
			placed = step.Old
		}
		line := fmt.Sprint(step.Effect, " ", placed.Kind, " ", placed.Name)
		if step.Restarts {
			line += ", restarts"
		}
		lines = append(lines, line)
	}
	for _, loss := range outcome.Losses {
		lines = append(lines, fmt.Sprintf("loss at %s, race %t", loss.At.Name, loss.IsRace))
	}
	return lines
}

func TestPlay(t *testing.T) {
	second := func(manifests, more string) fixture.Files {
		return fixture.Files{
			"cluster/next.yaml": fixture.Kustomization("next", "./next", more),
			"next/all.yaml":     manifests + fixture.ConfigMap("default", "next", ""),
		}
	}
	const afterNext = "dependsOn: [{name: next}]"
	protected := strings.Replace(claim, "default}",
		"default, labels: {kustomize.toolkit.fluxcd.io/prune: disabled}}", 1)
	for name, c := range map[string]struct {
		before, after fixture.Files
		want          []string
	}{
		"nothing": {app(claim, ""), app(claim, ""), nil},
		"a new image": {
			app(deployment("web", "web:1"), ""), app(deployment("web", "web:2"), ""),
			[]string{"update Deployment web, restarts"},
		},
		"a forced selector": {
			app(deployment("web", "web:1"), "force: true"), app(deployment("site", "web:1"), "force: true"),
			[]string{"replace Deployment web, restarts"},
		},
		"a pruned claim": {
			app(claim, ""), app("", ""), []string{"delete PersistentVolumeClaim data", "loss at data, race false"},
		},
		"a protected claim": {app(protected, ""), app("", ""), []string{"orphan PersistentVolumeClaim data"}},
		"a move": {
			app(claim, "").With(second("", "")), app("", "").With(second(claim, "")),
			[]string{"replace PersistentVolumeClaim data", "loss at data, race true"},
		},
		"a move that the old unit waits for": {
			app(claim, afterNext).With(second("", "")), app("", afterNext).With(second(claim, "")),
			[]string{"update PersistentVolumeClaim data"},
		},
	} {
		if diff := cmp.Diff(c.want, told(play(t, c.before, c.after))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestKept(t *testing.T) {
	once := func(data string) string {
		const mark = "default, annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}"
		return fixture.ConfigMap(mark, "once", data)
	}
	kept := slices.Collect(maps.Values(play(t, app(once("a: old")+claim, ""), app(once("a: new"), "")).Kept()))
	if len(kept) != 1 || !kept[0].Contains("old") {
		t.Errorf("got %v, want the old ConfigMap alone", kept)
	}
}
