package preflux_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/internal/testserver"
	"github.com/preflux/preflux/option"
)

func open(t testing.TB, config preflux.Config) *preflux.Workspace {
	t.Helper()
	w := must(preflux.Open(t.Context(), config))
	t.Cleanup(w.Close)
	return w
}

func TestAWorkspaceSeesEachEdit(t *testing.T) {
	dir := fleet(1, 4).write(t, t.TempDir())
	w := open(t, preflux.Config{Path: dir, NoCache: true})
	for _, data := range []string{"TAG: v2", "TGA: v2", "TAG: '1.10'", "TAG: v2"} {
		text := configMap("flux-system", "shared", data)
		overlay := map[string][]byte{"shared/settings.yaml": []byte(text)}
		unsaved := must(w.Test(t.Context(), option.Call{Overlay: overlay}))
		if err := os.WriteFile(filepath.Join(dir, "shared/settings.yaml"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		fresh := must(preflux.Test(t.Context(), preflux.Options{Path: dir, NoCache: true}))
		if diff := cmp.Diff(fresh, must(w.Test(t.Context(), option.Call{}))) + cmp.Diff(fresh, unsaved); diff != "" {
			t.Errorf("with %s (-fresh +workspace):\n%s", data, diff)
		}
		if fresh.Failed != (data == "TGA: v2") {
			t.Errorf("with %s:\n%s", data, printed(fresh))
		}
	}
}

func TestACancelledCallLeavesNoTrace(t *testing.T) {
	dir := fleet(1, 6).write(t, t.TempDir())
	want := must(preflux.Test(t.Context(), preflux.Options{Path: dir, NoCache: true}))
	for after := range int64(12) {
		ctx, cancel := context.WithCancel(t.Context())
		var steps atomic.Int64
		w := open(t, preflux.Config{Path: dir, CacheDir: t.TempDir(), Progress: func(int, int) {
			if steps.Add(1) > after {
				cancel()
			}
		}})
		if _, err := w.Test(ctx, option.Call{}); !errors.Is(err, context.Canceled) {
			t.Fatalf("cancelled after %d steps, it gives %v", after, err)
		}
		if diff := cmp.Diff(want, must(w.Test(t.Context(), option.Call{}))); diff != "" {
			t.Errorf("after a call that was cancelled at step %d:\n%s", after, diff)
		}
	}
}

// answers returns the calls of a workspace, each of which gives its result as JSON.
func answers(t *testing.T, w *preflux.Workspace) []func() string {
	ctx, sinceCommit := t.Context(), option.Call{Base: "HEAD"}
	encoded := func(result any, err error) string {
		return fmt.Sprint(string(must(json.MarshalIndent(result, "", " "))), err)
	}
	return []func() string{
		func() string { return encoded(w.Test(ctx, option.Call{})) },
		func() string { return encoded(w.Test(ctx, sinceCommit)) },
		func() string { return encoded(w.Render(ctx, option.Render{})) },
		func() string { return encoded(w.Diff(ctx, option.Diff{Call: sinceCommit})) },
		func() string { return encoded(w.Explain(ctx, option.Call{}, "cm/app-0-worker", "data.values")) },
	}
}

func TestConcurrentCallsGiveAFreshRunsResults(t *testing.T) {
	const reading = "postBuild: {substituteFrom: [{kind: Secret, name: shared}]}"
	repository := testserver.NewRepository(t, t.TempDir())
	repository.Commit(fleet(2, 2))
	w := open(t, preflux.Config{Path: repository.Dir, CacheDir: t.TempDir()})
	for step, edit := range []files{
		{"shared/settings.yaml": configMap("flux-system", "shared", "TAG: '1.10'")},
		{"apps/app-1/new.yaml": configMap("default", "new", "a: b")},
		{},
		{"local/new.yaml": "broken: ["},
		{".gitignore": "local/new.yaml\n"},
		{".sourceignore": "new.yaml\n"},
		{"charts/app/templates/new.yaml": configMap("default", "'{{ .Release.Name }}-new'", "")},
		{},
		{".preflux.yaml": "version: 1\nkubeVersion: 1.33.0\n"},
		{
			"shared/settings.yaml": secret("flux-system", "shared", "TAG: '1.10'"),
			"teams/0/app-0.yaml":   kustomization("app-0", "./apps/app-0", reading),
		},
	} {
		repository.Write(edit)
		if len(edit) == 0 {
			repository.Git("add", "--all")
			repository.Commit(nil)
		}
		calls := answers(t, w)
		got := make([]string, len(calls))
		var group sync.WaitGroup
		for i, call := range calls {
			group.Go(func() { got[i] = call() })
		}
		group.Wait()
		for i := range calls {
			fresh := answers(t, open(t, preflux.Config{Path: repository.Dir, NoCache: true}))[i]()
			if diff := cmp.Diff(fresh, got[i]); diff != "" || !strings.HasSuffix(fresh, "<nil>") {
				t.Fatalf("step %d, call %d gives %.300s (-fresh +workspace):\n%s", step, i, fresh, diff)
			}
		}
	}
}
