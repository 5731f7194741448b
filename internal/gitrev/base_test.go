package gitrev

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/testserver"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	_ = os.Setenv("GIT_CONFIG_SYSTEM", os.DevNull)
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t testing.TB, dir string) *Repository {
	r := must(Open(dir, limit.Limits{}))
	t.Cleanup(r.Close)
	return r
}

// A forge has a default branch trunk, a branch feature that left it at fork,
// and the merge of the two that GitHub would test.
type forge struct {
	*testserver.Repository
	first, fork, trunk, feature, merge string
}

func newForge(t *testing.T) forge {
	f := forge{Repository: testserver.NewRepository(t, t.TempDir())}
	f.Git("config", "uploadpack.allowFilter", "true")
	f.Git("checkout", "-qb", "trunk")
	f.first = f.Commit(map[string]string{"a.yaml": "first"})
	f.Git("tag", "v1")
	f.fork = f.Commit(map[string]string{"a.yaml": "fork"})
	f.Git("checkout", "-qb", "feature")
	for i := range 40 { // more than the first deepening reaches
		f.Git("commit", "-q", "--allow-empty", "-m", strconv.Itoa(i))
	}
	f.feature = f.Commit(map[string]string{"a.yaml": "feature"})
	f.Git("checkout", "-q", "trunk")
	f.trunk = f.Commit(map[string]string{"b.yaml": "trunk"})
	f.Git("checkout", "-q", "--detach")
	f.Git("merge", "-q", "--no-ff", "-m", "merge", "feature")
	f.merge = f.Git("rev-parse", "HEAD")
	f.Git("update-ref", "refs/pull/1/merge", f.merge)
	f.Git("checkout", "-q", "trunk")
	return f
}

func (f forge) clone(t *testing.T, options ...string) *testserver.Repository {
	clone := testserver.OpenRepository(t, t.TempDir())
	clone.Git(append([]string{"clone", "-q", "file://" + filepath.ToSlash(f.Dir), "."}, options...)...)
	return clone
}

// detached checks out one commit as a CI runner does.
func (f forge) detached(t *testing.T, ref string) *testserver.Repository {
	clone := testserver.NewRepository(t, t.TempDir())
	clone.Git("remote", "add", "origin", "file://"+filepath.ToSlash(f.Dir))
	clone.Git("fetch", "-q", "--no-tags", "--depth=1", "origin", ref)
	clone.Git("checkout", "-q", "--detach", "FETCH_HEAD")
	return clone
}

