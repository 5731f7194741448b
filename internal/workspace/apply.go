package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/config"
	"github.com/preflux/preflux/internal/gitrev"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/result"
)

// Apply writes edits: all of them, or none if it can tell beforehand that one would fail.
func Apply(edits []result.Edit) error {
	var created, existing []result.Edit
	for _, edit := range edits {
		exists, err := checkEdit(edit)
		switch {
		case err != nil:
			return fmt.Errorf("%w, so nothing was written", err)
		case exists:
			existing = append(existing, edit)
		default:
			created = append(created, edit)
		}
	}
	var changed []string
	// New files go first, so that no file is left referring to one that is missing.
	for i, edit := range slices.Concat(created, existing) {
		write := overwrite
		if i < len(created) {
			write = create
		}
		err := write(edit)
		switch {
		case err != nil && len(changed) == 0:
			return fmt.Errorf("%w; no other file was changed", err)
		case err != nil:
			return fmt.Errorf("%w; only these were changed: %s", err, strings.Join(changed, ", "))
		}
		changed = append(changed, edit.File)
		if i < len(created) && edit.File != config.FileName {
			announce(edit)
		}
	}
	return nil
}

// announce has Git track a new file that other edits refer to, so that git commit -a
// does not take those without it. If that fails, test reports the file as untracked.
func announce(edit result.Edit) {
	repository, err := gitrev.Open(edit.Root, limit.Limits{})
	if err != nil {
		return
	}
	defer repository.Close()
	if name, err := filepath.Abs(onDisk(edit.Root, edit.File)); err == nil {
		_ = repository.IntendToAdd(name)
	}
}

func onDisk(root, name string) string { return filepath.Join(root, filepath.FromSlash(name)) }

func checkEdit(edit result.Edit) (exists bool, err error) {
	if !filepath.IsLocal(edit.File) {
		return false, fmt.Errorf("%s is outside the repository", edit.File)
	}
	for name := path.Clean(edit.File); name != "."; name = path.Dir(name) {
		if info, err := os.Lstat(onDisk(edit.Root, name)); err == nil && info.Mode().Type() == fs.ModeSymlink {
			return false, fmt.Errorf("%s is a symbolic link", name)
		}
	}
	name := onDisk(edit.Root, edit.File)
	data, err := os.ReadFile(name)
	exists = err == nil
	switch {
	case !exists && !errors.Is(err, fs.ErrNotExist):
		return false, err
	case string(data) != edit.Before:
		return false, fmt.Errorf("%s has changed meanwhile", edit.File)
	case !exists:
		return false, nil
	}
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return false, err
	}
	return true, file.Close()
}

func create(edit result.Edit) error {
	name := onDisk(edit.Root, edit.File)
	//nolint:gosec // The umask decides, as for Git.
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	giveToDirectoryOwner(file)
	_, err = file.WriteString(edit.After)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(fmt.Errorf("%s was not made: %w", edit.File, err), os.Remove(name))
	}
	return nil
}

func overwrite(edit result.Edit) error {
	file, err := os.OpenFile(onDisk(edit.Root, edit.File), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close() // Sync has reported any failure.
	// The part that needs more room goes first: on a full disk, the old text is
	// then still whole.
	old := min(len(edit.Before), len(edit.After))
	if _, err := file.WriteAt([]byte(edit.After[old:]), int64(old)); err != nil {
		if file.Truncate(int64(len(edit.Before))) == nil {
			return fmt.Errorf("%s is left as it was: %w", edit.File, err)
		}
		return fmt.Errorf("%s is partly written: %w", edit.File, err)
	}
	err = setText(file, edit.After)
	switch {
	case err == nil:
		return nil
	case setText(file, edit.Before) == nil:
		return fmt.Errorf("%s is left as it was: %w", edit.File, err)
	}
	return fmt.Errorf("%s is partly written: %w", edit.File, err)
}

func setText(file *os.File, text string) error {
	if _, err := file.WriteAt([]byte(text), 0); err != nil {
		return err
	}
	return errors.Join(file.Truncate(int64(len(text))), file.Sync())
}
