package limit

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// packed returns a .tar.gz file whose files are full of the letter x.
func packed(t *testing.T, headers ...*tar.Header) []byte {
	t.Helper()
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	entries := tar.NewWriter(zipped)
	var err error
	for _, header := range headers {
		err = errors.Join(err, entries.WriteHeader(header))
		_, failure := entries.Write(bytes.Repeat([]byte("x"), int(header.Size)))
		err = errors.Join(err, failure)
	}
	if err := errors.Join(err, entries.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

func TestEntries(t *testing.T) {
	const most = 4096
	const tooLarge = "the chart unpacks to more than 4096 bytes (raise the limit with --max-archive-size)"
	file := func(size int64) *tar.Header { return &tar.Header{Name: "file", Size: size} }
	half := packed(t, file(most/2))
	link := &tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "file"}
	longName := &tar.Header{Name: strings.Repeat("a", 8*most)}
	for name, one := range map[string]struct {
		archives [][]byte
		want     string
	}{
		"a file and a link":       {[][]byte{packed(t, file(3), link)}, "file 3, link 0"},
		"up to the limit":         {[][]byte{half, half}, "file 2048, file 2048"},
		"past it in one file":     {[][]byte{packed(t, file(most+1), link)}, tooLarge},
		"past it in all archives": {[][]byte{half, half, packed(t, file(1))}, "file 2048, file 2048, " + tooLarge},
		"past it in headers":      {[][]byte{packed(t, longName)}, tooLarge},
		"cut short":               {[][]byte{half[:20]}, "the archive of the chart is damaged: unexpected EOF"},
		"not an archive": {
			[][]byte{[]byte("<html>not found</html>")}, "the chart is not a .tar.gz file: gzip: invalid header",
		},
	} {
		unpacking := Unpacking{What: "the chart", Limits: Limits{ArchiveSize: most}}
		var got []string
		for _, archive := range one.archives {
			for entry, err := range unpacking.Entries(archive) {
				if err != nil {
					got = append(got, err.Error())
				} else {
					got = append(got, fmt.Sprintf("%.10s %d", entry.Name, len(entry.Data)))
				}
			}
		}
		if got := strings.Join(got, ", "); got != one.want {
			t.Errorf("%s: got %q, want %q", name, got, one.want)
		}
	}
}
