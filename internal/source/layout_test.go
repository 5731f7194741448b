package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
)

// tarOf returns a stream of entries, whose files are full of zeros.
func tarOf(headers ...tar.Header) []byte {
	var stream bytes.Buffer
	entries := tar.NewWriter(&stream)
	for _, header := range headers {
		must(0, entries.WriteHeader(&header))
		must(entries.Write(make([]byte, header.Size)))
	}
	return must(&stream, entries.Close()).Bytes()
}

func gzipped(stream []byte) []byte {
	var packed bytes.Buffer
	zipped := must(gzip.NewWriterLevel(&packed, gzip.NoCompression))
	_, err := zipped.Write(stream)
	return must(&packed, errors.Join(err, zipped.Close())).Bytes()
}

var withLink = tarOf(tar.Header{Name: "a", Size: 1}, tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "a"})

func TestOnlyExtractRefusesALink(t *testing.T) {
	archive := gzipped(withLink)
	artifact, err := New(Options{}).unpack(func() ([]byte, error) { return archive, nil })
	if err != nil || tree.KindOf(artifact, "a") != tree.File || tree.KindOf(artifact, "link") != tree.Missing {
		t.Errorf("an artifact: got %v, want the file without the link", err)
	}
	const extract = `artifacts: [{name: out, copy: [{from: "@repo/a.tgz", to: "@artifact/", strategy: Extract}]}]`
	_, err = generate(extract, files{"a.tgz": string(archive)})
	newWorld(t).outcome(nil, err).fails("spec.artifacts.0.copy.0.from", `"link" is a symbolic link`)
}

// Whatever an archive holds, its files stay inside their directory and the limit,
// and each can be listed and read.
func FuzzUntar(f *testing.F) {
	const most = 64 << 10
	f.Add(withLink)
	f.Add(withLink[:600])
	f.Add(tarOf(tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "./a//b/./c", Size: 3},
		tar.Header{Name: "a/b/c"}))
	f.Add(tarOf(tar.Header{Name: "a"}, tar.Header{Name: "a/b"}))
	f.Add(tarOf(tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "../a"},
		tar.Header{Name: "pipe", Typeflag: tar.TypeFifo}))
	for _, name := range []string{"..", "a/../../b", "/a", `a\b`, ".", strings.Repeat("long/", 60) + "é"} {
		f.Add(tarOf(tar.Header{Name: name}))
	}
	var vast bytes.Buffer
	must(0, tar.NewWriter(&vast).WriteHeader(&tar.Header{Name: "a", Size: 1<<63 - 1}))
	f.Add(vast.Bytes())

	f.Fuzz(func(t *testing.T, stream []byte) {
		unpacked := newLayout(limit.Limits{ArchiveSize: most}.OrDefault())
		must(0, unpacked.mkdir("in"))
		if unpacked.untar(gzipped(stream), "in", skipLinks) != nil {
			return
		}
		listed, size := 0, 0
		err := tree.Walk(unpacked, "in", func(name string, isDir bool) error {
			if isDir {
				return nil
			}
			if !fs.ValidPath(strings.ToValidUTF8(name, "?")) {
				t.Errorf("%q is not a clean name", name)
			}
			data, err := unpacked.ReadFile(name)
			listed++
			size += len(data)
			return err
		})
		if err != nil || listed != len(unpacked.files) || size > most {
			t.Errorf("%d of %d files are listed, with %d bytes: %v", listed, len(unpacked.files), size, err)
		}
	})
}
