package source

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/tree"
)

// Filter returns t without what Flux leaves out of an artifact, given the
// source's spec.ignore. It reads nothing until the result is read.
func Filter(t tree.Tree, ignore *string) (tree.Tree, error) {
	f := &filtered{whole: t, last: ignorePatterns(ignore)}
	f.hasPatterns = sync.OnceValue(func() bool { return len(f.last) > 0 || f.patternsBelow(".") })
	return f, nil
}

// withoutDefaults returns t without what Flux ignores by default, whatever its
// .sourceignore files say.
func withoutDefaults(t tree.Tree) tree.Tree {
	return &filtered{whole: t, defaultsOnly: true}
}

func ignorePatterns(ignore *string) []gitignore.Pattern {
	if ignore == nil {
		return nil
	}
	return sourceignore.ReadPatterns(strings.NewReader(*ignore), nil)
}

// filtered follows SourceIgnoreFilter in fluxcd/pkg/artifact, which judges
// every file and directory by itself, whatever became of its parent.
type filtered struct {
	whole tree.Tree
	last  []gitignore.Pattern // spec.ignore

	defaultsOnly bool

	// hasPatterns reports whether the user has a pattern anywhere, which turns
	// the defaults off. Only a name that a default matches needs the answer.
	hasPatterns func() bool

	inherited memo.Map[string, []gitignore.Pattern]
	listings  memo.Map[string, []tree.Entry]
	builtIn   memo.Map[tree.Entry, builtInMatch]
}

func (f *filtered) ReadFile(name string) ([]byte, error) {
	if !fs.ValidPath(name) {
		return nil, tree.NotExist(name)
	}
	patterns, err := f.patterns(path.Dir(name))
	if err != nil {
		return nil, err
	}
	if f.ignores(patterns, strings.Split(name, "/"), false) {
		return nil, tree.NotExist(name)
	}
	return f.whole.ReadFile(name)
}

func (f *filtered) ReadDir(name string) ([]tree.Entry, error) {
	if !fs.ValidPath(name) {
		return nil, tree.NotExist(name)
	}
	entries, err := f.list(name)
	if err == nil && len(entries) == 0 && tree.KindOf(f, name) != tree.Directory {
		return nil, tree.NotExist(name)
	}
	return entries, err
}

// list returns what is kept of a directory's entries, even if it is ignored itself.
func (f *filtered) list(dir string) ([]tree.Entry, error) {
	return f.listings.Do(dir, func() ([]tree.Entry, error) {
		entries, err := f.whole.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		patterns, err := f.patterns(dir)
		if err != nil {
			return nil, err
		}
		kept := make([]tree.Entry, 0, len(entries))
		steps := append(stepsOf(dir), "")
		for _, entry := range entries {
			steps[len(steps)-1] = entry.Name
			keep := !f.ignores(patterns, steps, entry.IsDir)
			if !keep && entry.IsDir {
				restored, _ := f.list(path.Join(dir, entry.Name))
				keep = len(restored) > 0
			}
			if keep {
				kept = append(kept, entry)
			}
		}
		return kept, nil
	})
}

func (f *filtered) ignores(patterns []gitignore.Pattern, steps []string, isDir bool) bool {
	for _, list := range [][]gitignore.Pattern{f.last, patterns} {
		for _, pattern := range slices.Backward(list) {
			if result := pattern.Match(steps, isDir); result != gitignore.NoMatch {
				return result == gitignore.Exclude
			}
		}
	}
	// Flux's own patterns are all for a name at any depth, so each name is matched
	// once, however many paths it is in.
	for i, step := range steps {
		entry := tree.Entry{Name: step, IsDir: isDir || i < len(steps)-1}
		match := f.builtIn.Get(entry, func() builtInMatch {
			return builtInMatch{
				vcsMatcher().Match(steps[i:i+1], entry.IsDir), defaultMatcher().Match(steps[i:i+1], entry.IsDir),
			}
		})
		if match.always || match.byDefault && (f.defaultsOnly || !f.hasPatterns()) {
			return true
		}
	}
	return false
}

// A builtInMatch says which of Flux's own patterns match a name.
type builtInMatch struct{ always, byDefault bool }

var (
	vcsMatcher = sync.OnceValue(func() gitignore.Matcher {
		return gitignore.NewMatcher(sourceignore.VCSPatterns(nil))
	})
	defaultMatcher = sync.OnceValue(func() gitignore.Matcher {
		return gitignore.NewMatcher(sourceignore.DefaultPatterns(nil))
	})
)

// patterns returns those that apply in dir, weakest first, less spec.ignore.
func (f *filtered) patterns(dir string) ([]gitignore.Pattern, error) {
	return f.inherited.Do(dir, func() (above []gitignore.Pattern, err error) {
		if dir != "." {
			if above, err = f.patterns(path.Dir(dir)); err != nil {
				return nil, err
			}
		}
		own, err := f.ownPatterns(dir)
		return append(slices.Clip(above), own...), err
	})
}

func (f *filtered) ownPatterns(dir string) ([]gitignore.Pattern, error) {
	name := path.Join(dir, sourceignore.IgnoreFile)
	if f.defaultsOnly || tree.KindOf(f.whole, name) != tree.File {
		return nil, nil
	}
	data, err := f.whole.ReadFile(name)
	return sourceignore.ReadPatterns(bytes.NewReader(data), stepsOf(dir)), err
}

func (f *filtered) patternsBelow(dir string) bool {
	if own, _ := f.ownPatterns(dir); len(own) > 0 {
		return true
	}
	entries, _ := f.whole.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry tree.Entry) bool {
		return entry.IsDir && entry.Name != ".git" && f.patternsBelow(path.Join(dir, entry.Name))
	})
}

func stepsOf(dir string) []string {
	if dir == "." {
		return nil
	}
	return strings.Split(dir, "/")
}
