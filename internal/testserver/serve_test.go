package testserver

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func cases(t *testing.T) []*Case {
	var all []*Case
	for _, dir := range slices.Concat(subdirectories("../../testdata/cases"), subdirectories("../../testdata/findings"),
		subdirectories("../../testdata/reports")) {
		c, err := LoadCase(dir)
		check(t, err)
		if len(c.Units) == 0 || c.KubeVersion == "" {
			t.Fatalf("%s has not been recorded", dir)
		}
		all = append(all, c)
	}
	if len(all) == 0 {
		t.Fatal("no cases")
	}
	return all
}

// A case that was edited after it was recorded has another commit id.
func TestCasesAreAsRecorded(t *testing.T) {
	for _, c := range cases(t) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			checkout, _ := ServeCase(t, c.Dir)
			got := "main@sha1:" + OpenRepository(t, checkout).Git("rev-parse", "HEAD")
			if want := c.Sources["GitRepository/flux-system/flux-system"].Revision; got != want {
				t.Errorf("repo is at %s, but was recorded at %s", got, want)
			}
			recorded, err := RecordedFiles(c.Dir)
			check(t, err)
			packed, err := PackFiles(c.Dir)
			check(t, err)
			if diff := cmp.Diff(contents(t, recorded), contents(t, packed)); diff != "" {
				t.Errorf("sources differ from served.json:\n%s", diff)
			}
		})
	}
}

// contents returns the plain files, and those in the archives, in order.
func contents(t *testing.T, files Files) (all []string) {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		unzipped, err := gzip.NewReader(bytes.NewReader(files[path].Body))
		if err != nil {
			if strings.HasPrefix(path, "/http/") {
				all = append(all, path+"\n"+string(files[path].Body))
			}
			continue
		}
		archive := tar.NewReader(unzipped)
		for header, err := archive.Next(); err == nil; header, err = archive.Next() {
			data, err := io.ReadAll(archive)
			check(t, err)
			all = append(all, header.Name+"\n"+string(data))
		}
	}
	slices.Sort(all)
	return all
}

func TestServeCaseReachesOnlyItsSources(t *testing.T) {
	_, dial := ServeCase(t, filepath.Join("../../testdata/cases", "source-second-git"))
	client := &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet,
		CaseURL+"/info/refs?service=git-upload-pack", nil)
	check(t, err)
	response, err := client.Do(request)
	check(t, err)
	defer response.Body.Close()
	if refs, _ := io.ReadAll(response.Body); !bytes.Contains(refs, []byte("refs/heads/main")) {
		t.Errorf("the repository advertises %q", refs)
	}
	if _, err := dial(t.Context(), "tcp", "other.test:80"); err == nil ||
		!strings.Contains(err.Error(), "nothing is served") {
		t.Errorf("dialing another address: %v", err)
	}
}
