package entry

import (
	"io/fs"
	"path"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
)

const selfManaged = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec: {path: ./live, sourceRef: {kind: GitRepository, name: flux-system}}
`

func TestAKustomizationIsFoundAtTheEndOfALargeFile(t *testing.T) {
	data := []byte(strings.Repeat("apiVersion: v1\nkind: ConfigMap\n---\n", mostParsed/30) + selfManaged)
	clusters, err := Find(tree.Files(map[string][]byte{"live/all.yaml": data}), ".", limit.Default())
	if err != nil || len(clusters) != 1 || clusters[0].WithoutFlux {
		t.Errorf("got %v, %v", clusters, err)
	}
}

// locked is a tree in which directories called private cannot be read.
type locked struct{ tree.Tree }

func (l locked) ReadDir(name string) ([]tree.Entry, error) {
	if path.Base(name) == "private" {
		return nil, fs.ErrPermission
	}
	return l.Tree.ReadDir(name)
}

func TestAnUnreadableDirectoryMattersOnlyAsACluster(t *testing.T) {
	for name, fails := range map[string]bool{"data/private/a": false, "clusters/private/a": true} {
		files := locked{tree.Files(map[string][]byte{"live/all.yaml": []byte(selfManaged), name: nil})}
		if _, err := Find(files, ".", limit.Default()); err != nil != fails {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
