// Package gitrev reads a Git checkout as Flux would get it: the working tree as
// it would be committed, and the other side of a diff.
//
// [Open] the checkout and read [Repository.Files]. Find a commit with
// [Repository.Base], and read it with [Repository.Tree]. Reading changes neither the
// working tree, the index nor a local branch; at most, what the clone lacks is
// fetched.
//
// It runs the git program, which alone knows every form that a checkout takes
// and how the user reaches its remote.
package gitrev

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/tree"
)

// ErrNotRepository means that a directory is in no Git checkout.
var ErrNotRepository = errors.New("not in a Git repository")

// A Repository is a checkout. It is safe for concurrent use.
type Repository struct {
	root    string
	limits  limit.Limits
	work    *workTree // nil for a submodule
	bare    bool      // root is the Git directory of a submodule that is not checked out
	head    func() string
	offline *atomic.Bool // shared with submodules
	trees   memo.Map[string, tree.Tree]
	blobs   batch

	ctx  context.Context // ends with Close, and with it every process
	stop context.CancelFunc
}

// Open returns the checkout that holds dir. It starts to list the files, and does
// not wait for that.
func Open(dir string, limits limit.Limits) (*Repository, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, err
	}
	for ; !isCheckout(root); root = filepath.Dir(root) {
		if root == filepath.Dir(root) {
			return nil, fmt.Errorf("%s: %w", dir, ErrNotRepository)
		}
	}
	r := newRepository(context.Background(), root, limits.OrDefault(), new(atomic.Bool))
	r.work = newWorkTree(r)
	return r, nil
}

func newRepository(ctx context.Context, root string, limits limit.Limits, offline *atomic.Bool) *Repository {
	r := &Repository{root: root, limits: limits, offline: offline}
	r.ctx, r.stop = context.WithCancel(ctx)
	r.head = sync.OnceValue(func() string {
		commit, _ := r.commit(r.ctx, "HEAD")
		return commit
	})
	return r
}

// isCheckout accepts a .git that is a file, as in a worktree or a submodule.
func isCheckout(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	if err == nil && info.IsDir() {
		_, err = os.Lstat(filepath.Join(dir, ".git", "HEAD"))
	}
	return err == nil
}

// Root returns the top of the checkout, with symbolic links resolved.
func (r *Repository) Root() string { return r.root }

// Files returns what git add -A would commit. A commit's [Repository.Tree] reads
// unchanged files through it, so the two sides of a diff share one copy of each.
func (r *Repository) Files() tree.Tree { return r.work }

// SetOffline says whether what the clone lacks is to stay unfetched.
func (r *Repository) SetOffline(offline bool) { r.offline.Store(offline) }

// Head returns the commit that is checked out, or "" if Git does not say.
func (r *Repository) Head() string { return r.head() }

// Remotes returns the URL of each remote. One that is written as user@host:path is given
// as an SSH URL.
func (r *Repository) Remotes() []string {
	listed, _ := r.ask(r.ctx, "config", "--get-regexp", `^remote\..*\.url$`) // Without an answer there are none.
	var urls []string
	for line := range strings.Lines(listed) {
		_, url, _ := strings.Cut(strings.TrimSpace(line), " ")
		if host, name, isSCP := strings.Cut(url, ":"); isSCP && !strings.HasPrefix(name, "//") {
			url = "ssh://" + host + "/" + name
		}
		urls = append(urls, url)
	}
	return urls
}

// Close ends the repository's processes. Its trees must not be read afterwards.
func (r *Repository) Close() { r.stop() }

// commit returns the commit that rev names, or "" if there is none.
func (r *Repository) commit(ctx context.Context, rev string) (string, error) {
	return r.ask(ctx, "rev-parse", "--quiet", "--verify", rev+"^{commit}")
}

// ask runs a command whose exit status 1 means that there is no answer.
func (r *Repository) ask(ctx context.Context, args ...string) (string, error) {
	out, err := run(r.command(ctx, args...))
	if exit, exited := errors.AsType[*exec.ExitError](err); exited && exit.ExitCode() == 1 {
		return "", nil
	}
	return strings.TrimSpace(string(out)), err
}

func (r *Repository) command(ctx context.Context, args ...string) *exec.Cmd {
	options := []string{"-c", "core.fsmonitor=false"} // It is a hook, or starts a daemon.
	if r.bare {
		options = append(options, "--git-dir=.", "--work-tree=.")
	}
	command := exec.CommandContext(ctx, "git", append(options, args...)...)
	// The delay also runs after git has ended well, and a busy machine may be slow to read its output.
	command.Dir, command.WaitDelay = r.root, 10*time.Second
	// Inside a hook these are set, and may name another repository than root's.
	command.Env = slices.DeleteFunc(command.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE"}, name)
	})
	command.Env = append(command.Env, "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never",
		"GIT_HTTP_LOW_SPEED_LIMIT=1", fmt.Sprintf("GIT_HTTP_LOW_SPEED_TIME=%.0f", max(r.limits.Stall.Seconds(), 1)))
	if r.offline.Load() { // A partial clone would fetch what it lacks unasked.
		command.Env = append(command.Env, "GIT_ALLOW_PROTOCOL=none")
	}
	return command
}

func run(command *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return nil, &gitError{err, stderr.String()}
	}
	return out, nil
}

// A gitError is a failure of git, in its own words if it had any.
type gitError struct {
	err    error
	stderr string
}

func (e *gitError) Unwrap() error { return e.err }

func (e *gitError) Error() string {
	said := strings.Join(strings.Fields(strings.ReplaceAll(e.stderr, "fatal: ", "")), " ")
	if said == "" {
		return "git: " + e.err.Error()
	}
	// A CI job's remote often has a token in its URL.
	return "git: " + regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(said, "://")
}
