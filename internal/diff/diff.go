// Package diff compares what two revisions of a repository put in a cluster.
//
// [Compare] takes the rendered units of both sides, and returns the objects that
// differ, the images that change, and what is dangerous about that. Objects
// and images are returned as they may be shown. The names of units, and the
// messages of a [Danger], are not.
package diff

import (
	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/secrecy"
)

// A Unit is a Kustomization, HelmRelease or ResourceSet, rendered.
type Unit struct {
	// ID is the unit's identity, and Parent that of the unit that applies its
	// Manifest. Nothing deletes a unit that has no parent.
	ID, Parent object.ID
	Target     string // names the cluster that it applies to, if that is another
	Manifest   *object.Object
	Objects    []*object.Object
	// Hooks is how many of Objects, at the end, are Helm hooks. CRDs is how many,
	// at the start, come from a chart's crds/ or from createNamespace.
	Hooks, CRDs int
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
	Changes []Change
	Images  []ImageChange
	Dangers []Danger
}

// A Status says what becomes of an object or a field.
type Status string

// The statuses. Only a field can be reordered.
const (
	Added     Status = "added"
	Changed   Status = "changed"
	Removed   Status = "removed"
	Reordered Status = "reordered"
)

// A Change is an object that differs. Units are named as KIND/NAMESPACE/NAME.
type Change struct {
	Cluster string `json:"cluster"`
	Unit    string `json:"unit"`
	// Parents are the units that lead to Unit, the root first.
	Parents []string `json:"parents,omitempty"`
	// MovedFrom is the unit that had the object before, if that was another.
	MovedFrom string `json:"movedFrom,omitempty"`
	Target    string `json:"target,omitempty"`

	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	Status     Status `json:"status"`

	// Old and New are stripped, and have their secrets hidden. One is nil unless the object changed.
	Old    *object.Object `json:"old"`
	New    *object.Object `json:"new"`
	Fields []Field        `json:"fields,omitempty"` // of a changed object
}

// Object returns KIND/NAMESPACE/NAME, or KIND/NAME without a namespace.
func (c Change) Object() string {
	return object.ID{Kind: c.Kind, Namespace: c.Namespace, Name: c.Name}.String()
}

// An ImageChange is a container image that a unit begins to use, stops using,
// or uses in another version.
type ImageChange struct {
	Cluster string `json:"cluster"`
	Unit    string `json:"unit"`
	Old     string `json:"old,omitempty"`
	New     string `json:"new,omitempty"`
}

// A Danger is a prune or immutable finding that has no position yet.
type Danger struct {
	Rule     string
	Severity diag.Severity
	// Object is one of Unit's, and Path a field of it, or nil.
	Unit, Object object.ID
	Path         object.Path
	// OnBase says that they are to be found on the base side.
	OnBase        bool
	Message, Hint string
}

// A Result is what merging changes in all of a repository's clusters.
type Result struct {
	Base string `json:"base,omitempty"` // names the other side
	// Several says that the repository has more than one cluster.
	Several    bool           `json:"-"`
	Changes    []Change       `json:"changes"`
	Images     []ImageChange  `json:"images"`
	Findings   []diag.Finding `json:"findings"`
	Uncompared []Uncompared   `json:"uncompared"`
}

// Uncompared is a unit that is left out because one side does not render.
type Uncompared struct {
	Cluster string `json:"cluster"`
	Unit    string `json:"unit"`
	Side    string `json:"side"` // "base" or "head"
	Reason  string `json:"reason"`
}
