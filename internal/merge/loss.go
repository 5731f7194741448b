package merge

import (
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
)

// A Loss is one deletion, with all that it takes along.
type Loss struct {
	Kind LossKind
	// At is the object to point at: the base's for Pruned and PruneTurnedOn, and otherwise the
	// head's. Field is the field of it that brings the loss about, if one does.
	At    engine.Placed
	Field object.Path
	// From is the unit that gives up an object that moves.
	From   *engine.Unit
	IsRace bool
	// Objects are the base's that are deleted, the first cause first.
	Objects []engine.Placed
	// Unknown are deleted units whose objects are not known, since they do not render.
	Unknown []*engine.Unit
}

// A LossKind says what brings a loss about.
type LossKind uint8

// The kinds of loss.
const (
	Pruned        LossKind = iota
	PruneTurnedOn          // the change that removes the object also turns pruning on
	Moved                  // the old unit deletes the object, and the new one makes it again
	Forced
	Reinstalled // the release gets another name, namespace or chart
	Remediated  // a failed upgrade is remediated by an uninstall
	OldSpec     // a Kustomization meets the new revision with its old spec
)

func (out *Outcome) newLoss(kind LossKind, at engine.Placed) *Loss {
	loss := &Loss{Kind: kind, At: at}
	out.Losses = append(out.Losses, loss)
	return loss
}

// IsOnBase reports whether At is one of the base's objects.
func (l *Loss) IsOnBase() bool { return l.Kind == Pruned || l.Kind == PruneTurnedOn }

// WithData returns those of the deleted objects that hold data.
func (l *Loss) WithData() []engine.Placed {
	return slices.DeleteFunc(slices.Clone(l.Objects), func(old engine.Placed) bool { return Holding(old.Object) == "" })
}

func (l *Loss) matters() bool {
	isUncertainMove := l.Kind == Moved && l.IsRace && len(l.Objects) > 0
	return isUncertainMove || len(l.Unknown) > 0 || len(l.WithData()) > 0
}

// reasonFor explains the deletion of an object that its unit gives up.
func (l *Loss) reasonFor(old engine.Placed) string {
	if l.At == old {
		return ""
	}
	return "it goes with " + Describe(old.Owner.ID)
}

// Holding says what is lost with an object that holds data, and is "" for any other.
func Holding(o *object.Object) string {
	switch kind := o.Kind + "." + o.Group(); {
	case kind == "Namespace.":
		return "everything in it"
	case o.IsCRD():
		return "every object of that kind"
	case kind == "PersistentVolumeClaim.":
		return "its volume, unless the StorageClass has reclaimPolicy: Retain"
	case kind == "PersistentVolume.":
		return "its data, unless it has persistentVolumeReclaimPolicy: Retain"
	case kind == "StatefulSet.apps":
		spec := object.Map(o.Outline(), "spec")
		if object.String(spec, "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete" &&
			len(object.List(spec, "volumeClaimTemplates")) > 0 {
			return "its PersistentVolumeClaims"
		}
	case slices.Contains(dataKinds, kind):
		return "its data"
	}
	return ""
}

// dataKinds are those of operators that delete a database, a bucket or a snapshot with the object.
var dataKinds = []string{
	"VolumeSnapshot.snapshot.storage.k8s.io",
	"ObjectBucketClaim.objectbucket.io",
	"CephCluster.ceph.rook.io", "CephBlockPool.ceph.rook.io", "CephFilesystem.ceph.rook.io",
	"CephObjectStore.ceph.rook.io",
	"Volume.longhorn.io",
	"Tenant.minio.min.io",
	"Cluster.postgresql.cnpg.io",
	"postgresql.acid.zalan.do",
	"PostgresCluster.postgres-operator.crunchydata.com",
	"SGCluster.stackgres.io",
	"PerconaPGCluster.pgv2.percona.com", "PerconaXtraDBCluster.pxc.percona.com",
	"PerconaServerMongoDB.psmdb.percona.com",
	"MariaDB.k8s.mariadb.com", "Database.k8s.mariadb.com",
	"InnoDBCluster.mysql.oracle.com",
	"MongoDBCommunity.mongodbcommunity.mongodb.com",
	"Elasticsearch.elasticsearch.k8s.elastic.co",
	"OpenSearchCluster.opensearch.opster.io",
	"ClickHouseInstallation.clickhouse.altinity.com",
	"CassandraDatacenter.cassandra.datastax.com",
	"Kafka.kafka.strimzi.io", "KafkaTopic.kafka.strimzi.io",
	"RabbitmqCluster.rabbitmq.com",
	"Redis.redis.redis.opstreelabs.in", "RedisCluster.redis.redis.opstreelabs.in",
	"VMSingle.operator.victoriametrics.com",
}
