package testserver

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// ServeCase makes a checkout of a case's repository, and serves its sources with
// the digests and revisions that were recorded. Dial reaches nothing else.
func ServeCase(
	t testing.TB, caseDir string,
) (checkout string, dial func(ctx context.Context, network, address string) (net.Conn, error)) {
	t.Helper()
	files, err := RecordedFiles(caseDir)
	check(t, err)
	checkout, handler, err := LayOutCase(caseDir, t.TempDir(), files)
	check(t, err)
	network := NewNetwork(t)
	network.HTTP(CaseAddress, handler)
	return checkout, network.Dial
}

// RecordedFiles returns what was served, besides Git, when a case was recorded.
// Packing again would give other digests with every change to the compressor.
// A case that is too large to keep what was served is packed again all the same.
func RecordedFiles(caseDir string) (Files, error) {
	if !exists(filepath.Join(caseDir, "served.json")) {
		return PackFiles(caseDir)
	}
	files := Files{}
	return files, readJSON(caseDir, "served.json", &files)
}

// LayOutCase commits a case's Git repositories below work. It returns the
// checkout of its own, and the server of them all and of files.
func LayOutCase(caseDir, work string, files Files) (checkout string, server http.Handler, err error) {
	root := filepath.Join(work, "git")
	checkout = filepath.Join(root, "repo.git")
	steps := [][]string{{"remote", "add", "origin", CaseURL}}
	// A tag has no history in common with main, whose id thus depends on repo alone.
	for _, dir := range subdirectories(caseDir, "sources", "tags") {
		tag := filepath.Base(dir)
		scratch := filepath.Join(work, "tags", tag)
		if err := commit(dir, scratch); err != nil {
			return "", nil, err
		}
		steps = append(steps, []string{"fetch", "--quiet", scratch, "main:refs/tags/" + tag})
	}
	if before := filepath.Join(caseDir, "before"); exists(before) {
		if err := commit(before, checkout, []string{"tag", CaseBase}, []string{"rm", "-rqf", "."}); err != nil {
			return "", nil, err
		}
	}
	if err := commit(filepath.Join(caseDir, "repo"), checkout, steps...); err != nil {
		return "", nil, err
	}
	for _, dir := range subdirectories(caseDir, "sources", "git") {
		if err := commit(dir, filepath.Join(root, filepath.Base(dir)+".git")); err != nil {
			return "", nil, err
		}
	}
	mux := http.NewServeMux()
	mux.Handle("/git/", http.StripPrefix("/git", Git(root)))
	mux.Handle("/", files)
	return checkout, mux, nil
}

// commit adds a commit with the files of from to the repository dir, and runs
// more Git commands there.
func commit(from, dir string, more ...[]string) error {
	if err := os.CopyFS(dir, os.DirFS(from)); err != nil {
		return err
	}
	err := filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		link, isLink := strings.CutSuffix(name, ".symlink")
		if err != nil || !isLink {
			return err
		}
		target, err := os.ReadFile(name)
		if err == nil {
			err = os.Symlink(strings.TrimSpace(string(target)), link)
		}
		if err != nil {
			return err
		}
		return os.Remove(name)
	})
	steps := [][]string{
		{"init", "--quiet", "--template=", "--initial-branch=main"}, {"add", "--all", "--force"},
		{"commit", "--quiet", "--message=case"},
	}
	for _, args := range append(steps, more...) {
		if err == nil {
			_, err = git(dir, args...)
		}
	}
	return err
}

// PackFiles returns what to serve, besides Git, for a case's directory sources.
func PackFiles(caseDir string) (Files, error) {
	files := Files{}
	for _, repository := range subdirectories(caseDir, "sources", "helm") {
		charts, err := chartsIn(repository)
		if err != nil {
			return nil, err
		}
		maps.Copy(files, HelmRepository("/helm/"+filepath.Base(repository), charts...))
	}
	charts, err := chartsIn(filepath.Join(caseDir, "sources", "oci-charts"))
	if err != nil {
		return nil, err
	}
	for _, chart := range charts {
		files.push("charts/"+chart.Name, chart.Tag(), chart.Image())
	}
	for _, repository := range subdirectories(caseDir, "sources", "oci") {
		for _, tag := range subdirectories(repository) {
			content, err := readAll(tag)
			if err != nil {
				return nil, err
			}
			files.push("artifacts/"+filepath.Base(repository), filepath.Base(tag), FluxImage(content))
		}
	}
	if dir := filepath.Join(caseDir, "sources", "http"); exists(dir) {
		content, err := readAll(dir)
		if err != nil {
			return nil, err
		}
		for name, text := range content {
			files["/http/"+name] = File{[]byte(text), "text/plain"}
		}
	}
	return files, nil
}

func chartsIn(parent string) (charts []Chart, err error) {
	for _, dir := range subdirectories(parent) {
		content, err := readAll(dir)
		if err != nil {
			return nil, err
		}
		chart, err := Package(content)
		if err != nil {
			return nil, &fs.PathError{Op: "package", Path: dir, Err: err}
		}
		charts = append(charts, chart)
	}
	return charts, nil
}

func subdirectories(steps ...string) (dirs []string) {
	parent := filepath.Join(steps...)
	entries, _ := os.ReadDir(parent) // Each kind of source is optional.
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(parent, entry.Name()))
		}
	}
	return dirs
}

func readAll(dir string) (map[string]string, error) {
	files, root := map[string]string{}, os.DirFS(dir)
	return files, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(root, name)
		if stem, isRandom := strings.CutSuffix(name, ".random"); isRandom && err == nil {
			files[stem], err = randomText(stem, data)
		} else {
			files[name] = string(data)
		}
		return err
	})
}

// randomText returns the base64 of as many bytes as a file states. They depend on the name alone.
func randomText(name string, stated []byte) (string, error) {
	size, err := strconv.Atoi(strings.TrimSpace(string(stated)))
	if err != nil {
		return "", err
	}
	data := make([]byte, size)
	_, err = rand.NewChaCha8(sha256.Sum256([]byte(name))).Read(data)
	return base64.StdEncoding.EncodeToString(data), err
}
