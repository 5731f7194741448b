package source

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/preflux/preflux/internal/source/gitremote"
)

const branchPrefix, tagPrefix = "refs/heads/", "refs/tags/"

// lookUpRef resolves spec.ref, and downloads the commit.
func (a *access) lookUpRef(ref sourcev1.GitRepositoryRef, options checkoutOptions) (checkout, error) {
	refs, err := a.remote().Refs(a.ctx)
	if err != nil {
		return checkout{}, err
	}
	found, err := a.selectRef(refs, ref)
	if err != nil {
		return checkout{}, err
	}
	// For anything but a branch or a tag, Flux clones the branches and looks there.
	switch {
	case ref.Commit != "":
		err = a.findOnBranch(found.Commit, ref.Branch, "ref.commit")
	case ref.Name != "" && !strings.HasPrefix(ref.Name, branchPrefix) && !strings.HasPrefix(ref.Name, tagPrefix):
		err = a.findOnBranch(found.Commit, ref.Branch, "ref.name")
	}
	if err != nil {
		return checkout{}, err
	}
	err = a.visit(&found, options)
	return found, err
}

// findOnBranch downloads a commit that must be on a branch, or on any if none is given.
func (a *access) findOnBranch(commit, branch, field string) error {
	snapshot, err := a.remote().FetchFromBranch(a.ctx, commit, branch)
	switch {
	case errors.Is(err, gitremote.ErrNoCommit) && branch != "":
		return mistake(field, "branch %s of %s has no commit %s", branch, a, commit).
			withHint("Flux clones only that branch; set ref.branch to one that has the commit, or remove ref.branch")
	case errors.Is(err, gitremote.ErrNoCommit):
		return mistake(field, "no branch of %s has the commit %s", a, commit).
			withHint("Flux clones only branches; after a squash or a rebase, name the commit that was merged")
	case err != nil:
		return err
	}
	_, err = a.snapshotFrom(commit, func() (*gitremote.Snapshot, error) { return snapshot, nil })
	return err
}

// selectRef finds the commit that spec.ref names. The order of precedence is
// that of Flux's code, which puts a tag above a range.
func (a *access) selectRef(refs map[string]string, ref sourcev1.GitRepositoryRef) (checkout, error) {
	names := func(prefix string) (found []string) {
		for _, name := range slices.Sorted(maps.Keys(refs)) {
			if short, has := strings.CutPrefix(name, prefix); has {
				found = append(found, short)
			}
		}
		return found
	}
	find := func(noun, prefix, name, field string) (checkout, error) {
		commit, found := refs[prefix+strings.TrimSuffix(name, "^{}")]
		if !found {
			return checkout{}, mistake(field, "%s has no %s %s", a, noun, name).
				withHint(nearest(noun, name, names(prefix)))
		}
		return checkout{Revision: name + "@sha1:" + commit, Commit: commit}, nil
	}
	switch {
	case ref.Commit != "":
		commit := strings.ToLower(ref.Commit)
		if !gitremote.IsCommit(commit) {
			return checkout{}, mistake("ref.commit", "%q is not a full commit id", ref.Commit).
				withHint("write all 40 hexadecimal digits, as git rev-parse prints them")
		}
		found := checkout{Revision: "sha1:" + commit, Commit: commit}
		if name := cmp.Or(ref.Name, ref.Branch); name != "" {
			found.Revision = name + "@" + found.Revision
		}
		if ref.Branch != "" {
			if _, err := find("branch", branchPrefix, ref.Branch, "ref.branch"); err != nil {
				return checkout{}, err
			}
		}
		return found, nil
	case ref.Name != "":
		return find("reference", "", ref.Name, "ref.name")
	case ref.Tag != "":
		return find("tag", tagPrefix, ref.Tag, "ref.tag")
	case ref.SemVer != "":
		tag, err := highest(names(tagPrefix), ref.SemVer, a.String(), "ref.semver")
		if err == nil {
			tag, err = a.newestOfVersion(tag, names(tagPrefix), refs)
		}
		if err != nil {
			return checkout{}, err
		}
		return find("tag", tagPrefix, tag, "ref.semver")
	}
	return find("branch", branchPrefix, cmp.Or(ref.Branch, "master"), "ref.branch")
}

// newestOfVersion chooses among the tags that are the same version as one, such as
// v1.0.0+2 and 1.0.0. Flux takes that whose commit is the newest.
func (a *access) newestOfVersion(tag string, all []string, refs map[string]string) (string, error) {
	version := parseVersion(tag)
	equals := slices.DeleteFunc(all, func(other string) bool {
		parsed := parseVersion(other)
		return parsed == nil || !parsed.Equal(version)
	})
	if len(equals) == 1 {
		return tag, nil
	}
	var newest time.Time
	for _, candidate := range equals {
		snapshot, err := a.snapshot(refs[tagPrefix+candidate])
		if err != nil {
			return "", err
		}
		if !snapshot.Committed.Before(newest) {
			tag, newest = candidate, snapshot.Committed
		}
	}
	return tag, nil
}
