package helm

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"unsafe"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
)

// Flux's and Helm's own bounds, which no flag of ours can raise.
const (
	largestChartFile = 5 << 20 // in a directory
	mostChartFiles   = 50_000
	deepestSubchart  = 30
)

type chartFile = archive.BufferedFile

// A budget bounds what one chart and its subcharts unpack to. Helm's reader
// takes its bound from a global and applies it to each subchart anew.
type budget struct {
	limit.Unpacking
	files int
}

func newBudget(limits limit.Limits) *budget {
	return &budget{Unpacking: limit.Unpacking{What: "the chart", Limits: limits}}
}

// take counts one file.
func (b *budget) take(size int64) error {
	if err := b.Charge(size); err != nil {
		return err
	}
	b.files++
	if b.files > mostChartFiles {
		return fmt.Errorf("the chart has more than %d files, which Helm refuses", mostChartFiles)
	}
	return nil
}

// unpack returns the files of a packaged chart, without their top directory.
func unpack(data []byte, b *budget) ([]*chartFile, error) {
	var files []*chartFile
	for entry, err := range b.Entries(data) {
		if err != nil {
			return nil, err
		}
		if err := b.take(int64(len(entry.Name))); err != nil {
			return nil, err
		}
		if entry.FileInfo().IsDir() || entry.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		name, isInside := nameInChart(entry.Name)
		if !isInside {
			return nil, fmt.Errorf("the chart's archive holds %q, which is outside the chart's directory", entry.Name)
		}
		files = append(files, &chartFile{Name: name, Data: trimBOM(entry.Data)})
	}
	return files, nil
}

// nameInChart reads the name of an archive's entry as Helm does.
func nameInChart(entry string) (name string, isInside bool) {
	separator := "/"
	if strings.Contains(entry, `\`) {
		separator = `\`
	}
	top, name, _ := strings.Cut(entry, separator)
	name = path.Clean(strings.ReplaceAll(name, separator, "/"))
	onDrive := strings.Index(name, ":/") == 1 && strings.Contains(letters, name[:1])
	isOutside := top == "Chart.yaml" || name == "." || path.IsAbs(name) || strings.HasPrefix(name, "..") || onDrive
	return name, !isOutside
}

// readDirectory returns the files of a chart's directory. If packaging is set,
// it does so as source-controller does when it packages the directory.
func readDirectory(t tree.Tree, dir string, packaging bool, b *budget) (files []*chartFile, err error) {
	t = tree.Sub(t, dir)
	rules := ignore.Empty()
	if packaging {
		if text, err := t.ReadFile(ignore.HelmIgnore); err == nil {
			if rules, err = ignore.Parse(bytes.NewReader(text)); err != nil {
				return nil, &Error{
					Message: ".helmignore: " + err.Error(), File: path.Join(dir, ignore.HelmIgnore), InTree: true,
				}
			}
		}
		rules.AddDefaults()
	}
	err = tree.Walk(t, ".", func(name string, isDir bool) error {
		if rules.Ignore(name, entryInfo{isDir: isDir}) {
			return fs.SkipDir
		}
		if isDir {
			return nil
		}
		data, err := t.ReadFile(name)
		if err != nil {
			return err
		}
		if packaging && len(data) > largestChartFile {
			return &Error{
				Message: fmt.Sprintf("%s is larger than %s, which Flux refuses in a chart", name,
					limit.Bytes(largestChartFile)),
				Hint: "list it in the chart's .helmignore, or split it", File: path.Join(dir, name), InTree: true,
			}
		}
		files = append(files, &chartFile{Name: name, Data: trimBOM(data)})
		return b.take(int64(len(data)))
	})
	return files, err
}

// An entryInfo is as much of a file's description as .helmignore needs.
type entryInfo struct {
	fs.FileInfo
	isDir bool
}

func (e entryInfo) IsDir() bool { return e.isDir }

func trimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

// asString views a chart's file as a string. Nothing modifies those, and copying
// them would double the memory that CRDs take.
//
//nolint:gosec // see above
func asString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
