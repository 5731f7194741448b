package gitrev

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

func (s *search) isShallow() bool {
	answer, _ := s.ask(s.ctx, "rev-parse", "--is-shallow-repository")
	return answer == "true"
}

// ends returns the commits at which the history of revs stops.
func (s *search) ends(revs ...string) []string {
	out, _ := s.ask(s.ctx, slices.Concat([]string{"rev-list", "--max-parents=0"}, revs, []string{"--"})...)
	return strings.Fields(out)
}

// fetchTip fetches a branch, a tag or a commit. Missing says what is wrong if it cannot.
func (s *search) fetchTip(missing, name string) error {
	if s.remote == "" {
		return errors.New(missing)
	}
	var options []string
	if s.isShallow() { // A depth would make a full clone shallow.
		options = append(options, "--depth=1")
	}
	// The map stores what a clone of a single branch would otherwise forget.
	options = append(options, "--refmap=+refs/heads/*:"+s.tracking("*"), "--refmap=refs/tags/*:refs/tags/*")
	if err := s.fetch(options, name); err != nil {
		return advise(missing, err, slices.Concat(options, []string{s.remote, name})...)
	}
	return nil
}

// deepenUntil fetches ever more of the commits' history until find succeeds.
func (s *search) deepenUntil(missing string, commits []string, find func() string) (string, error) {
	for _, depth := range []string{"--deepen=32", "--deepen=512", "--unshallow"} {
		if found := find(); found != "" {
			return found, nil
		}
		if s.remote == "" || slices.Contains(commits, "") || !s.isShallow() {
			break
		}
		// The commits themselves may be local ones, but their ends are the remote's.
		if err := s.fetch([]string{depth}, s.ends(commits...)...); err != nil {
			return "", advise(missing, err, slices.Concat([]string{"--unshallow", s.remote}, s.ends(commits...))...)
		}
	}
	if found := find(); found != "" {
		return found, nil
	}
	return "", errors.New(missing)
}

var errOffline = errors.New("--offline forbids fetching it")

func (s *search) fetch(options []string, names ...string) error {
	if s.offline.Load() {
		return errOffline
	}
	quietly := []string{
		"-c", "gc.auto=0", "-c", "maintenance.auto=false", "fetch", "--quiet", "--no-tags", "--no-prune",
		"--no-recurse-submodules",
	}
	_, err := run(s.command(s.ctx, slices.Concat(quietly, options, []string{"--", s.remote}, names)...))
	if s.ctx.Err() != nil {
		return s.ctx.Err()
	}
	return err
}

// advise returns an error that ends with a "git fetch" to paste into a shell.
func advise(missing string, cause error, args ...string) error {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=:+"
	for i, arg := range args {
		if strings.Trim(arg, plain) != "" {
			args[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return fmt.Errorf("%s (%w); run: git fetch %s", missing, cause, strings.Join(args, " "))
}
