package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/preflux/preflux/internal/tree"
)

// quietTime is how long the files have to rest before a change is told of. Editors save in
// several steps, and a checkout changes many files.
const quietTime = 10 * time.Millisecond

// Watch calls changed once at the start, and then whenever files of the repository have
// changed, with their names. It returns when the context ends or changed fails.
func (w *Workspace) Watch(ctx context.Context, changed func(files []string) error) error {
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watching files: %w", err)
	}
	defer notifier.Close()

	var files []string
	for hasNewDirectories := true; ; {
		// A directory is watched before it is read, so that no edit falls between the two.
		if hasNewDirectories {
			if err := w.watchDirectories(notifier); err != nil {
				return err
			}
		}
		if err := changed(files); err != nil {
			return err
		}
		if files, err = nextChange(ctx, notifier); err != nil {
			return err
		}
		hasNewDirectories = len(files) == 0 || slices.ContainsFunc(files, mayAddDirectories)
	}
}

func mayAddDirectories(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.IsDir() || filepath.Base(name) == ".gitignore" || isInGitDirectory(name)
}

func isInGitDirectory(name string) bool { return filepath.Base(filepath.Dir(name)) == ".git" }

// watchDirectories adds those of the repository that Git does not ignore, and those of local sources.
func (w *Workspace) watchDirectories(notifier *fsnotify.Watcher) error {
	repository, err := openCheckout(w.dir, w.dir, w.limits)
	if err != nil {
		return err
	}
	if repository.git != nil {
		defer repository.git.Close()
	}
	cacheDir, _ := resolve(cmp.Or(w.config.CacheDir, DefaultCacheDir())) // It may not exist yet.
	isIgnored := func(dir string) bool {
		inside, err := filepath.Rel(repository.root, dir)
		return dir == cacheDir || err == nil && filepath.IsLocal(inside) && inside != "." &&
			tree.StatusOf(repository.files, filepath.ToSlash(inside)) == tree.Ignored &&
			isIgnoredByRule(repository, inside)
	}
	watch := func(dir string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !entry.IsDir():
			return nil //nolint:nilerr // A run reports what it needs and cannot read.
		case entry.Name() != ".git" && isIgnored(dir):
			return fs.SkipDir
		}
		err = notifier.Add(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("watching %s: %w", dir, err)
		}
		if entry.Name() == ".git" {
			return fs.SkipDir
		}
		return nil
	}
	for _, top := range append(slices.Collect(maps.Values(w.config.Sources)), repository.root) {
		if err := filepath.WalkDir(top, watch); err != nil {
			return err
		}
	}
	return nil
}

// isIgnoredByRule tells a directory that Git ignores from one that has only ignored files so far.
func isIgnoredByRule(repository *checkout, dir string) bool {
	isIgnored, _ := repository.git.Ignores(filepath.ToSlash(dir)) // If Git cannot say, it is watched.
	return isIgnored
}

// nextChange waits for files to change, and then to rest. It returns no names if events were lost.
func nextChange(ctx context.Context, notifier *fsnotify.Watcher) ([]string, error) {
	names, isComplete := map[string]bool{}, true
	var rested <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-rested:
			if !isComplete {
				return nil, nil
			}
			return slices.Sorted(maps.Keys(names)), nil
		case err := <-notifier.Errors:
			if !errors.Is(err, fsnotify.ErrEventOverflow) {
				return nil, fmt.Errorf("watching files: %w", err)
			}
			isComplete, rested = false, time.After(quietTime)
		case event := <-notifier.Events:
			// Of Git's own files, these two say which commit it is and which files are tracked.
			base := filepath.Base(event.Name)
			if !isInGitDirectory(event.Name) || base == "HEAD" || base == "index" {
				names[event.Name], rested = true, time.After(quietTime)
			}
		}
	}
}
