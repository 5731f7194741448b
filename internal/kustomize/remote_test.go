package kustomize

import (
	"errors"
	"testing"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
)

// A forge has one repository, whose directory "base" holds the Pod "cloned". At every
// URL it also serves one text.
type forge struct {
	page  string
	asked int
}

func (f *forge) Base(string) (tree.Tree, string, error) {
	return tree.Files(map[string][]byte{
		"base/kustomization.yaml": []byte("resources: [pod.yaml]"), "base/pod.yaml": []byte(pod("cloned")),
	}), "base", nil
}

func (f *forge) File(string) ([]byte, error) {
	f.asked++
	if f.page == "" {
		return nil, errors.New("404 Not Found")
	}
	return []byte(f.page), nil
}

// kustomize tries a URL as a file first, in accumulateResources.
func TestURLIsAFileIfItServesManifests(t *testing.T) {
	const repository = "https://forge.test/team/app"
	for _, test := range []struct {
		url, page, want string
		requests        bool
	}{
		{repository + "/releases/download/v1/install", pod("served"), "served", true},
		{repository + "/install.yaml", pod("served"), "served", true},
		{repository + "/base", "<html>kind: Pod</html>", "cloned", true},
		{repository + "/base", "", "cloned", true},
		{repository + "//base?ref=v1", "", "cloned", false},
	} {
		remote := &forge{page: test.page}
		files := tree.Files(map[string][]byte{"app/kustomization.yaml": []byte("resources:\n- " + test.url)})
		out, err := Build(Input{Tree: files, Dir: "app", Remote: remote, Limits: limit.Default()})
		check(t, err)
		if got := out.Resources.Resources()[0].GetName(); got != test.want || remote.asked > 0 != test.requests {
			t.Errorf("%s gives %s after %d requests for a file", test.url, got, remote.asked)
		}
	}
}
