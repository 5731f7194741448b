package diff

import (
	"fmt"
	"slices"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/object"
)

// immutable reports the fields of a pair that the API server will not update.
func (c *comparer) immutable(p pair) (dangers []Danger) {
	// Helm makes a hook anew each time, and by default never updates crds/.
	if p.new.untracked() || c.suspended(p.new.unit) ||
		p.new.unit.ID.Kind == kustomization && marked(p.new.Object, kustomizePrefix+"ssa", "IfNotPresent") {
		return nil
	}
	var crd *object.Object
	if c.CRD != nil {
		crd = c.CRD(p.new.APIVersion, p.new.Kind)
	}
	paths := apiserver.Immutable(p.old.Object, p.new.Object, crd)
	if len(paths) == 0 {
		return nil
	}
	after := p.new.Fields()
	changes := compareFields(p.old.Fields(), after)
	for _, path := range paths {
		danger := Danger{Rule: diag.RuleImmutable, Severity: diag.Error, Unit: p.new.unit.ID, Object: p.new.ID(), Path: path}
		subject := fmt.Sprintf("%s of %s cannot be updated", path, describe(p.new.ID()))
		if c.forces(p.new) {
			if lost := loss(p.old.Object); lost != "" {
				danger.Rule, danger.Severity = diag.RulePrune, diag.Warning
				danger.Message = fmt.Sprintf("%s, so force deletes it, and with it %s", subject, lost)
				danger.Hint = "keep the field as it was, or back the data up before merging"
				return []Danger{danger}
			}
			return nil
		}

		danger.Message, danger.Hint = subject+", so the API server refuses this change", remedy(p.new)
		if _, expires := object.Get(after, "spec", "ttlSecondsAfterFinished"); expires && p.new.Is("batch", "Job") {
			danger.Severity, danger.Message = diag.Warning, danger.Message+" until the Job has expired"
		}
		// The line to edit is that of the change, not of the whole template.
		if i := slices.IndexFunc(changes, func(f Field) bool { return f.Status != Removed && f.newPath.HasPrefix(path) }); i >= 0 {
			danger.Path = changes[i].newPath
		}
		dangers = append(dangers, danger)
	}
	return dangers
}

func remedy(o owned) string {
	switch {
	case loss(o.Object) != "":
		return "keep the field as it was, or make a new object under another name and move the data"
	case o.Is("apps", "StatefulSet"):
		return "keep the field as it was, or delete the StatefulSet with kubectl delete --cascade=orphan when you merge"
	case o.unit.ID.Kind == kustomization:
		return "annotate it with " + kustomizePrefix + "force: enabled to have Flux delete it and make it anew"
	case o.unit.ID.Kind == resourceSet:
		return "annotate it with " + operatorPrefix + "force: enabled to have Flux delete it and make it anew"
	}
	return "keep the field as it was, or delete the object when you merge so that Helm makes it anew"
}
