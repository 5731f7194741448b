package workspace

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/entry"
	"github.com/preflux/preflux/internal/fix"
	"github.com/preflux/preflux/internal/gitrev"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
)

// An editable is a checkout as fix sees it: edits are made to the files on disk,
// and judged by what Git would commit of them.
type editable struct {
	root        string
	git         *gitrev.Repository
	files, disk tree.Tree
	// unverifiable are the files that a build which fails may be meant to read.
	unverifiable map[string]bool
	// read has the files that some unit reads, by size.
	read map[int64][]fs.FileInfo
	// yamlFiles has the names of those that may hold a patch.
	yamlFiles []string
}

func newEditable(c *checkout) *editable {
	return &editable{root: c.root, git: c.git, files: c.files, disk: tree.OnDisk(c.files)}
}

// committed returns the files that Flux would get once some are edited.
func (e *editable) committed(edited map[string][]byte) tree.Tree {
	if len(edited) == 0 {
		return e.files
	}
	converted := map[string][]byte{}
	for name, data := range edited {
		stored, _ := e.files.ReadFile(name)
		working, _ := e.disk.ReadFile(name)
		if !bytes.Equal(stored, working) {
			data = withLF(data)
		}
		converted[name] = data
	}
	return tree.Overlay(e.files, converted)
}

func withLF(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) }

// protect notes the files whose edits rendering cannot vouch for.
func (e *editable) protect(clusters []fix.Judged, limits limit.Limits) (err error) {
	var broken, copied []string
	seen := map[string]bool{}
	e.read = map[int64][]fs.FileInfo{}
	for _, cluster := range clusters {
		for _, u := range cluster.Units {
			if dir := brokenBuild(cluster.Cluster, u); dir != "" {
				broken = append(broken, dir)
			}
			originals, err := fix.OriginalsOfBrokenBuild(cluster.Cluster, u)
			if err != nil {
				return err
			}
			copied = append(copied, originals...)
			for _, name := range fix.Reads(u) {
				if seen[name] {
					continue
				}
				seen[name] = true
				if extension := path.Ext(name); extension == ".yaml" || extension == ".yml" {
					e.yamlFiles = append(e.yamlFiles, name)
				}
				if info, err := e.stat(name); err == nil {
					e.read[info.Size()] = append(e.read[info.Size()], info)
				}
			}
		}
	}
	e.unverifiable = map[string]bool{}
	if len(broken) > 0 {
		e.unverifiable, err = entry.Reach(e.files, broken, limits)
	}
	for _, name := range copied {
		e.unverifiable[name] = true
	}
	return err
}

// brokenBuild returns the directory of a Kustomization that fails, if that is in
// the repository or may be.
func brokenBuild(cluster *engine.Cluster, u *engine.Unit) string {
	if u.Kustomization == nil || !u.Failed() || u.Result.Files != nil && !u.Result.Files.Own {
		return ""
	}
	dir := tree.Clean(u.Kustomization.Spec.Path)
	if u.Result.Files == nil && dir == "." { // Every repository has a top.
		return ""
	}
	return path.Join(cluster.Top, dir)
}

func (e *editable) stat(name string) (fs.FileInfo, error) {
	return os.Lstat(onDisk(e.root, name))
}

func (e *editable) mayWrite(changes map[string][]byte) bool {
	for name := range changes {
		if e.unverifiable[name] || tree.SubmoduleOf(e.files, name) != "" || !e.mayEdit(name) && !e.mayCreate(name) {
			return false
		}
	}
	return true
}

func (e *editable) mayEdit(name string) bool {
	stored, storedErr := e.files.ReadFile(name)
	working, diskErr := e.disk.ReadFile(name)
	info, err := e.stat(name)
	if errors.Join(storedErr, diskErr, err) != nil {
		return false
	}
	// A hard link would carry the edit to a file that was not judged with it.
	names := 0
	for _, other := range e.read[info.Size()] {
		if os.SameFile(info, other) {
			names++
		}
	}
	// SOPS signs the plain values of a file too.
	encrypted := bytes.Contains(working, []byte("ENC[AES256_GCM,"))
	return names <= 1 && !encrypted && (bytes.Equal(working, stored) || bytes.Equal(withLF(working), stored))
}

func (e *editable) mayCreate(name string) bool {
	if _, err := e.stat(name); !errors.Is(err, fs.ErrNotExist) || tree.KindOf(e.files, name) != tree.Missing {
		return false
	}
	if e.git == nil {
		return true
	}
	ignored, err := e.git.Ignores(name)
	return err == nil && !ignored
}
