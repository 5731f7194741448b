package gitrev

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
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
	want := dump(t, tree.Dir(local.Dir, limit.Default()))
	commit := local.Git("rev-parse", "HEAD")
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
		local.Write(map[string]string{
			"a/x": "1", "a.b": "2", "a-b/c/d": "3", "empty": "", "sp ace/é": "\x00\xff\r\n", "gone": "4", "same": "5",
		})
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

// Git itself says what is right: the working tree must equal what git add -A stages.
func TestFilesAreWhatGitAddStages(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ attributes, key, value string }{
		"plain":       {"", "core.autocrlf", "false"},
		"autocrlf":    {"", "core.autocrlf", "yes"},
		"input":       {"", "core.autocrlf", "input"},
		"eol":         {"*.env eol=crlf", "core.autocrlf", "false"},
		"text":        {"*.env text", "core.eol", "crlf"},
		"auto":        {"* text=auto eol=lf", "core.autocrlf", "false"},
		"binary":      {"*.env binary", "core.autocrlf", "true"},
		"ident":       {"*.env ident", "core.autocrlf", "false"},
		"no such one": {"*.env filter=absent", "core.symlinks", "false"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			local := testserver.NewRepository(t, t.TempDir())
			local.Commit(map[string]string{
				"changed.env": "a\n", "same.env": "a\n", "crlf.env": "a\r\n", "forced.local": "kept", "gone/a": "",
				"linked/a": "", "was-file": "", "was-dir/a": "", "assumed": "old", "out/side": "sparse",
			})
			local.Git("config", test.key, test.value)
			local.Git("update-index", "--assume-unchanged", "assumed")
			local.Git("update-index", "--skip-worktree", "out/side")
			for _, name := range []string{"gone/a", "linked", "was-file", "was-dir", "out"} {
				must(0, os.RemoveAll(filepath.Join(local.Dir, name)))
			}
			local.Write(map[string]string{
				".gitattributes": test.attributes, ".gitignore": "*.local\n", "only/ignored.local": "",
				"assumed":     "new",
				"changed.env": "b\r\nc\n", "same.env": "a\r\n", "crlf.env": "bc\r\n", "new/é x.env": "$Id: 1 $\r\n",
				"nul.env": "\x00\r\n", "cr.env": "a\rb\r\n", "was-file/a": "", "was-dir": "",
			})
			if err := os.Symlink("was-file", filepath.Join(local.Dir, "linked")); err != nil {
				t.Skip(err)
			}
			files := open(t, local.Dir).Files()
			got := dump(t, files)
			for name, want := range map[string]tree.Status{
				"nul.env": tree.Untracked, "only": tree.Ignored, "only/ignored.local": tree.Ignored, "gone": tree.Empty,
				"linked": tree.Link, "forced.local": tree.Ordinary, "absent": tree.Ordinary,
			} {
				if status := tree.StatusOf(files, name); status != want {
					t.Errorf("the status of %s is %d, want %d", name, status, want)
				}
			}
			local.Git("add", "-A")
			// This repository has no working tree, so every blob comes from Git.
			r := newRepository(t.Context(), local.Dir, limit.Default(), new(atomic.Bool))
			if diff := cmp.Diff(dump(t, must(r.Tree(local.Git("write-tree")))), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFiltersAreNeverRun(t *testing.T) {
	t.Parallel()
	local := testserver.NewRepository(t, t.TempDir())
	local.Git("config", "filter.upper.clean", "touch ran; tr a-z A-Z")
	local.Commit(map[string]string{
		".gitattributes": "*.env filter=upper\n*.bin filter=lfs", "same.env": "a", "changed.env": "a",
	})
	local.Git("config", "filter.lfs.clean", "touch ran")
	must(0, os.Remove(filepath.Join(local.Dir, "ran")))
	// The id is that of "abc" in FIPS 180.
	const pointer = "version https://git-lfs.github.com/spec/v1\n" +
		"oid sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad\nsize 3\n"
	local.Write(map[string]string{"changed.env": "bc", "large.bin": "abc", "pointer.bin": pointer})
	r := open(t, local.Dir)
	for name, want := range map[string]string{"same.env": "A", "large.bin": pointer, "pointer.bin": pointer} {
		if data, err := r.Files().ReadFile(name); string(data) != want {
			t.Errorf("%s: got %q, %v", name, data, err)
		}
	}
	if _, err := r.Files().ReadFile("changed.env"); err == nil || !strings.Contains(err.Error(), "git add") {
		t.Errorf("a changed file: got %v", err)
	}
	must(0, r.IntendToAdd("large.bin"))
	if _, err := os.Stat(filepath.Join(local.Dir, "ran")); err == nil {
		t.Error("a filter was run")
	}
}

func TestSubmodulesAreAtTheirCommit(t *testing.T) {
	t.Parallel()
	upstream := testserver.NewRepository(t, t.TempDir())
	upstream.Commit(map[string]string{"a": "old"})
	local := testserver.NewRepository(t, t.TempDir())
	local.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", upstream.Dir, "vendor/lib")
	base := local.Commit(nil)
	want := func(what string, files tree.Tree, text string) {
		t.Helper()
		if data, err := files.ReadFile("vendor/lib/a"); string(data) != text {
			t.Errorf("%s: got %q, %v", what, data, err)
		}
	}
	sub := testserver.OpenRepository(t, filepath.Join(local.Dir, "vendor", "lib"))
	sub.Commit(map[string]string{"a": "new"})
	sub.Write(map[string]string{"a": "not committed"})
	want("moved", open(t, local.Dir).Files(), "new")
	want("the base", must(open(t, local.Dir).Tree(base)), "old")
	want("not recursed", tree.WithoutSubmodules(open(t, local.Dir).Files()), "")
	local.Git("submodule", "deinit", "-q", "-f", "vendor/lib")
	want("not checked out", open(t, local.Dir).Files(), "old")
	local.Git("rm", "-qf", "vendor/lib")
	want("the base of a removal", must(open(t, local.Dir).Tree(base)), "old")

	// A commit that cannot be had must not look like an empty directory.
	must(0, os.RemoveAll(filepath.Join(local.Dir, ".git", "modules")))
	_, err := must(open(t, local.Dir).Tree(base)).ReadDir("vendor/lib")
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
