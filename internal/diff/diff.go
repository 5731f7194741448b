// Package diff compares what two revisions of a repository put in a cluster.
//
// [Compare] takes the rendered units of both sides, and returns the objects that
// differ, the images that change, and what is dangerous about that. Objects
// and images are returned as they may be shown. The names of units, and the
// messages of a [Danger], are not.
package diff

import (
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A Unit is a Kustomization, HelmRelease or ResourceSet, rendered.
type Unit struct {
	// ID is the unit's identity, and Parent that of the unit that applies its
	// Manifest. Nothing deletes a unit that has no parent.
	ID, Parent object.ID
	Target     string // names the cluster that it applies to, if that is another
	Manifest   *object.Object
	Objects    []*object.Object
	// Unsent are the objects that the unit builds but is told to leave alone.
	Unsent []*object.Object
	// Shadow, if set, returns what hides the secrets that have reached an object.
	Shadow func(*object.Object) *secrecy.Shadow
}

// Options say what a comparison leaves out. None of them hides a [Danger].
type Options struct {
	// NoStrip keeps chart-version labels and checksum annotations.
	NoStrip bool
	// StripAttrs are more labels and annotations to leave out; one that ends in a
	// slash or a star is a prefix. StripFields are paths, such as spec.a.b.
	StripAttrs, StripFields []string
	SkipKinds               []string
	// CRD, if set, returns the definition of a custom resource, or nil.
	CRD func(apiVersion, kind string) *object.Object
}

// A Comparison is how one cluster changes. Its lists are sorted.
type Comparison struct {
	Changes []result.Change
	Images  []result.ImageChange
	Dangers []Danger
}

// A Danger is a prune or immutable finding that has no position yet.
type Danger struct {
	Kind     DangerKind
	Severity result.Severity
	// Object is one of Unit's, and Path a field of it, or nil.
	Unit, Object object.ID
	Path         object.Path
	// OnBase says that they are to be found on the base side.
	OnBase        bool
	Message, Hint string
}

// A DangerKind says what a [Danger] is about.
type DangerKind uint8

// The kinds of danger.
const (
	Loss DangerKind = iota
	Immutable
)
