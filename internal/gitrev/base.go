package gitrev

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Base returns the commit to compare the working tree with, and a name for it.
//
// The base is the merge base of HEAD and rev. Without a rev, that is
// the branch that the CI job's pull request is for, or else the default branch.
// What the clone lacks is fetched; if it cannot be, the error gives the command
// to run. Offline also keeps later reads of a partial clone from the network.
func (r *Repository) Base(
	ctx context.Context, rev string, offline bool, getenv func(string) string,
) (commit, label string, err error) {
	r.SetOffline(offline)
	if strings.HasPrefix(rev, "-") || strings.Contains(rev, "..") {
		return "", "", fmt.Errorf("base %q is not one revision: give a branch, a tag or a commit", rev)
	}
	s, err := r.newSearch(ctx)
	if err != nil {
		return "", "", err
	}
	if rev != "" {
		commit, err = s.forkPoint(rev, getenv)
		return commit, rev, err
	}
	if r.Head() == "" {
		return "", "", errors.New("the repository has no commit to compare with")
	}
	branch := targetBranch(getenv)
	if known := s.statedBase(getenv); known != "" {
		commit, err = s.revision(known)
		return commit, cmp.Or(branch, known), err
	}
	if branch == "" {
		if branch, err = s.defaultBranch(getenv); err != nil {
			return "", "", err
		}
	}
	return s.mergeBase(branch)
}

// targetBranch returns the branch that the CI job's pull request is for, or "".
func targetBranch(getenv func(string) string) string {
	return strings.TrimPrefix(cmp.Or(
		getenv("GITHUB_BASE_REF"), // also Gitea and Forgejo
		getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"),
		getenv("CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME"),
		getenv("BITBUCKET_PR_DESTINATION_BRANCH"),
		getenv("SYSTEM_PULLREQUEST_TARGETBRANCH"), // Azure Pipelines
		getenv("BUILDKITE_PULL_REQUEST_BASE_BRANCH"),
		getenv("CI_COMMIT_TARGET_BRANCH"), // Woodpecker
		getenv("CHANGE_TARGET"),           // Jenkins
	), "refs/heads/")
}

// A search looks for a base, and fetches from the remote to find it.
type search struct {
	*Repository
	ctx    context.Context
	remote string // "" if there is none
}

func (r *Repository) newSearch(ctx context.Context) (*search, error) {
	out, err := r.ask(ctx, "remote")
	s, remotes := &search{Repository: r, ctx: ctx}, strings.Fields(out)
	if slices.Contains(remotes, "origin") {
		s.remote = "origin"
	} else if len(remotes) > 0 {
		s.remote = remotes[0]
	}
	return s, err
}

// statedBase returns the merge base if the CI system has worked it out for this
// very commit, which spares fetching any history.
func (s *search) statedBase(getenv func(string) string) string {
	var commit string
	switch head := s.Head(); {
	case head == getenv("CI_COMMIT_SHA"): // GitLab sets the first only when it tests the merged result.
		commit = cmp.Or(getenv("CI_MERGE_REQUEST_TARGET_BRANCH_SHA"), getenv("CI_MERGE_REQUEST_DIFF_BASE_SHA"))
	case head == getenv("GITHUB_SHA") && strings.HasPrefix(getenv("GITHUB_REF"), "refs/pull/") &&
		strings.HasSuffix(getenv("GITHUB_REF"), "/merge"):
		// GitHub merges the pull request into the base. HEAD^ does not resolve
		// in a clone of depth 1, but the commit's text still names it.
		text, _ := s.ask(s.ctx, "cat-file", "commit", head)
		if lines := strings.Split(text, "\n"); len(lines) > 2 && strings.HasPrefix(lines[2], "parent ") {
			commit = strings.TrimPrefix(lines[1], "parent ")
		}
	}
	if strings.Trim(commit, "0123456789abcdef") != "" {
		return ""
	}
	return commit
}

