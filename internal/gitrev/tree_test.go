package gitrev

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/testserver"
	"github.com/preflux/preflux/internal/tree"
)

// dump lists a tree in order, reading all its files at once.
func dump(t testing.TB, files tree.Tree) []string {
	var lines []string
	if err := tree.Walk(files, ".", func(name string, isDir bool) error {
		if isDir {
			name += "/"
		}
		lines = append(lines, name)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for i, name := range lines {
		if !strings.HasSuffix(name, "/") {
			group.Go(func() {
				data, err := files.ReadFile(name)
				lines[i] = fmt.Sprintf("%s: %q %v", name, data, err)
			})
		}
	}
	group.Wait()
	return lines
}

// wantLikeCheckout holds HEAD's tree to the working tree as it was before change.
func wantLikeCheckout(t *testing.T, local *testserver.Repository, change func()) []string {
	t.Helper()
	want, commit := dump(t, tree.Dir(local.Dir, limit.Default())), local.Git("rev-parse", "HEAD")
	change()
	if diff := cmp.Diff(want, dump(t, must(open(t, local.Dir).Tree(commit)))); diff != "" {
		t.Error(diff)
	}
	return want
}

func TestTreeIsLikeACheckout(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"sha1", "sha256"} {
		local := testserver.OpenRepository(t, t.TempDir())
		local.Git("init", "-q", "--object-format="+format)
		local.Write(map[string]string{"a/x": "1", "a.b": "2", "a-b/c/d": "3", "empty": "", "sp ace/é": "\x00\xff\r\n", "gone": "4", "same": "5"})
		if err := os.Symlink("../gone", filepath.Join(local.Dir, "a", "link")); err != nil {
			t.Skip(err)
		}
		local.Git("add", "-A")
		local.Commit(nil)
		wantLikeCheckout(t, local, func() {
			local.Git("rm", "-qr", "gone", "a-b", "empty")
			local.Write(map[string]string{"a/x": "changed", "a-b": "now a file", "new": "", "sp ace/é": "\x00\xff\n"})
		})
		files := must(open(t, local.Dir).Tree("HEAD"))
		for _, name := range []string{"a/link", "new", "a", "../gone"} {
			if _, err := files.ReadFile(name); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestTreeConvertsAsACheckoutDoes(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ attributes, key, value, want string }{
		"autocrlf":  {"", "core.autocrlf", "yes", `"a\r\nb\r\n"`},
		"eol":       {"*.env eol=crlf", "core.autocrlf", "false", `"a\r\nb\r\n"`},
		"core.eol":  {"*.env text", "core.eol", "crlf", `"a\r\nb\r\n"`},
		"forced LF": {"* text=auto eol=lf", "core.autocrlf", "true", `"a\nb\n"`},
		"filter":    {"*.env filter=upper", "filter.upper.smudge", "tr a-z A-Z", `"A\nB\n"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			local := testserver.NewRepository(t, t.TempDir())
			local.Commit(map[string]string{".gitattributes": test.attributes, "changed.env": "a\nb\n", "same.env": "a\nb\n"})
			local.Git("config", test.key, test.value)
			local.Git("rm", "-qf", "changed.env", "same.env")
			local.Git("reset", "-q", "--hard")
			files := wantLikeCheckout(t, local, func() { local.Write(map[string]string{"changed.env": "c\r\n"}) })
			if !strings.Contains(files[1], test.want) {
				t.Errorf("the checkout has %s, want %s", files[1], test.want)
			}
		})
	}
}

func TestTreeHasSubmodulesThatAreCheckedOut(t *testing.T) {
	t.Parallel()
	local := testserver.NewRepository(t, t.TempDir())
	sub := testserver.NewRepository(t, filepath.Join(local.Dir, "vendor", "lib"))
	old := sub.Commit(map[string]string{"base/a.yaml": "old"})
	absent := filepath.Join(local.Dir, "absent")
	if err := os.Mkdir(absent, 0o700); err != nil {
		t.Fatal(err)
	}
	local.Git("update-index", "--add", "--cacheinfo", "160000,"+old+",vendor/lib", "--cacheinfo", "160000,"+old+",absent")
	local.Commit(map[string]string{"vendor/library": "not in the submodule"})
	wantLikeCheckout(t, local, func() { sub.Commit(map[string]string{"base/a.yaml": "new", "b.yaml": ""}) })

	// A commit that cannot be had must not look like an empty directory.
	local.Git("update-index", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",vendor/lib")
	_, err := must(open(t, local.Dir).Tree(local.Commit(nil))).ReadDir("vendor/lib")
	if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "vendor/lib") {
		t.Errorf("got %v", err)
	}
}

func TestTreeRefusesLargeFiles(t *testing.T) {
	t.Parallel()
	local := testserver.NewRepository(t, t.TempDir())
	commit := local.Commit(map[string]string{"large": strings.Repeat("x", 1<<20), "small": "old"})
	local.Write(map[string]string{"small": "new"})
	r := must(Open(local.Dir, limit.Limits{FileSize: 10}))
	defer r.Close()
	files := must(r.Tree(commit))
	if _, err := files.ReadFile("large"); !errors.As(err, new(*limit.Error)) {
		t.Errorf("got %v", err)
	}
	if data, err := files.ReadFile("small"); string(data) != "old" {
		t.Errorf("after that, got %q, %v", data, err)
	}
}

func BenchmarkBaseOfAThousandFiles(b *testing.B) {
	local, files := testserver.NewRepository(b, b.TempDir()), map[string]string{}
	for i := range 1000 {
		files[fmt.Sprintf("apps/%d/%d.yaml", i/5, i)] = strings.Repeat(fmt.Sprintln("key:", i), 100)
	}
	local.Commit(files)
	local.Write(map[string]string{"apps/0/0.yaml": "changed"})
	for b.Loop() {
		r := must(Open(local.Dir, limit.Limits{}))
		commit, _, err := r.Base(b.Context(), "", false, noEnv)
		base := must(r.Tree(must(commit, err)))
		for name := range files {
			must(base.ReadFile(name))
		}
		r.Close()
	}
}
