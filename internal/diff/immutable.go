package diff

import (
	"fmt"
	"slices"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// immutable reports the fields of a pair that the API server will not update.
func (c *comparer) immutable(p pair) (dangers []Danger) {
	// Helm makes a hook anew each time, and by default never updates crds/.
	if p.new.Role != object.Managed || c.definition(p.new.unit).Suspended ||
		p.new.unit.ID.Kind == flux.Kustomization && flux.IfNotPresent.IsOn(p.new.Object) {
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
		danger := Danger{Kind: Immutable, Severity: result.Error, Unit: p.new.unit.ID, Object: p.new.ID(), Path: path}
		subject := fmt.Sprintf("%s of %s cannot be updated", path, describe(p.new.ID()))
		if c.definition(p.new.unit).Forces(p.new.Object) {
			if lost := loss(p.old.Object); lost != "" {
				danger.Kind, danger.Severity = Loss, result.Warning
				danger.Message = fmt.Sprintf("%s, so force deletes it, and with it %s", subject, lost)
				danger.Hint = "keep the field as it was, or back the data up before merging"
				return []Danger{danger}
			}
			return nil
		}

		danger.Message = subject + ", so the API server refuses this change"
		danger.Hint = remedy(p.new)
		if _, expires := object.Get(after, "spec", "ttlSecondsAfterFinished"); expires && p.new.Is("batch", "Job") {
			danger.Severity = result.Warning
			danger.Message = danger.Message + " until the Job has expired"
		}
		// The line to edit is that of the change, not of the whole template.
		if i := slices.IndexFunc(changes, func(f fieldChange) bool {
			return f.Status != result.Removed && f.newPath.HasPrefix(path)
		}); i >= 0 {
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
	case o.unit.ID.Kind == flux.Kustomization:
		return "annotate it with " + flux.Force.String() + " to have Flux delete it and make it anew"
	case o.unit.ID.Kind == flux.ResourceSet:
		return "annotate it with " + flux.SetForce.String() + " to have Flux delete it and make it anew"
	}
	return "keep the field as it was, or delete the object when you merge so that Helm makes it anew"
}
