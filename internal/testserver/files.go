package testserver

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v3"
)

// Files serves fixed answers, by URL path. As JSON, it is a case's served.json.
type Files map[string]File

// A File is one answer.
type File struct {
	Body        []byte `json:"base64"`
	ContentType string `json:"contentType"`
}

func (f Files) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	file, found := f[r.URL.Path]
	if !found {
		w.Header().Set("Content-Type", "text/plain")
		w.WriteHeader(http.StatusNotFound)
		_, _ = w.Write([]byte("not found"))
		return
	}
	sum := digest.FromBytes(file.Body)
	w.Header().Set("Content-Type", file.ContentType)
	w.Header().Set("Docker-Content-Digest", sum.String())
	w.Header().Set("ETag", strconv.Quote(sum.Encoded()))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(file.Body))
}

// Archive returns a .tgz of files, with prefix before each name.
func Archive(prefix string, files map[string]string) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) { // Writing to memory cannot fail.
		_ = archive.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(files[name]))})
		_, _ = archive.Write([]byte(files[name]))
	}
	_, _ = archive.Close(), zipped.Close()
	return out.Bytes()
}

// A Chart is a packaged Helm chart. As JSON, it is the metadata that an index needs.
type Chart struct {
	APIVersion string `json:"apiVersion" yaml:"apiVersion"`
	Name       string `json:"name"`
	Version    string `json:"version"`
	AppVersion string `json:"appVersion,omitempty" yaml:"appVersion"`
	Archive    []byte `json:"-" yaml:"-"`
}

// Package packages the files of a chart's directory.
func Package(files map[string]string) (chart Chart, err error) {
	if err := yaml.Unmarshal([]byte(files["Chart.yaml"]), &chart); err != nil {
		return chart, fmt.Errorf("reading Chart.yaml: %w", err)
	}
	chart.Archive = Archive(chart.Name+"/", files)
	return chart, nil
}

// HelmRepository returns an index and the charts in it, below a path such as "/charts".
func HelmRepository(path string, charts ...Chart) Files {
	type entry struct {
		Chart
		URLs   []string `json:"urls"`
		Digest string   `json:"digest"`
	}
	files, entries := Files{}, map[string][]entry{}
	for _, chart := range charts {
		name := chart.Name + "-" + chart.Version + ".tgz"
		files[path+"/"+name] = File{chart.Archive, "application/gzip"}
		entries[chart.Name] = append(entries[chart.Name], entry{
			chart, []string{name}, digest.FromBytes(chart.Archive).Encoded(),
		})
	}
	files[path+"/index.yaml"] = File{toJSON(map[string]any{"apiVersion": "v1", "entries": entries}), "application/yaml"}
	return files
}

func toJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // The type cannot be encoded, whatever the input.
	}
	return data
}
