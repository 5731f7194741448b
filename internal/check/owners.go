package check

import (
	"fmt"
	"regexp"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/trace"
)

// duplicateOwners reports each pair of units once, by their first common object.
func (c *checker) duplicateOwners() {
	type address struct {
		target string
		id     object.ID
	}
	owners := map[address]engine.Placed{}
	drafts := map[[2]*engine.Unit]*draft{}
	more := map[*draft]int{}
	var order [][2]*engine.Unit
	for _, u := range c.Units {
		for _, o := range u.Objects[u.Untracked : len(u.Objects)-u.Hooks] {
			at := address{u.Target, engine.Address(o)}
			first, taken := owners[at]
			pair := [2]*engine.Unit{first.Owner, u}
			switch {
			case !taken:
				owners[at] = engine.Placed{Object: o, Owner: u}
			case first.Owner == u || !c.looksAt(u) && !c.looksAt(first.Owner) || sharedOnPurpose(first.Object, o):
			case drafts[pair] != nil:
				more[drafts[pair]]++
			default:
				order = append(order, pair)
				drafts[pair] = warning(diag.RuleDuplicateOwner, c.tracer.Field(u, o, trace.At()), "%s is applied by both %s and %s", o.ID(), first.Owner.ID, u.ID).
					note(c.tracer.Unit(first.Owner, trace.At()).Pos, "%s is defined here", first.Owner.ID).
					hint("keep it in one: they overwrite each other, and either may prune it")
			}
		}
	}
	for _, pair := range order {
		if d := drafts[pair]; more[d] > 0 {
			d.Message += fmt.Sprintf(", as are %d more objects", more[d])
		}
		c.report(pair[1], drafts[pair])
	}
}

// sharedOnPurpose reports whether an object yields to other owners, or is a
// namespace that neither owner can delete.
func sharedOnPurpose(a, b *object.Object) bool {
	yields := func(o *object.Object) bool {
		return engine.Marked(o, "ssa", "IfNotPresent") || engine.Marked(o, "ssa", "Merge")
	}
	return object.HasStandIn(a.ID().String()) || yields(a) || yields(b) ||
		a.Is("", "Namespace") && engine.Marked(a, "prune", "disabled") && engine.Marked(b, "prune", "disabled")
}

// placeholder matches the names that people give a Namespace for kustomize to
// replace.
var placeholder = regexp.MustCompile(`(?i)^(_|not-?used|unused|placeholder|replace.*|change-?me|dummy|default|namespace|\$\{.*)$`)

func (c *checker) renamedNamespace(u *engine.Unit) {
	if u.Kustomization == nil || u.Kustomization.Spec.TargetNamespace == "" {
		return
	}
	o := u.Object(object.ID{Kind: "Namespace", Name: u.Kustomization.Spec.TargetNamespace})
	if o == nil {
		return
	}
	if spot := c.tracer.Field(u, o, trace.At()); spot.Exact && spot.Text != o.Name && !placeholder.MatchString(spot.Text) {
		c.report(u, warning(diag.RuleNamespaceRenamed, spot, "the Namespace %s is never created: targetNamespace of %s renames it to %s", spot.Text, u.ID, o.Name).
			note(c.tracer.Unit(u, trace.At("spec", "targetNamespace")).Pos, "targetNamespace is set here").
			hint("apply the Namespace from a Kustomization without targetNamespace, or call it %s", o.Name))
	}
}
