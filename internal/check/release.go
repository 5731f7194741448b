package check

import (
	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/trace"
)

// releaseRecord reports a release that Helm cannot store.
func (c *checker) releaseRecord(u *engine.Unit) {
	if u.Chart == nil {
		return
	}
	// The estimate leaves out times and notes, and compresses its parts in another order.
	const margin = helm.LargestRecord / 20
	size := u.Chart.RecordSize
	if size < helm.LargestRecord-margin {
		return
	}
	d := failure(diag.RuleChart, c.tracer.Unit(u, trace.At()),
		"Helm stores %s in one Secret of about %s, but a Secret holds at most 1 MiB", u.ID, limit.Bytes(int64(size)))
	if size < helm.LargestRecord+margin {
		d.Severity = diag.Warning
	}
	c.report(u, d.hint("leave large files out of the chart with .helmignore, or install its CRDs or dashboards apart"))
}

// takenOwnership reports a release that is told not to take over an object which
// is there before it is installed.
func (c *checker) takenOwnership(u *engine.Unit) {
	if u.Chart == nil || !u.Release.GetInstall().DisableTakeOwnership {
		return
	}
	for _, o := range u.Objects[u.Untracked : len(u.Objects)-u.Hooks] {
		for _, other := range c.List(u.Target, o.Group(), o.Kind) {
			isEarlier := other.Owner == nil || c.Follows(u, other.Owner)
			if other.Owner == u || !isEarlier || engine.Address(other.Object) != engine.Address(o) || belongsTo(other.Object, u) {
				continue
			}
			d := failure(diag.RuleDuplicateOwner, c.tracer.Unit(u, trace.At("spec", "install", "disableTakeOwnership")),
				"%s cannot be installed: %s exists already, and disableTakeOwnership keeps Helm from taking it over", u.ID, o.ID())
			if other.Owner != nil {
				d.note(c.tracer.Field(other.Owner, other.Object, trace.At()).Pos, "%s applies it", other.Owner.ID)
			}
			c.report(u, d.hint("keep the object in one place, or remove disableTakeOwnership"))
			return
		}
	}
}

// belongsTo reports whether an object has the metadata by which Helm knows it as a
// release's. See checkOwnership in Helm's pkg/action.
func belongsTo(o *object.Object, u *engine.Unit) bool {
	metadata := object.Map(o.Outline(), "metadata")
	return object.String(metadata, "labels", "app.kubernetes.io/managed-by") == "Helm" &&
		object.String(metadata, "annotations", "meta.helm.sh/release-name") == helm.ReleaseName(u.Release) &&
		object.String(metadata, "annotations", "meta.helm.sh/release-namespace") == u.Release.GetReleaseNamespace()
}
