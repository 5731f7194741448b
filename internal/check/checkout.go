package check

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/result"
)

// This file tells where the files on disk differ from those that Flux will get.

const (
	submoduleHint = "list it in .gitmodules, and set recurseSubmodules: true in the GitRepository"
	checkoutHint  = "make the directory readable in this checkout; Flux has its own clone, and may well succeed"
)

// ownFiles returns a unit's artifact and the directory of the repository that it is
// made of. Both are nil if it is made of another source.
func (p *Pass) ownFiles(u *engine.Unit) (artifact, checkout tree.Tree) {
	files := u.Result.Files
	if files == nil || !files.Own {
		return nil, nil
	}
	artifact, err := files.Tree()
	if err != nil {
		return nil, nil
	}
	return artifact, tree.Sub(p.Repository, files.Top)
}

// unreadable returns why a directory that a unit looked into cannot be listed. Its
// build took that for empty, so neither success nor failure means anything.
func (p *Pass) unreadable(u *engine.Unit) error {
	artifact, _ := p.ownFiles(u)
	if artifact == nil {
		return nil
	}
	var dirs []string
	for _, name := range slices.Concat(u.Result.LookedFor(), u.Result.Read()) {
		dirs = append(dirs, path.Dir(name))
	}
	if u.Failed() {
		dirs = append(dirs, namesWanted(u)...)
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if _, err := artifact.ReadDir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// namesWanted returns the files and directories that a failed unit may have missed.
func namesWanted(u *engine.Unit) []string {
	names := slices.Concat(u.Result.LookedFor(), u.Result.Read())
	// A chart is loaded by listings, so only the message says what it misses.
	if failure := u.Result.Release.Failure; failure != nil {
		names = append(names, strings.Fields(failure.Message)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// explainByCheckout gives a failure its reason, if that lies in the checkout: a name is
// on disk but not in the artifact, or a directory cannot be listed.
func (p *Pass) explainByCheckout(u *engine.Unit, d *draft) *draft {
	artifact, checkout := p.ownFiles(u)
	if artifact == nil || d.Rule == assumedName {
		return d
	}
	if err := p.unreadable(u); err != nil {
		d.Message = err.Error()
		d.Unreachable = true
		return d.hint(checkoutHint)
	}
	for _, name := range namesWanted(u) {
		if !fs.ValidPath(name) || tree.KindOf(artifact, name) != tree.Missing {
			continue
		}
		why, hint := whyFluxLacks(artifact, checkout, name)
		subject := strings.TrimPrefix(d.Message, u.ID.String()+": ")
		switch {
		case why == "":
		case strings.HasPrefix(subject, name+" "):
			d.Message = strings.TrimSuffix(d.Message, subject) + name + " " + why
			d.Hint = hint
		default:
			d.note(result.Pos{}, "%s %s", name, why)
		}
	}
	return d
}

func whyFluxLacks(artifact, checkout tree.Tree, name string) (why, hint string) {
	if submodule := tree.SubmoduleOf(checkout, name); submodule != "" {
		if listing, _ := artifact.ReadDir(submodule); len(listing) == 0 {
			return "is in the submodule " + submodule + ", which Flux does not clone", submoduleHint
		}
	}
	switch tree.StatusOf(checkout, name) {
	case tree.Ignored:
		return "is ignored by Git, so Flux never gets it",
			"add it with git add -f, or remove the rule of .gitignore that git check-ignore -v shows"
	case tree.Empty:
		return "is an empty directory, which Git does not keep", "commit a file in it, such as a kustomization.yaml"
	}
	return "", ""
}
