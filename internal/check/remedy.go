package check

import (
	"slices"

	"github.com/preflux/preflux/internal/object"
)

// IsAbout reports whether a finding is about one field of an object. Its position
// does not say, since an anchor or a replacement leads many fields to one line.
func (f *Finding) IsAbout(id object.ID, field object.Path) bool {
	return f.Spot.Of.Object != nil && f.Spot.Of.ID() == id && slices.Equal(f.Spot.Field, field)
}
