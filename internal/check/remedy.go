package check

import (
	"strings"

	"github.com/preflux/preflux/internal/object"
)

// IsAbout reports whether a finding with a [Remedy] is about one field of an
// object. Its position does not say, since an anchor or a replacement leads many
// fields to one line.
func (f *Finding) IsAbout(id object.ID, field object.Path) bool {
	_, rest, found := strings.Cut(f.Message, " "+field.String()+" of "+id.String())
	return found && (rest == "" || strings.ContainsAny(rest[:1], " ,:"))
}
