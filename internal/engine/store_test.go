package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/limit"
)

// converge makes one whole run.
func converge(t *testing.T, store *engine.Store, files fixture.Files) *engine.Cluster {
	t.Helper()
	run := fixture.Start(t, store)
	defer run.End()
	cluster, err := run.Converge(files.Job())
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

// revision returns a repository in which app and web change with the number, and steady does not.
func revision(number int) fixture.Files {
	value := fmt.Sprintf("value: v%d", number)
	return chart(fixture.ConfigMap("default", "web", "value: '{{ .Values.value }}'")).With(fixture.Files{
		"cluster/app.yaml":    fixture.Kustomization("app", "./app", ""),
		"cluster/steady.yaml": fixture.Kustomization("steady", "./steady", ""),
		"cluster/web.yaml":    fixture.Release("web", "./chart", "values: {"+value+"}"),
		"app/all.yaml":        fixture.ConfigMap("default", "app", value),
		"steady/all.yaml":     fixture.ConfigMap("default", "steady", ""),
	})
}

func TestAStoreKeepsOnlyWhatRecentRunsUsed(t *testing.T) {
	store := engine.NewStore(nil, limit.Default())
	steady := unit(t, converge(t, store, revision(0)), "steady").Result.Rendering
	var sizes []int
	for number := 1; number <= 30; number++ {
		cluster := converge(t, store, revision(number))
		for _, name := range []string{"app", "web"} {
			if got := valueOf(t, unit(t, cluster, name)); got != fmt.Sprint("v", number) {
				t.Fatalf("in revision %d, %s has %s", number, name, got)
			}
		}
		if unit(t, cluster, "steady").Result.Rendering != steady {
			t.Fatalf("revision %d renders a unit again that it does not change", number)
		}
		sizes = append(sizes, store.Len())
	}
	if slices.Max(sizes[5:]) > sizes[4] {
		t.Errorf("the store grows: %v", sizes)
	}
}

func TestAStoreKeepsWhatARunUnderWayUses(t *testing.T) {
	store := engine.NewStore(nil, limit.Default())
	fixture.Start(t, store)
	first := unit(t, converge(t, store, revision(0)), "app").Result.Rendering
	for number := 1; number <= 5; number++ {
		converge(t, store, revision(number))
	}
	if unit(t, converge(t, store, revision(0)), "app").Result.Rendering != first {
		t.Error("it is rendered again")
	}
}

func TestACancellationIsNotRemembered(t *testing.T) {
	for after := range int64(6) {
		store := engine.NewStore(cache.Open(t.TempDir()), limit.Default())
		ctx, cancel := context.WithCancel(t.Context())
		var steps atomic.Int64
		options := fixture.Start(t, store).Options
		options.Progress = func(int, int) {
			if steps.Add(1) > after {
				cancel()
			}
		}
		run := store.Start(ctx, options)
		if _, err := run.Converge(revision(1).Job()); !errors.Is(err, context.Canceled) {
			t.Fatalf("cancelled after %d steps, it gives %v", after, err)
		}
		run.End()
		cluster := converge(t, store, revision(1))
		if got := valueOf(t, unit(t, cluster, "app")) + valueOf(t, unit(t, cluster, "web")); got != "v1v1" {
			t.Errorf("after a run that was cancelled at step %d, the values are %s", after, got)
		}
	}
}

// Whether a render keeps to its time depends on the machine's load, so the next run has to try again.
func TestOnlyALastingFailureOutlivesItsRun(t *testing.T) {
	release := fixture.Files{"cluster/web.yaml": fixture.Release("web", "./chart", "")}
	const endless = "{{ range until 9999 }}{{ range until 9999 }}{{ range until 9999 }}{{ end }}{{ end }}{{ end }}"
	for name, one := range map[string]struct {
		files fixture.Files
		time  time.Duration
		lasts bool
	}{
		"a chart that fails":  {files: chart(`{{ fail "no" }}`).With(release), lasts: true},
		"a chart out of time": {files: chart(endless).With(release), time: 100 * time.Millisecond},
		"a build out of time": {files: revision(1), time: time.Nanosecond},
	} {
		store := engine.NewStore(nil, limit.Limits{RenderTime: one.time})
		failed := func() *engine.Rendering {
			units := converge(t, store, one.files).Units
			i := slices.IndexFunc(units, (*engine.Unit).Failed)
			if i < 0 {
				t.Fatalf("%s: nothing fails", name)
			}
			return units[i].Result.Rendering
		}
		first, second := failed(), failed()
		if lasts := first == second; lasts != one.lasts {
			t.Errorf("%s: that the failure is kept is %t", name, lasts)
		}
	}
}
