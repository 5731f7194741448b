package diff

import (
	"slices"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
)

// definition returns a unit's definition. It decodes each manifest once.
func (c *comparer) definition(unit *Unit) *flux.Definition {
	if c.definitions[unit] == nil {
		c.definitions[unit] = flux.Define(unit.Manifest)
	}
	return c.definitions[unit]
}

func (c *comparer) protected(o owned) bool { return c.definition(o.unit).Spares(o.Object) }

// prunes reports whether a unit that stays deletes an object that it no longer renders.
func (c *comparer) prunes(after *Unit, o owned) bool {
	isUnsent := slices.ContainsFunc(after.Unsent, func(unsent *object.Object) bool { return unsent.ID() == o.ID() })
	return after.Target == o.unit.Target && c.definition(after).Prunes() && !c.protected(o) && !isUnsent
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
		if spec := object.Map(o.Fields(),
			"spec"); object.String(spec, "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete" &&
			len(object.List(spec, "volumeClaimTemplates")) > 0 {
			return "its volume claims"
		}
	case "/PersistentVolumeClaim", "/PersistentVolume", "snapshot.storage.k8s.io/VolumeSnapshot",
		"objectbucket.io/ObjectBucketClaim",
		"postgresql.cnpg.io/Cluster", "ceph.rook.io/CephCluster", "ceph.rook.io/CephBlockPool",
		"ceph.rook.io/CephFilesystem",
		"ceph.rook.io/CephObjectStore":
		return "its data, unless its storage retains that"
	}
	return ""
}
