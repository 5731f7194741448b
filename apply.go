package preflux

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Apply writes edits, each file atomically. It writes none if any file has
// changed since its edit was made.
func Apply(edits []Edit) error {
	names := make([]string, len(edits))
	for i, edit := range edits {
		names[i] = filepath.Join(edit.Root, filepath.FromSlash(edit.File))
		data, err := os.ReadFile(names[i])
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if string(data) != edit.Before {
			return fmt.Errorf("%s has changed meanwhile, so nothing was written", edit.File)
		}
	}
	for i, edit := range edits {
		if err := replaceFile(names[i], edit.After); err != nil {
			return err
		}
	}
	return nil
}

func replaceFile(name, text string) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(name); err == nil {
		mode = info.Mode().Perm()
	}
	file, err := os.CreateTemp(filepath.Dir(name), ".preflux-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}
