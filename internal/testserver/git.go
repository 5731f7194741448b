package testserver

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cgi" //nolint:gosec // The flaw was in Go before 1.6.3.
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// gitEnvironment keeps the machine's configuration out, and makes commit ids
// the same everywhere.
func gitEnvironment() []string {
	env := []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_SYSTEM=" + os.DevNull}
	for _, who := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		env = append(env, who+"NAME=case", who+"EMAIL=case@example.com", who+"DATE=2020-01-01T00:00:00Z")
	}
	return env
}

func git(dir string, args ...string) (string, error) {
	//nolint:noctx // It is local and brief.
	command := exec.Command("git", append([]string{"-c", "maintenance.auto=false"}, args...)...)
	var stderr strings.Builder
	command.Dir, command.Env, command.Stderr = dir, gitEnvironment(), &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// Git serves the repositories below root by Git's smart HTTP protocol.
func Git(root string) http.Handler {
	program, _ := exec.LookPath("git")
	return &cgi.Handler{
		Path: program, Dir: root, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: append(gitEnvironment(), "GIT_PROJECT_ROOT="+root, "GIT_HTTP_EXPORT_ALL=1"),
	}
}

// A Repository is a Git checkout for a test to fill.
type Repository struct {
	t   testing.TB
	Dir string
}

// NewRepository makes an empty repository in dir, on branch main.
func NewRepository(t testing.TB, dir string) *Repository {
	t.Helper()
	check(t, os.MkdirAll(dir, 0o700))
	r := OpenRepository(t, dir)
	r.Git("init", "--quiet", "--template=", "--initial-branch=main")
	return r
}

// OpenRepository returns the repository that is in dir.
func OpenRepository(t testing.TB, dir string) *Repository { return &Repository{t, dir} }

// Git runs a command and returns its output.
func (r *Repository) Git(args ...string) string {
	r.t.Helper()
	out, err := git(r.Dir, args...)
	check(r.t, err)
	return out
}

// Write writes files into the working tree.
func (r *Repository) Write(files map[string]string) {
	r.t.Helper()
	for name, text := range files {
		name = filepath.Join(r.Dir, name)
		check(r.t, os.MkdirAll(filepath.Dir(name), 0o700))
		check(r.t, os.WriteFile(name, []byte(text), 0o600))
	}
}

// Commit writes files, commits them with whatever is staged, and returns the commit.
func (r *Repository) Commit(files map[string]string) string {
	r.t.Helper()
	r.Write(files)
	if len(files) > 0 {
		add := []string{"add", "--force", "--"}
		for name := range files {
			add = append(add, name)
		}
		r.Git(add...)
	}
	r.Git("commit", "--quiet", "--allow-empty", "--message=change")
	return r.Git("rev-parse", "HEAD")
}
