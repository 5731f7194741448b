package engine

import (
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/internal/tree"
)

// A copyWatch stands between kustomize and its files. It notes whether the build
// copies from a Secret and, for a shadow, keeps it from doing so.
type copyWatch struct {
	prevent bool
	found   bool
}

func (w *copyWatch) file(data []byte, err error) ([]byte, error) {
	without, copies := secrecy.WithoutCopies(data)
	w.found = w.found || copies
	if w.prevent {
		return without, err
	}
	return data, err
}

type copyWatchedTree struct {
	tree.Tree
	watch *copyWatch
}

func (t copyWatchedTree) ReadFile(name string) ([]byte, error) {
	return t.watch.file(t.Tree.ReadFile(name))
}

func (t copyWatchedTree) Kind(name string) tree.Kind { return tree.KindOf(t.Tree, name) }

type copyWatchedRemote struct {
	kustomize.Remote
	watch *copyWatch
}

func (r copyWatchedRemote) Base(ref string) (tree.Tree, string, error) {
	files, dir, err := r.Remote.Base(ref)
	if err != nil {
		return nil, "", err
	}
	return copyWatchedTree{files, r.watch}, dir, nil
}

func (r copyWatchedRemote) File(url string) ([]byte, error) { return r.watch.file(r.Remote.File(url)) }
