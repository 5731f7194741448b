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

func TestAURLInAFileThatMayBeEncryptedIsNotLeftToKustomize(t *testing.T) {
	files := inMemory(map[string]string{
		"kustomization.yaml": "secretGenerator: [{name: a, files: [plugin.yaml]}]\ntransformers: [plugin.yaml]\n",
		"plugin.yaml": "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: a}\n" +
			"path: https://example.invalid/patch.yaml\n",
	})
	unchanged := func(_ string, data []byte, _ bool) ([]byte, error) { return data, nil }
	if _, err := Build(Input{Tree: files, Dir: ".", Decrypt: unchanged}); !errors.Is(err, errNoRemote) {
		t.Errorf("got %v", err)
	}
}