func TestBase(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	type env = map[string]string
	full := func(t *testing.T) *testserver.Repository { return f.clone(t, "-b", "feature") }
	single := func(t *testing.T) *testserver.Repository { return f.clone(t, "-b", "feature", "--single-branch") }
	shallow := func(t *testing.T) *testserver.Repository { return f.clone(t, "-b", "feature", "--depth=1") }
	detached := func(t *testing.T) *testserver.Repository { return f.detached(t, "feature") }
	merged := func(t *testing.T) *testserver.Repository { return f.detached(t, "refs/pull/1/merge") }
	worktree := func(t *testing.T) *testserver.Repository {
		dir := t.TempDir()
		f.clone(t).Git("worktree", "add", "-q", dir, "feature")
		return testserver.OpenRepository(t, dir)
	}
	ahead := func(t *testing.T) *testserver.Repository {
		clone := shallow(t)
		clone.Commit(env{"c.yaml": "not pushed"})
		return clone
	}
	for _, test := range []struct {
		name        string
		checkout    func(*testing.T) *testserver.Repository
		rev         string
		env         env
		want, label string
	}{
		{"default branch", full, "", nil, f.fork, "origin/trunk"},
		{"worktree", worktree, "", nil, f.fork, "origin/trunk"},
		{"single branch", single, "", nil, f.fork, "origin/trunk"},
		{"shallow", shallow, "", nil, f.fork, "origin/trunk"},
		{"shallow with a local commit", ahead, "", nil, f.fork, "origin/trunk"},
		{
			"GitHub's head", detached, "",
			env{"GITHUB_BASE_REF": "trunk", "GITHUB_SHA": f.merge, "GITHUB_REF": "refs/pull/1/merge"}, f.fork,
			"origin/trunk",
		},
		{
			"GitHub's merge", merged, "",
			env{"GITHUB_BASE_REF": "trunk", "GITHUB_SHA": f.merge, "GITHUB_REF": "refs/pull/1/merge"}, f.trunk, "trunk",
		},
		{
			"Azure's merge", merged, "", env{"SYSTEM_PULLREQUEST_TARGETBRANCH": "refs/heads/trunk"}, f.trunk,
			"origin/trunk",
		},
		{
			"GitLab", detached, "",
			env{
				"CI_COMMIT_SHA": f.feature, "CI_MERGE_REQUEST_DIFF_BASE_SHA": f.fork,
				"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "trunk",
			}, f.fork, "trunk",
		},
		{"a branch that has moved on", full, "origin/trunk", nil, f.fork, "origin/trunk"},
		{"branch only on the remote", full, "trunk", nil, f.fork, "trunk"},
		{"branch to fetch", shallow, "origin/trunk", nil, f.fork, "origin/trunk"},
		{"tag to fetch", detached, "v1", nil, f.first, "v1"},
		{"commit to fetch", detached, f.fork, nil, f.fork, f.fork},
		{"ancestor to fetch", detached, "HEAD~41", nil, f.fork, "HEAD~41"},
		{"ancestor of a branch to fetch", detached, "trunk~2", nil, f.first, "trunk~2"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			clone := test.checkout(t)
			state := func() string {
				return clone.Git("status", "--porcelain=2") + clone.Git("rev-parse", "HEAD", "--branches")
			}
			before, wasShallow := state(), clone.Git("rev-parse", "--is-shallow-repository")
			getenv := func(name string) string { return test.env[name] }
			commit, label, err := open(t, clone.Dir).Base(t.Context(), test.rev, false, getenv)
			if commit != test.want || label != test.label || err != nil {
				t.Fatalf("got %s, %q, %v; want %s, %q", commit, label, err, test.want, test.label)
			}
			if state() != before ||
				wasShallow == "false" && clone.Git("rev-parse", "--is-shallow-repository") != "false" {
				t.Error("the checkout has changed")
			}
		})
	}

	t.Run("the advice works", func(t *testing.T) {
		t.Parallel()
		clone := detached(t)
		getenv := func(name string) string { return env{"GITHUB_BASE_REF": "trunk"}[name] }
		for range 2 { // the branch, then the history
			_, _, err := open(t, clone.Dir).Base(t.Context(), "", true, getenv)
			_, advice, _ := strings.Cut(err.Error(), "; run: ")
			command := exec.CommandContext(t.Context(), "sh", "-c", advice)
			command.Dir = clone.Dir
			if out, failure := command.CombinedOutput(); failure != nil || advice == "" {
				t.Fatalf("%v: %s", err, out)
			}
		}
		if commit, _, err := open(t, clone.Dir).Base(t.Context(), "", true, getenv); commit != f.fork {
			t.Errorf("got %s, %v; want %s", commit, err, f.fork)
		}
	})

	t.Run("partial clone", func(t *testing.T) {
		t.Parallel()
		clone := f.clone(t, "-b", "feature", "--filter=blob:none")
		read := func(offline bool) ([]byte, error) {
			r := open(t, clone.Dir)
			commit, _, err := r.Base(t.Context(), "", offline, noEnv)
			return must(r.Tree(must(commit, err))).ReadFile("a.yaml")
		}
		if _, err := read(true); err == nil || errors.Is(err, os.ErrNotExist) ||
			!strings.Contains(err.Error(), "lacks the content of a.yaml") {
			t.Errorf("offline: %v", err)
		}
		if data, err := read(false); string(data) != "fork" {
			t.Errorf("got %q, %v", data, err)
		}
	})

	t.Run("bad revisions", func(t *testing.T) {
		t.Parallel()
		r := open(t, full(t).Dir)
		for rev, want := range map[string]string{
			"trunc":        "base trunc is not in this clone (git: couldn't find remote ref trunc)",
			"HEAD~99":      "base HEAD~99 is not in this clone",
			"--all":        "is not one revision",
			"trunk..HEAD":  "is not one revision",
			"trunk:a.yaml": "is not in this clone",
			"it's":         `origin 'it'\''s'`,
		} {
			if _, _, err := r.Base(t.Context(), rev, false, noEnv); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %s", rev, err, want)
			}
		}
	})
}

func noEnv(string) string { return "" }

func TestBaseWithoutRemote(t *testing.T) {
	t.Parallel()
	local := testserver.NewRepository(t, t.TempDir())
	if _, _, err := open(t, local.Dir).Base(t.Context(), "", false, noEnv); err == nil ||
		!strings.Contains(err.Error(), "no commit") {
		t.Errorf("without commits: %v", err)
	}
	fork := local.Commit(nil)
	local.Git("checkout", "-qb", "feature")
	head := local.Commit(map[string]string{"apps/a.yaml": ""})
	r := open(t, filepath.Join(local.Dir, "apps"))
	if r.Head() != head || r.Root() != must(filepath.EvalSymlinks(local.Dir)) {
		t.Errorf("got %s at %s", r.Head(), r.Root())
	}
	if commit, label, err := r.Base(t.Context(), "", false, noEnv); commit != fork || label != "main" {
		t.Errorf("got %s, %q, %v", commit, label, err)
	}
	local.Git("branch", "-qD", "main")
	if _, _, err := r.Base(t.Context(), "", false, noEnv); err == nil || !strings.Contains(err.Error(), "--base") {
		t.Errorf("without a default branch: %v", err)
	}
}

func TestOpenOutsideGit(t *testing.T) {
	if _, err := Open(t.TempDir(), limit.Limits{}); !errors.Is(err, ErrNotRepository) {
		t.Errorf("got %v", err)
	}
}

func TestErrorsHoldNoToken(t *testing.T) {
	err := &gitError{stderr: "fatal: unable to access 'https://job:t0ken@git.test/a.git/': 403\n"}
	if want := "git: unable to access 'https://git.test/a.git/': 403"; err.Error() != want {
		t.Errorf("got %s", err)
	}
}

func TestWebPage(t *testing.T) {
	clone := testserver.NewRepository(t, t.TempDir())
	for remote, want := range map[string]string{
		"git@example.com:team/fleet.git":                  "https://example.com/team/fleet",
		"https://user:token@example.com:8443/team/fleet/": "https://example.com:8443/team/fleet",
		"/somewhere/fleet":                                "",
	} {
		clone.Git("config", "remote.origin.url", remote)
		if got := open(t, clone.Dir).WebPage(t.Context()); got != want {
			t.Errorf("%s: got %q", remote, got)
		}
	}
}
