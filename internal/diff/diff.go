// Package diff compares what two revisions of a repository put in a cluster.
//
// [Compare] takes the rendered units of both sides, and returns the objects that
// differ and the images that change. Objects and images are returned as they may be
// shown. The names of units, and the reason for an effect, are not.
package diff

import (
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A Unit is a Kustomization, HelmRelease or ResourceSet, rendered.
type Unit struct {
	// ID is the unit's identity, and Parent that of the unit that applies its definition.
	ID, Parent object.ID
	Target     string // names the cluster that it applies to, if that is another
	Objects    []*object.Object
	// Shadow, if set, returns what hides the secrets that have reached an object.
	Shadow func(*object.Object) *secrecy.Shadow
}

// Options say what a comparison leaves out.
type Options struct {
	// NoStrip keeps chart-version labels and checksum annotations.
	NoStrip bool
	// StripAttrs are more labels and annotations to leave out; one that ends in a
	// slash or a star is a prefix. StripFields are paths, such as spec.a.b.
	StripAttrs, StripFields []string
	SkipKinds               []string
	// Effects has what happens in the cluster to each object that is not left as it was.
	Effects map[Key]Effect
	// Otherwise, if set, says why a unit's other changes have no effect.
	Otherwise func(unit object.ID) string
}

// A Key names one unit's object: the head's, or else the base's.
type Key struct{ Unit, Object object.ID }

// An Effect is what happens to an object in the cluster.
type Effect struct {
	result.Effect
	Reason   string
	Restarts bool
	ReadBy   int
}

// isOfNote reports whether an object is listed even if its manifest looks the same.
func (e Effect) isOfNote() bool {
	if e.Effect == result.Update {
		return e.Restarts || e.Reason != ""
	}
	return e.Effect == result.Create || e.Effect == result.Delete || e.Effect == result.Replace
}

// A Comparison is how one cluster changes. Its lists are sorted.
type Comparison struct {
	Changes []result.Change
	Images  []result.ImageChange
}
