package flux

import (
	"cmp"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	"github.com/preflux/preflux/object"
)

// A Mark is a label or annotation that tells a controller how to treat an object.
type Mark struct{ Key, Value string }

// The marks of kustomize-controller.
var (
	PruneDisabled     = Mark{KustomizeGroup + "/prune", "disabled"}
	ReconcileDisabled = Mark{KustomizeGroup + "/reconcile", "disabled"}
	Force             = Mark{KustomizeGroup + "/force", "enabled"}
	IfNotPresent      = Mark{KustomizeGroup + "/ssa", "IfNotPresent"}
	Merge             = Mark{KustomizeGroup + "/ssa", "Merge"}
	Ignore            = Mark{KustomizeGroup + "/ssa", "Ignore"}
)

// The marks of Flux Operator, and of Helm.
var (
	SetPruneDisabled = Mark{OperatorGroup + "/prune", "disabled"}
	SetForce         = Mark{OperatorGroup + "/force", "enabled"}
	Keep             = Mark{"helm.sh/resource-policy", "keep"}
)

// IsOn reports whether an object has the mark as a label or an annotation, in either case.
func (m Mark) IsOn(o *object.Object) bool {
	if o == nil || !o.OutlineContains(m.Key) {
		return false
	}
	metadata := object.Map(o.Outline(), "metadata")
	return strings.EqualFold(object.String(metadata, "annotations", m.Key), m.Value) ||
		strings.EqualFold(object.String(metadata, "labels", m.Key), m.Value)
}

// String writes the mark as in a manifest.
func (m Mark) String() string { return m.Key + ": " + m.Value }

// Protection returns the mark that keeps the unit from deleting an object.
func (d *Definition) Protection() Mark {
	switch d.Manifest.Kind {
	case HelmRelease:
		return Keep
	case ResourceSet:
		return SetPruneDisabled
	}
	return PruneDisabled
}

// Spares reports whether an object that the unit has applied outlives the unit's
// interest in it.
func (d *Definition) Spares(applied *object.Object) bool {
	if applied.Role != object.Managed || d.Protection().IsOn(applied) {
		return true
	}
	return d.Kustomization != nil && (ReconcileDisabled.IsOn(applied) || Ignore.IsOn(applied))
}

// Prunes reports whether the unit deletes the objects that it no longer renders.
func (d *Definition) Prunes() bool {
	return !d.Suspended && (d.Kustomization == nil || d.Kustomization.Spec.Prune)
}

// CleansUp reports whether the unit deletes its objects when it is deleted itself.
func (d *Definition) CleansUp() bool {
	if d.Suspended || d.Kustomization == nil {
		return !d.Suspended
	}
	switch cmp.Or(d.Kustomization.Spec.DeletionPolicy, kustomizev1.DeletionPolicyMirrorPrune) {
	case kustomizev1.DeletionPolicyDelete, kustomizev1.DeletionPolicyWaitForTermination:
		return true
	case kustomizev1.DeletionPolicyMirrorPrune:
		return d.Kustomization.Spec.Prune
	}
	return false
}

// Forces reports whether the unit deletes and makes anew an object that cannot be
// updated. A HelmRelease's upgrade.force only replaces, which is refused as well.
func (d *Definition) Forces(o *object.Object) bool {
	switch d.Manifest.Kind {
	case Kustomization:
		return d.Kustomization.Spec.Force || Force.IsOn(o)
	case ResourceSet:
		return SetForce.IsOn(o) || SetForce.IsOn(d.Manifest)
	}
	return false
}
