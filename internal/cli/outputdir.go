package cli

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/option"
)

// recordName is the list of the files that build wrote. It has no extension by
// which kubectl or Flux would take it for a manifest.
const recordName = ".preflux-output"

// A written is what the record says of one file.
type written struct {
	Cluster string `json:"cluster"`
	Unit    string `json:"unit"`
	// From is the directory that was built, relative to the output directory.
	From   string `json:"from"`
	SHA256 string `json:"sha256"`
}

// An outputFile is an object that is to be written.
type outputFile struct {
	written
	data   []byte
	secret bool
}

// An outputDir is the directory of build --output-dir.
type outputDir struct {
	root   *os.Root
	path   string             // absolute
	record map[string]written // by name
}

// writeObjects writes CLUSTER/KIND_NAMESPACE_NAME/KIND_NAMESPACE_NAME.FORMAT for
// each unit and object, and removes what an earlier run wrote for the same units.
func writeObjects(dir, format string, built *preflux.Build, path string, options option.Call) error {
	out, err := openOutputDir(dir)
	if err != nil {
		return err
	}
	defer out.root.Close()
	source, err := resolved(cmp.Or(path, "."))
	if err != nil {
		return err
	}
	from, err := filepath.Rel(out.path, source)
	if err != nil { // It is on another volume.
		from = source
	}
	files := outputFiles(format, built, filepath.ToSlash(from))
	covers := out.coverage(built, options, source)
	for name, earlier := range out.record {
		if _, again := files[name]; !again && covers(earlier) {
			err = errors.Join(err, out.remove(name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err == nil {
			err = out.write(name, files[name])
		}
	}
	if err := errors.Join(err, out.saveRecord()); err != nil {
		return fmt.Errorf("in %s: %w", dir, err)
	}
	return nil
}

func resolved(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func openOutputDir(dir string) (_ *outputDir, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	out := &outputDir{}
	if out.path, err = resolved(dir); err != nil {
		return nil, err
	}
	if out.root, err = os.OpenRoot(dir); err != nil {
		return nil, err
	}
	if data, found := out.read(recordName); found && json.Unmarshal(data, &out.record) != nil {
		_ = out.root.Close()
		return nil, fmt.Errorf("%s is not a list of the files that build wrote: remove it, and any stale files",
			filepath.Join(dir, recordName))
	}
	if out.record == nil {
		out.record = map[string]written{}
	}
	return out, nil
}

func outputFiles(format string, built *preflux.Build, from string) map[string]outputFile {
	files, taken := map[string]outputFile{}, map[string]int{}
	for _, unit := range built.Units {
		dir := unitDir(unit.Cluster, unit.Unit.String())
		for i, o := range unit.Objects {
			name := path.Join(dir, fileName(o.ID().String()))
			// Two groups may have a kind of one name, and some disks ignore case.
			folded := strings.ToLower(name)
			taken[folded]++
			if taken[folded] > 1 {
				name += fmt.Sprint("~", taken[folded])
			}
			file := outputFile{secret: o.Is("", "Secret")}
			if format == "yaml" {
				file.data = unit.YAML[i]
			} else {
				file.data = append(slices.Clip(o.JSON()), '\n')
			}
			file.written = written{
				Cluster: unit.Cluster, Unit: unit.Unit.String(), From: from, SHA256: checksum(file.data),
			}
			files[name+"."+format] = file
		}
	}
	return files
}

func unitDir(cluster, unit string) string {
	return path.Join(path.Clean("/" + cluster)[1:], fileName(unit))
}

// fileName makes one step of a path, valid on every system, of an identity.
func fileName(id string) string {
	const longest = 200
	name := url.QueryEscape(strings.ReplaceAll(id, "/", "_"))
	return name[:min(len(name), longest)]
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// coverage returns whether this run would have written a file if its object still
// existed. A run that selects some units or clusters says nothing of the others.
func (out *outputDir) coverage(built *preflux.Build, options option.Call, source string) func(written) bool {
	whole := options.Select == preflux.Selector{} && options.Base == "" && options.PathOrig == ""
	selected := map[string]map[string]bool{}
	for _, cluster := range built.Clusters {
		selected[cluster.Name] = map[string]bool{}
		for _, unit := range cluster.Units {
			selected[cluster.Name][unit.ID()] = unit.Status != preflux.Skipped
		}
	}
	return func(file written) bool {
		if units, found := selected[file.Cluster]; found {
			return whole || units[file.Unit]
		}
		below, err := filepath.Rel(source, filepath.Join(out.path, filepath.FromSlash(file.From)))
		return whole && err == nil && filepath.IsLocal(below)
	}
}

// link returns the step of a name that is a symbolic link, or "".
func (out *outputDir) link(name string) string {
	for ; name != "."; name = path.Dir(name) {
		if info, err := out.root.Lstat(name); err == nil && info.Mode().Type() == fs.ModeSymlink {
			return name
		}
	}
	return ""
}

// read returns a regular file that no link leads to.
func (out *outputDir) read(name string) (data []byte, found bool) {
	info, err := out.root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || !fs.ValidPath(name) || out.link(name) != "" {
		return nil, false
	}
	data, err = out.root.ReadFile(name)
	return data, err == nil
}

// isOurs reports whether a file is as build wrote it. The record alone is not
// believed: the directory may be committed, and so be anyone's to change.
func (out *outputDir) isOurs(name string, claim written) bool {
	if path.Dir(name) != unitDir(claim.Cluster, claim.Unit) || strings.Count(claim.Unit, "/") != 2 {
		return false
	}
	data, found := out.read(name)
	if !found || checksum(data) != claim.SHA256 {
		return false
	}
	fields, err := object.DecodeYAML(data)
	if path.Ext(name) == ".json" {
		err = json.Unmarshal(data, &fields)
	}
	if err != nil {
		return false
	}
	o, err := object.New(object.Map(fields))
	return err == nil && o.Kind != "" && strings.HasPrefix(path.Base(name), fileName(o.ID().String()))
}

// remove takes a file out of the record, and off the disk if it is still ours.
func (out *outputDir) remove(name string) error {
	if out.isOurs(name, out.record[name]) {
		if err := out.root.Remove(name); err != nil {
			return err
		}
		// This stops at the first directory that is not empty.
		for dir := path.Dir(name); dir != "." && out.root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
	}
	delete(out.record, name)
	return nil
}

func (out *outputDir) write(name string, file outputFile) error {
	mode := fs.FileMode(0o644)
	if file.secret {
		mode = 0o600
	}
	if err := out.replace(name, file.data, mode); err != nil {
		return err
	}
	out.record[name] = file.written
	return nil
}

// replace makes a new file, so that nothing is written through a link of either kind.
func (out *outputDir) replace(name string, data []byte, mode fs.FileMode) error {
	if link := out.link(name); link != "" {
		return fmt.Errorf("%s is a symbolic link, and build does not follow links when it writes", link)
	}
	if err := out.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := out.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return out.root.WriteFile(name, data, mode)
}

func (out *outputDir) saveRecord() error {
	data, err := json.MarshalIndent(out.record, "", "  ")
	if err != nil {
		return err
	}
	// A Secret's checksum lets one try guesses.
	mode := fs.FileMode(0o644)
	for name := range out.record {
		if strings.HasPrefix(path.Base(name), "Secret_") {
			mode = 0o600
		}
	}
	// A full disk must not cost the old record.
	const temporary = recordName + ".new"
	if err := out.replace(temporary, append(data, '\n'), mode); err != nil {
		return err
	}
	return out.root.Rename(temporary, recordName)
}
