package gitrev

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/preflux/preflux/internal/testserver"
)

func TestOnlyUnchangedFilesAreTakenFromTheMemory(t *testing.T) {
	t.Parallel()
	local := testserver.NewRepository(t, t.TempDir())
	local.Commit(map[string]string{"a": "one"})
	longAgo, memory := time.Now().Add(-time.Hour), &Memory{}
	backdate := func() {
		// A time of access in the future is one that reading does not change.
		if err := os.Chtimes(filepath.Join(local.Dir, "a"), time.Now().Add(time.Hour), longAgo); err != nil {
			t.Fatal(err)
		}
	}
	read := func() []byte {
		r := open(t, local.Dir)
		r.Remember(memory)
		return must(r.Files().ReadFile("a"))
	}

	if first, second := read(), read(); &first[0] == &second[0] {
		t.Error("a file that has just been written is not read again")
	}
	backdate()
	if first, second := read(), read(); &first[0] != &second[0] {
		t.Error("an unchanged file is read again")
	}

	local.Write(map[string]string{"a": "two"})
	if runtime.GOOS != "windows" { // There, Git does not see such an edit either.
		backdate()
	}
	if got := string(read()); got != "two" {
		t.Errorf("after an edit that keeps the size and the time: got %q", got)
	}
}
