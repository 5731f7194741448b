package preflux_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/option"
)

func save(t testing.TB, name, text string) {
	t.Helper()
	// Editors write another file, and rename it.
	err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name+"~", []byte(text), 0o644),
		os.Rename(name+"~", name))
	if err != nil {
		t.Fatal(err)
	}
}

func TestWatchTellsOfEachSave(t *testing.T) {
	dir := must(filepath.EvalSymlinks(fleet(1, 2).write(t, t.TempDir())))
	w := open(t, preflux.Config{Path: dir, NoCache: true})
	// Each save is made while the one before is being told of. A directory comes before what is in it.
	saves := []struct{ name, text, told string }{
		{"shared/settings.yaml", configMap("flux-system", "shared", "TGA: v2"), "shared/settings.yaml"},
		{"new/deep/a.yaml", "", "new"},
		{"new/deep/a.yaml", "# again", "new/deep/a.yaml"},
		{"shared/settings.yaml", configMap("flux-system", "shared", "TAG: v2"), "shared/settings.yaml"},
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	awaited := ""
	err := w.Watch(ctx, func(files []string) error {
		if awaited != "" && !slices.Contains(files, awaited) {
			return nil
		}
		fresh := must(preflux.Test(ctx, preflux.Options{Path: dir, NoCache: true}))
		if diff := cmp.Diff(fresh, must(w.Test(ctx, option.Call{}))); diff != "" {
			t.Errorf("after %s (-fresh +watched):\n%s", awaited, diff)
		}
		if len(saves) == 0 {
			stop()
			return nil
		}
		save(t, filepath.Join(dir, saves[0].name), saves[0].text)
		awaited, saves = filepath.Join(dir, saves[0].told), saves[1:]
		return nil
	})
	if !errors.Is(err, context.Canceled) || len(saves) > 0 {
		t.Errorf("got %v, with %d saves to go", err, len(saves))
	}
}

func TestAWorkspaceDoesNotGrowWithEdits(t *testing.T) {
	w := open(t, preflux.Config{Path: fleet(1, 2).write(t, t.TempDir()), NoCache: true})
	heapAfter := func(from, to int) uint64 {
		for i := from; i < to; i++ {
			text := configMap("flux-system", "shared", fmt.Sprintf("TAG: v%d, PAD: x%020000d", i, i))
			must(w.Test(t.Context(), option.Call{Overlay: map[string][]byte{"shared/settings.yaml": []byte(text)}}))
		}
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		return memory.HeapAlloc
	}
	// Keeping one copy of each edit would take 4 MB.
	if early, late := heapAfter(0, 20), heapAfter(20, 220); late > early+2<<20 {
		t.Errorf("the heap grows from %d to %d bytes", early, late)
	}
}
