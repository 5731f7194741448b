package source

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/preflux/preflux/internal/testserver"
)

// TestRecordedRevisions holds the Git and OCI sources of the cases to real Flux.
func TestRecordedRevisions(t *testing.T) {
	t.Parallel()
	dirs := must(filepath.Glob("../../testdata/*/*/sources"))
	if len(dirs) == 0 {
		t.Fatal("no recordings")
	}
	for _, dir := range dirs {
		c := must(testserver.LoadCase(filepath.Dir(dir)))
		t.Run(c.Name, func(t *testing.T) {
			w := newWorld(t)
			_, w.Options.Dial = testserver.ServeCase(t, c.Dir)
			for _, unit := range c.Units {
				for _, sent := range unit.Objects {
					replaySource(w.run(), c, sent)
				}
			}
		})
	}
}

func replaySource(r *run, c *testserver.Case, sent map[string]any) {
	metadata := sent["metadata"].(map[string]any)
	spec, _ := sent["spec"].(map[string]any)
	namespace, _ := metadata["namespace"].(string)
	id := sent["kind"].(string) + "/" + namespace + "/" + metadata["name"].(string)
	fetch := map[any]func(string) outcome{"OCIRepository": r.oci, "GitRepository": func(spec string) outcome {
		return r.git(spec)
	}}[sent["kind"]]
	if fetch == nil {
		return
	}
	delete(spec, "include") // It has no bearing on the revision.
	text := must(json.Marshal(spec))
	if got, want := fetch(string(text[1:len(text)-1])), c.Sources[id]; want.Ready {
		got.at(want.Revision)
	} else if got.failure(nil).Unreachable {
		r.t.Errorf("%s: got %v, but Flux says %s", id, got.err, want.Message)
	}
}
