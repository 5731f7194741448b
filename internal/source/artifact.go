package source

import (
	"encoding/hex"
	"sync"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/tree"
)

// An Artifact is what a source gives its consumers. It is safe for concurrent use.
type Artifact struct {
	// Revision is as Flux writes it, such as "main@sha1:…", "1.2.0@sha256:…" or
	// a chart's version.
	Revision string
	// Caveats are about how it was fetched, and not about what it includes.
	Caveats []Caveat

	digest  string
	tree    func() (tree.Tree, error)
	archive func() ([]byte, error)
	origin  func(name string) (*Artifact, string)
}

// FromTree returns an artifact of exactly the files in t.
func FromTree(t tree.Tree, revision string) *Artifact {
	return &Artifact{Revision: revision, tree: func() (tree.Tree, error) { return t, nil }}
}

// Digest identifies the content: artifacts with the same digest have the same
// files. It is not the digest in a source's status, and is "" after [FromTree].
func (a *Artifact) Digest() string { return a.digest }

// Tree returns the files, as Flux filters them. Those of a packaged chart are
// below the directory that it was packaged with.
func (a *Artifact) Tree() (tree.Tree, error) { return a.tree() }

// Archive returns the .tgz of a chart or of a copied layer, and nil for any
// other artifact. Each call reads it from the cache. Callers must not modify it.
func (a *Artifact) Archive() ([]byte, error) {
	if a.archive == nil {
		return nil, nil
	}
	return a.archive()
}

// IsArchive reports whether [Artifact.Archive] has something to return.
func (a *Artifact) IsArchive() bool { return a.archive != nil }

// Origin returns the artifact that a generator or an include first copied a
// file from, and its name there. A file that was not copied is its own origin.
func (a *Artifact) Origin(name string) (*Artifact, string) {
	if a.origin != nil {
		if from, original := a.origin(name); from != nil {
			return from.Origin(original)
		}
	}
	return a, name
}

// artifact returns an artifact that shares its files with all of equal content.
func (f *Fetcher) artifact(revision string, content cache.Key, load func() (tree.Tree, error)) *Artifact {
	digest := digestOf(content)
	return &Artifact{Revision: revision, digest: digest, tree: sync.OnceValues(func() (tree.Tree, error) {
		t, err := f.trees.Do(digest, load)
		return t, asError(err)
	})}
}

// packaged returns an artifact that is an archive, passed on as it is.
func (f *Fetcher) packaged(revision, digest string, load func() ([]byte, error)) *Artifact {
	artifact := f.artifact(revision, cache.KeyOf("archive", digest), func() (tree.Tree, error) {
		return f.unpack(load)
	})
	artifact.archive = func() ([]byte, error) {
		archive, err := load()
		return archive, asError(err)
	}
	return artifact
}

func (f *Fetcher) unpack(load func() ([]byte, error)) (tree.Tree, error) {
	archive, err := load()
	if err != nil {
		return nil, err
	}
	files := newLayout(f.options.Limits)
	return files, files.untar(archive, ".", skipLinks)
}

func digestOf(key cache.Key) string { return "sha256:" + hex.EncodeToString(key[:]) }

// contentKey hashes the names and content of everything at or below name.
func contentKey(t tree.Tree, name string) (cache.Key, error) {
	var key cache.Key
	add := func(name string, isDir bool) error {
		if isDir {
			key = key.With(name)
			return nil
		}
		data, err := t.ReadFile(name)
		key = key.With(name, string(data))
		return err
	}
	var err error
	switch tree.KindOf(t, name) {
	case tree.Directory:
		err = tree.Walk(t, name, add)
	case tree.File:
		err = add(name, false)
	case tree.Missing:
		key = key.With("missing")
	}
	return key, err
}
