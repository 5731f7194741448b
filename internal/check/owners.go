package check

import (
	"regexp"
	"strings"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/trace"
)

// duplicateOwners reports once for all the objects that the same units share.
func (c *checker) duplicateOwners() {
	type address struct {
		target string
		id     object.ID
	}
	owners := map[address][]engine.Placed{}
	var shared []address
	for _, u := range c.Units {
		for _, o := range u.Objects[u.Untracked : len(u.Objects)-u.Hooks] {
			at := address{u.Target, engine.Address(o)}
			if earlier := owners[at]; len(earlier) > 0 && (earlier[len(earlier)-1].Owner == u || sharedOnPurpose(earlier[0].Object, o)) {
				continue
			}
			if owners[at] = append(owners[at], engine.Placed{Object: o, Owner: u}); len(owners[at]) == 2 {
				shared = append(shared, at)
			}
		}
	}
	names := func(at address) string {
		var all []string
		for _, placed := range owners[at] {
			all = append(all, placed.Owner.ID.String())
		}
		return strings.Join(all[:len(all)-1], ", ") + " and " + all[len(all)-1]
	}
	count := map[string]int{}
	for _, at := range shared {
		count[names(at)]++
	}
	for _, at := range shared {
		first, second, more := owners[at][0], owners[at][1], count[names(at)]-1
		if more < 0 {
			continue
		}
		count[names(at)] = 0
		d := warning(diag.RuleDuplicateOwner, c.tracer.Field(second.Owner, second.Object, trace.At()), "%s is applied by each of %s", at.id, names(at))
		if more > 0 {
			d.note(diag.Pos{}, "they have %d objects in common", more+1)
		}
		c.report(second.Owner, d.note(c.tracer.Unit(first.Owner, trace.At()).Pos, "%s is defined here", first.Owner.ID).
			hint("keep it in one: they overwrite each other, and any of them may prune it"))
	}
}

// sharedOnPurpose reports whether an object yields to other owners, or is a
// namespace that neither owner can delete.
func sharedOnPurpose(a, b *object.Object) bool {
	yields := func(o *object.Object) bool {
		return engine.Marked(o, "ssa", "IfNotPresent") || engine.Marked(o, "ssa", "Merge")
	}
	return a.Placeholders.In(a.ID().String()) || yields(a) || yields(b) ||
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
