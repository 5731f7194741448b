package engine

import (
	"github.com/preflux/preflux/internal/entry"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// A Job describes one cluster.
type Job struct {
	entry.Cluster
	*Snapshot

	KubeVersion string
	// GuessedKubeVersion says that nobody has stated it.
	GuessedKubeVersion bool
	// FluxVersion, if set, overrides the repository's.
	FluxVersion string
	// AppliedAs, if set, is the spec of the root, with its namespace and perhaps its name.
	AppliedAs    map[string]any
	APIVersions  []string
	FeatureGates map[string]bool
	Supplied     []*object.Object
	External     []External
	// ClosedWorld says that nothing exists but the repository and what is supplied.
	ClosedWorld bool

	// Plain builds the entry as the kustomize command does, with nothing of Flux.
	// RootOnly then keeps each kustomization to files below its own directory.
	Plain, RootOnly bool

	// Resume, if set, picks suspended units to render all the same.
	Resume func(*Unit) bool
	// Merging is empty for a new cluster.
	Merging
}

// A Snapshot is the local files of one revision, which its clusters share. It serves
// one run, during which the files must not change.
type Snapshot struct {
	Repository tree.Tree
	// Commit returns the commit that the repository is at, or "".
	Commit func() string
	// Sources are read from these trees and not fetched. Their IDs have no group.
	Sources map[object.ID]tree.Tree
	// SourceDirs has the directory of each of those that is in the repository.
	SourceDirs map[object.ID]string
	// Remotes, if set, returns the URLs that the checkout was cloned from.
	Remotes func() []string

	// artifacts and generated are keyed by the recipes of what they were made from.
	artifacts memo.Map[string, *Files]
	generated memo.Map[string, []source.Generated]
}
