package preflux_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux"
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
