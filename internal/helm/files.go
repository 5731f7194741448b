package helm

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"unsafe"

	"github.com/klauspost/compress/gzip"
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
	limits limit.Limits
	bytes  int64
	files  int
	read   int64 // bytes of tar, headers included
}

func (b *budget) tooLarge() error {
	return &limit.Error{What: "the chart unpacks to more than " + limit.Bytes(b.limits.ArchiveSize), Flag: "max-archive-size"}
}

// A counted stream fails once a chart's archives have given far more than their files may hold.
type counted struct {
	from   io.Reader
	budget *budget
	err    error
}

func (c *counted) Read(p []byte) (int, error) {
	const headers = mostChartFiles * 2048
	if c.budget.read-headers > c.budget.limits.ArchiveSize {
		c.err = c.budget.tooLarge()
		return 0, c.err
	}
	n, err := c.from.Read(p)
	c.budget.read += int64(n)
	return n, err
}

func (b *budget) take(size int64) error {
	if size > b.limits.ArchiveSize-b.bytes {
		return b.tooLarge()
	}
	b.bytes += size
	b.files++
	if b.files > mostChartFiles {
		return fmt.Errorf("the chart has more than %d files, which Helm refuses", mostChartFiles)
	}
	return nil
}

// unpack returns the files of a packaged chart, without their top directory.
func unpack(data []byte, b *budget) (files []*chartFile, err error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the chart is not a gzipped archive: %w", err)
	}
	// The reader takes extended headers by itself, however many there are in a row.
	stream := &counted{from: unzipped, budget: b}
	for entries := tar.NewReader(stream); ; {
		header, err := entries.Next()
		switch {
		case stream.err != nil:
			return nil, stream.err
		case errors.Is(err, io.EOF):
			return files, nil
		case err != nil:
			return nil, fmt.Errorf("the chart's archive is damaged: %w", err)
		}
		if err := b.take(min(max(header.Size, 0), b.limits.ArchiveSize+1) + int64(len(header.Name))); err != nil {
			return nil, err
		}
		if header.FileInfo().IsDir() || header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		separator := "/"
		if strings.Contains(header.Name, `\`) {
			separator = `\`
		}
		top, name, _ := strings.Cut(header.Name, separator)
		name = path.Clean(strings.ReplaceAll(name, separator, "/"))
		onDrive := strings.Index(name, ":/") == 1 && strings.Contains(letters, name[:1])
		if top == "Chart.yaml" || name == "." || path.IsAbs(name) || strings.HasPrefix(name, "..") || onDrive {
			return nil, fmt.Errorf("the chart's archive holds %q, which is outside the chart's directory", header.Name)
		}
		content := make([]byte, max(header.Size, 0))
		if _, err := io.ReadFull(entries, content); err != nil {
			return nil, fmt.Errorf("the chart's archive is damaged: %w", err)
		}
		files = append(files, &chartFile{Name: name, Data: trimBOM(content)})
	}
}

// readDirectory returns the files of a chart's directory. If packaging is set,
// it does so as source-controller does when it packages the directory.
func readDirectory(t tree.Tree, dir string, packaging bool, b *budget) (files []*chartFile, err error) {
	t = tree.Sub(t, dir)
	rules := ignore.Empty()
	if packaging {
		if text, err := t.ReadFile(ignore.HelmIgnore); err == nil {
			if rules, err = ignore.Parse(bytes.NewReader(text)); err != nil {
				return nil, &Error{Message: ".helmignore: " + err.Error(), File: path.Join(dir, ignore.HelmIgnore), InTree: true}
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
				Message: fmt.Sprintf("%s is larger than %s, which Flux refuses in a chart", name, limit.Bytes(largestChartFile)),
				Hint:    "list it in the chart's .helmignore, or split it", File: path.Join(dir, name), InTree: true,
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
func asString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) } //nolint:gosec // see above
