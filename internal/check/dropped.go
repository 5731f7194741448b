package check

import (
	"slices"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/postbuild"
)

func (c *checker) droppedFields(u *engine.Unit) {
	for _, remark := range u.Remarks {
		switch remark.Kind {
		case engine.DroppedField:
			d := warning(diag.RuleDroppedField, c.fieldOf(u, remark, ""), "Flux silently drops %s of %s, because a %s has no such field", remark.Path, remark.Object, remark.Object.Kind)
			if d.hint("remove it, or check its indentation"); remark.Detail != "" {
				d.hint("did you mean %s?", remark.Detail)
			}
			// What another project's manifest does is not the user's to mend.
			if d.spot.Remote == "" {
				c.report(u, d)
			}
		case engine.DroppedLabels:
			if !slices.ContainsFunc(u.Remarks, func(r engine.Remark) bool {
				return is(r, postbuild.Retyped) && r.Object == remark.Object && slices.Equal(r.Path, remark.Path)
			}) {
				c.report(u, warning(diag.RuleDroppedField, c.fieldOf(u, remark, ""), "Flux silently drops all the %s of %s, because %s is not a string", remark.Path[1], remark.Object, remark.Path[2]).
					hint("put quotes around its value"))
			}
		case engine.DroppedObject:
			c.report(u, warning(diag.RuleDroppedField, c.fieldOf(u, remark, ""), "Flux silently drops %s, because substitution leaves it without a name", remark.Object).
				hint("give the variable a value that is a string"))
		}
	}
}