func (s *search) tracking(branch string) string { return "refs/remotes/" + s.remote + "/" + branch }

func (s *search) defaultBranch(getenv func(string) string) (string, error) {
	if branch := getenv("CI_DEFAULT_BRANCH"); branch != "" {
		return branch, nil
	}
	for _, ref := range []string{
		s.tracking("HEAD"), s.tracking("main"), s.tracking("master"), "refs/heads/main", "refs/heads/master",
	} {
		if full, _ := s.ask(s.ctx, "rev-parse", "--quiet", "--verify", "--symbolic-full-name", ref); full != "" {
			return strings.TrimPrefix(strings.TrimPrefix(full, s.tracking("")), "refs/heads/"), nil
		}
	}
	const unknown = "the default branch is not known; name the base with --base"
	if s.remote == "" || s.offline.Load() {
		return "", errors.New(unknown)
	}
	out, err := s.ask(s.ctx, "ls-remote", "--symref", s.remote, "HEAD")
	if err != nil {
		return "", fmt.Errorf("%s: %w", unknown, err)
	}
	line, _, _ := strings.Cut(out, "\t")
	branch, found := strings.CutPrefix(line, "ref: refs/heads/")
	if !found {
		return "", errors.New(unknown)
	}
	return branch, nil
}

// revision resolves what the user named, which may be only on the remote.
func (s *search) revision(rev string) (string, error) {
	find := func(rev string) string {
		commit, _ := s.commit(s.ctx, rev)
		if commit == "" {
			commit, _ = s.commit(s.ctx, s.tracking(strings.TrimPrefix(rev, "refs/heads/")))
		}
		return commit
	}
	if commit := find(rev); commit != "" {
		return commit, nil
	}
	missing := fmt.Sprintf("base %s is not in this clone", rev)
	name := rev[:strings.IndexAny(rev+"~", "~^")] // as in main~2
	if find(name) == "" && !strings.ContainsAny(name, ":*+{ ") && name != "" {
		if err := s.fetchTip(missing,
			strings.TrimPrefix(strings.TrimPrefix(name, "refs/remotes/"), s.remote+"/")); err != nil {
			return "", err
		}
	}
	return s.deepenUntil(missing, []string{find(name)}, func() string { return find(rev) })
}

func (s *search) mergeBase(branch string) (commit, label string, err error) {
	label = s.remote + "/" + branch
	tip, _ := s.commit(s.ctx, s.tracking(branch))
	if tip == "" {
		tip, _ = s.commit(s.ctx, "refs/heads/"+branch)
		if tip != "" {
			label = branch
		}
	}
	if tip == "" {
		if err := s.fetchTip(fmt.Sprintf("branch %s is not in this clone", branch), "refs/heads/"+branch); err != nil {
			return "", "", err
		}
		tip, _ = s.commit(s.ctx, s.tracking(branch))
	}
	commit, err = s.commonAncestor(tip, label)
	return commit, label, err
}

// forkPoint returns the merge base of HEAD and a revision that the user has named.
func (s *search) forkPoint(rev string, getenv func(string) string) (string, error) {
	tip, err := s.commit(s.ctx, rev)
	if tip == "" && err == nil {
		tip, err = s.revision(rev)
	}
	if err != nil || s.Head() == "" || tip == s.Head() || tip == s.statedBase(getenv) {
		return tip, err
	}
	return s.commonAncestor(tip, rev)
}

func (s *search) commonAncestor(tip, label string) (string, error) {
	head := s.Head()
	return s.deepenUntil("this clone has no merge base of HEAD and "+label, []string{head, tip}, func() string {
		base, _ := s.ask(s.ctx, "merge-base", head, tip)
		// Where history is cut off above this one, a later one may be hidden.
		if base != "" && base != head && base != tip && s.isShallow() && len(s.ends(head+"..."+tip)) > 0 {
			return ""
		}
		return base
	})
}
