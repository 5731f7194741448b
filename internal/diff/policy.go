package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/object"
)

// The kinds of unit.
const (
	kustomization = "Kustomization"
	helmRelease   = "HelmRelease"
	resourceSet   = "ResourceSet"
)

// The prefixes of the controllers' labels and annotations.
const (
	kustomizePrefix = "kustomize.toolkit.fluxcd.io/"
	operatorPrefix  = "fluxcd.controlplane.io/"
)

// marked reports whether an object has a label or annotation with a value, in
// either case.
func marked(o *object.Object, key, value string) bool {
	if o == nil || !o.Contains(key) {
		return false
	}
	metadata := object.Map(o.Outline(), "metadata")
	return strings.EqualFold(object.String(metadata, "annotations", key), value) || strings.EqualFold(object.String(metadata, "labels", key), value)
}

// spec returns a unit's spec. It decodes each manifest once.
func (c *comparer) spec(unit *Unit) map[string]any {
	spec, decoded := c.specs[unit]
	if !decoded && unit.Manifest != nil {
		spec = object.Map(unit.Manifest.Fields(), "spec")
		c.specs[unit] = spec
	}
	return spec
}

func (c *comparer) suspended(unit *Unit) bool {
	return object.Bool(c.spec(unit), "suspend") || unit.ID.Kind == resourceSet && marked(unit.Manifest, operatorPrefix+"reconcile", "disabled")
}

// protected reports whether an object in the cluster outlives its unit's
// interest in it. Only what is applied already counts, so o is the base's.
func protected(o owned) bool {
	switch o.unit.ID.Kind {
	case helmRelease:
		return o.untracked() || marked(o.Object, "helm.sh/resource-policy", "keep")
	case resourceSet:
		return marked(o.Object, operatorPrefix+"prune", "disabled")
	}
	return marked(o.Object, kustomizePrefix+"prune", "disabled") || marked(o.Object, kustomizePrefix+"reconcile", "disabled") ||
		marked(o.Object, kustomizePrefix+"ssa", "ignore")
}

// protection says how to keep a unit from deleting an object.
func protection(unit *Unit) string {
	switch unit.ID.Kind {
	case helmRelease:
		return "helm.sh/resource-policy: keep"
	case resourceSet:
		return operatorPrefix + "prune: disabled"
	}
	return kustomizePrefix + "prune: disabled"
}

// prunes reports whether a unit that stays deletes an object that it no longer renders.
func (c *comparer) prunes(after *Unit, o owned) bool {
	return after.Target == o.unit.Target && !c.suspended(after) && !protected(o) &&
		(after.ID.Kind != kustomization || object.Bool(c.spec(after), "prune")) &&
		!slices.ContainsFunc(after.Unsent, func(unsent *object.Object) bool { return unsent.ID() == o.ID() })
}

// cleansUp reports whether a unit deletes its objects when it is deleted itself.
func (c *comparer) cleansUp(unit *Unit) bool {
	if c.suspended(unit) {
		return false
	}
	if unit.ID.Kind != kustomization {
		return true
	}
	policy := cmp.Or(object.String(c.spec(unit), "deletionPolicy"), "MirrorPrune")
	return policy == "Delete" || policy == "WaitForTermination" || policy == "MirrorPrune" && object.Bool(c.spec(unit), "prune")
}

// forces reports whether a unit deletes and makes anew an object that cannot be
// updated. A HelmRelease's upgrade.force only replaces, which is refused as well.
func (c *comparer) forces(o owned) bool {
	switch o.unit.ID.Kind {
	case kustomization:
		return object.Bool(c.spec(o.unit), "force") || marked(o.Object, kustomizePrefix+"force", "enabled")
	case resourceSet:
		return marked(o.Object, operatorPrefix+"force", "enabled")
	}
	return false
}

// loss says what goes with an object that holds data, and is "" for any other.
func loss(o *object.Object) string {
	switch o.Group() + "/" + o.Kind {
	case "/Namespace":
		return "everything in it"
	case "apiextensions.k8s.io/CustomResourceDefinition":
		return "every object of that kind"
	case "helm.toolkit.fluxcd.io/HelmRelease":
		return "its release"
	case "apps/StatefulSet":
		if spec := object.Map(o.Fields(), "spec"); object.String(spec, "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete" &&
			len(object.List(spec, "volumeClaimTemplates")) > 0 {
			return "its volume claims"
		}
	case "/PersistentVolumeClaim", "/PersistentVolume", "snapshot.storage.k8s.io/VolumeSnapshot", "objectbucket.io/ObjectBucketClaim",
		"postgresql.cnpg.io/Cluster", "ceph.rook.io/CephCluster", "ceph.rook.io/CephBlockPool", "ceph.rook.io/CephFilesystem",
		"ceph.rook.io/CephObjectStore":
		return "its data, unless its storage retains that"
	}
	return ""
}
