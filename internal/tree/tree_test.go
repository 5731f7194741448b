package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/preflux/preflux/internal/limit"
)

func names(t *testing.T, files Tree) (found []string) {
	t.Helper()
	err := Walk(files, ".", func(name string, isDir bool) error {
		if !isDir {
			found = append(found, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestLinksNeverLeadOutside(t *testing.T) {
	top := t.TempDir()
	if err := os.CopyFS(top, fstest.MapFS{"out/secret": {}, "in/dir/a": {}, "in/.git/config": {}}); err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(top, "in")
	for name, target := range map[string]string{
		"file": "dir/a", "folder": "dir", "up": "../out", "upfile": "../out/secret",
		"absolute": filepath.Join(top, "out"),
		"chain":    "upfile", "dangling": "gone", "loop": "loop",
	} {
		if err := os.Symlink(target, filepath.Join(root, name)); err != nil {
			t.Skip(err)
		}
	}
	for files, want := range map[Tree][]string{
		Dir(root, limit.Default()): {"dir/a"}, Linked(root, limit.Default()): {"dir/a", "file", "folder/a"},
	} {
		if got := names(t, files); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		for _, name := range []string{
			"dir/a", "file", "folder/a", "up/secret", "upfile", "absolute/secret", "chain", "dangling", "loop",
			"../out/secret", ".git/config", "DIR/a",
		} {
			_, err := files.ReadFile(name)
			if exists := slices.Contains(want, name); exists && err != nil ||
				!exists && !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestDirRefusesLargeFiles(t *testing.T) {
	root := t.TempDir()
	if err := os.CopyFS(root, fstest.MapFS{"fits": {Data: []byte("ab")}, "large": {Data: []byte("abc")}}); err != nil {
		t.Fatal(err)
	}
	files := Dir(root, limit.Limits{FileSize: 2})
	_, fitsErr := files.ReadFile("fits")
	_, err := files.ReadFile("large")
	if breach, ok := errors.AsType[*limit.Error](err); fitsErr != nil || !ok || breach.Flag != "max-file-size" {
		t.Errorf("got %v and %v", fitsErr, err)
	}
}

func TestOverlayAndSub(t *testing.T) {
	files := Overlay(Files(map[string][]byte{"a/b": []byte("old"), "a/c/d": nil, "e": nil}),
		map[string][]byte{"a/b": []byte("new"), "a/a": nil})
	sub := Sub(files, "a")
	if got := names(t, sub); !slices.Equal(got, []string{"a", "b", "c/d"}) {
		t.Errorf("got %q", got)
	}
	if data, _ := sub.ReadFile("b"); string(data) != "new" {
		t.Errorf("got %q", data)
	}
	if _, err := sub.ReadFile("../e"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("above the top: got %v", err)
	}
}
