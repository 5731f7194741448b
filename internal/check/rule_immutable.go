package check

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/merge"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var immutableRule = &Rule{
	Name:     "immutable",
	Severity: result.Error,
	Summary:  "The API server refuses an update that it would accept as a new object",
	Doc: "This rule needs a base. The change alters an immutable field, breaks a CRD's validation rule that\n" +
		"uses `oldSelf`, removes a stored version from a CRD, conflicts with a default that the API server\n" +
		"has set, or grows a PersistentVolumeClaim that cannot be expanded. Preflux does not report it if\n" +
		"`force` replaces the object. The finding is a warning if only the cluster knows the old value.",
	Scope: WhenMerging,
	Run:   func(p *Pass) { p.eachUnit(p.checkUpdates) },
}

func (p *Pass) checkUpdates(u *engine.Unit) {
	if u.Result.Action.Kind == engine.Upgrade && u.Release.GetUpgrade().PreserveValues {
		p.assume(u, assumption(result.AssumedOther, "remove upgrade.preserveValues, so that Git has all the values",
			"%s has no values from earlier upgrades, which preserveValues would keep", u.ID))
	}
	if p.Merge.Reinstalls(u) {
		return
	}
	for _, o := range u.Result.Objects {
		update := p.Merge.UpdateOf(u, o)
		if update == nil {
			continue
		}
		if len(update.Problems) == 0 && o.Is("", "PersistentVolumeClaim") {
			p.checkClaim(u, o, update)
		}
		for _, refusal := range update.Problems {
			if !p.Merge.Forces(u, o) {
				p.report(u, p.refusedUpdate(u, o, refusal))
			}
		}
	}
}

func (p *Pass) refusedUpdate(u *engine.Unit, o *object.Object, refusal apiserver.Refusal) *draft {
	// The exit of this side knows nothing of the secrets in the old object.
	if old := p.Merge.Stored(u, o); p.Merge.Base.ShadowOf(old.Owner, old.Object) != nil {
		refusal = withoutOldContent(refusal, p.tracer.Outline(o))
	}
	d := finding(p.tracer.Field(u, o, trace.Query{Path: refusal.Path}), "%s: %s", o.ID(), refusal.Message)
	d.Hint = cmp.Or(refusal.Hint, updateHint(u, o, refusal))
	d.stops = ready.StageOf(u, o)
	d.OfField, d.Computed, d.Uncomputed = refusal.Quoting, refusal.Computed, refusal.Uncomputed
	p.noteTemplate(d, u, o)

	_, expires := object.Get(p.tracer.Outline(o), "spec", "ttlSecondsAfterFinished")
	switch {
	case p.ClosedWorld:
	case refusal.Doubt != "":
		d.Severity = result.Warning
		d.Message += "; Preflux assumes that it equals " + refusal.Doubt
		p.assume(u, assumption(result.AssumedOther,
			"compare the field with what kubectl get -o yaml shows for the object",
			"%s of %s does not change", refusal.Path, o.ID()))
	case expires && o.Is("batch", "Job"):
		d.Severity = result.Warning
		d.Message += " until the Job has expired"
	}
	return d
}

// withoutOldContent rewords a refusal so that it has no key or value but those of the new object.
func withoutOldContent(refusal apiserver.Refusal, fields map[string]any) apiserver.Refusal {
	at := refusal.Path
	for len(at) > 1 {
		if _, isSent := object.Get(fields, at...); isSent {
			break
		}
		at = at[:len(at)-1]
	}
	message := cmp.Or(at.String(), "the object") + " cannot be updated like that"
	return apiserver.Refusal{Problem: apiserver.Problem{Path: at, Message: message}, Doubt: refusal.Doubt}
}

func updateHint(u *engine.Unit, o *object.Object, refusal apiserver.Refusal) string {
	const keep, recreate = "keep the field as it was, or ", " to have Flux delete and recreate it"
	switch {
	case refusal.Leftover:
		return "first merge a change that sets " + refusal.Path.String() + " in full, so that Flux owns it; " +
			"this change then removes it"
	case merge.Holding(o) != "":
		return keep + "create a new object under another name and move the data; force would delete the data"
	case o.Is("apps", "StatefulSet"):
		return keep + "delete the StatefulSet with kubectl delete --cascade=orphan when you merge"
	case u.Release != nil:
		return keep + "if the object holds no data, delete it when you merge, so that Helm creates it again"
	case u.Kustomization != nil:
		return keep + "if the object holds no data, annotate it with " + flux.Force.String() + recreate
	}
	return keep + "if the object holds no data, annotate it with " + flux.SetForce.String() + recreate
}

// checkClaim does the work of the admission plugin PersistentVolumeClaimResize.
func (p *Pass) checkClaim(u *engine.Unit, o *object.Object, update *merge.Update) {
	class, hasClass := object.Get(update.Before, "spec", "storageClassName")
	if update.Changes("spec", "storageClassName") {
		p.assume(u, assumption(result.AssumedOther, supplyClasses,
			"the StorageClass that %s now names is the default one, which it has been given", o.ID()))
	}
	size := object.Path{"spec", "resources", "requests", "storage"}
	was, errWas := resource.ParseQuantity(object.String(update.Before, size...))
	is, errIs := resource.ParseQuantity(object.String(update.After, size...))
	if errWas != nil || errIs != nil || is.Cmp(was) <= 0 {
		return
	}

	id := object.ID{Group: "storage.k8s.io", Kind: "StorageClass", Name: object.String(class)}
	storage, isKnown := p.Get(u.Target, id)
	d := finding(p.tracer.Field(u, o, trace.Query{Path: size}), "%s cannot grow: ", o.ID())
	d.stops = ready.Applied
	switch {
	case hasClass && id.Name == "":
		d.Message += "only a PersistentVolumeClaim that a StorageClass has provisioned can be resized"
		d.hint("keep the size; a PersistentVolumeClaim that is bound to a static volume can use all of that volume")
	case !isKnown:
		p.assume(u, assumption(result.AssumedOther, supplyClasses,
			"the StorageClass of %s has allowVolumeExpansion: true", o.ID()))
		return
	case object.Bool(storage.Outline(), "allowVolumeExpansion"):
		return
	default:
		d.Message += id.String() + " does not allow volume expansion"
		d.hint("set allowVolumeExpansion: true on the StorageClass, if its driver can resize volumes")
	}
	p.noteTemplate(d, u, o)
	p.report(u, d)
}

const supplyClasses = "pass --supply a file with the output of kubectl get -o json storageclasses"
