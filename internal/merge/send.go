package merge

import (
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
)

// A Hold is why Flux does not send an object as the head has it.
type Hold uint8

// The holds.
const (
	NotHeld Hold = iota
	Suspended
	IfNotPresent
	MarkedInCluster // the stored object is marked to be left alone
	SameChartVersion
	NotUpgraded // nothing has changed that makes helm-controller upgrade
	CRDPolicy
	OnlyOnInstall
	IgnoredFields // it is sent, but spec.ignore keeps all that has changed
)

// String gives the reason in words.
func (h Hold) String() string {
	return [...]string{
		NotHeld:          "",
		Suspended:        "its unit is suspended",
		IfNotPresent:     "it is marked " + flux.IfNotPresent.String(),
		MarkedInCluster:  "the object in the cluster is marked to be left alone",
		SameChartVersion: "the chart's version has not changed",
		NotUpgraded:      "neither the chart's version nor the values have changed, so there is no upgrade",
		CRDPolicy:        "an upgrade leaves the CRDs in crds/ as they are",
		OnlyOnInstall:    "only an install creates the namespace",
		IgnoredFields:    "spec.ignore of its Kustomization has the fields that change",
	}[h]
}

// HoldOf returns why a unit sends none of its objects.
func HoldOf(u *engine.Unit) Hold {
	switch action := u.Result.Action; {
	case u.Result.Skipped:
		return Suspended
	case action.Kind != engine.NoAction:
		return NotHeld
	case action.StaleChart:
		return SameChartVersion
	}
	return NotUpgraded
}

// Holds returns why a unit of the head does not send one of its objects.
func (m *Merge) Holds(u *engine.Unit, o *object.Object) Hold {
	if hold := HoldOf(u); hold != NotHeld {
		return hold
	}
	stored := m.Stored(u, o).Object
	switch {
	case o.Role == object.ChartCRD && !sendsCRD(u, stored != nil):
		return CRDPolicy
	case o.Role == object.CreatedNamespace && (stored != nil || u.Result.Action.Kind == engine.Upgrade):
		return OnlyOnInstall
	case u.Kustomization == nil || stored == nil:
		return NotHeld
	case flux.IfNotPresent.IsOn(o):
		return IfNotPresent
	case flux.ReconcileDisabled.IsOn(stored) || flux.Ignore.IsOn(stored):
		return MarkedInCluster
	}
	return NotHeld
}

func sendsCRD(u *engine.Unit, exists bool) bool {
	policy := u.Release.GetInstall().CRDs
	if u.Result.Action.Kind == engine.Upgrade {
		policy = u.Release.GetUpgrade().CRDs
	}
	return policy == helmv2.CreateReplace || policy != helmv2.Skip && !exists
}

// IsClientSide reports whether a release of the head is applied as Helm 3 did it.
func (m *Merge) IsClientSide(u *engine.Unit) bool {
	if u.Release == nil || u.Result.Action.Kind != engine.Upgrade {
		return m.Head.InstallsClientSide(u)
	}
	// An upgrade goes on as the release was last applied, unless it says otherwise.
	for _, side := range []*engine.Unit{u, m.Before(u)} {
		if mode := side.Release.GetUpgrade().ServerSideApply; mode != "" && mode != helmv2.ServerSideApplyAuto {
			return mode == helmv2.ServerSideApplyDisabled
		}
	}
	return m.Base.InstallsClientSide(m.Before(u))
}

// An Update is a change to a stored object, and what the API server makes of it.
type Update struct {
	apiserver.Update
	*apiserver.Outcome
}

// UpdateOf returns the update that a unit of the head sends for an object. It returns nil
// if the object is not sent, is made anew, or is sent just as before.
func (m *Merge) UpdateOf(u *engine.Unit, o *object.Object) *Update {
	return m.updates.Get(engine.Placed{Object: o, Owner: u}, func() *Update {
		update, isUpdate := m.Request(u, o)
		if !isUpdate || update.Old.SameAs(update.New) {
			return nil
		}
		return &Update{update, m.outcomeOf(u, update)}
	})
}

// Request returns what a unit of the head asks of the API server for an object, if that is an update.
func (m *Merge) Request(u *engine.Unit, o *object.Object) (_ apiserver.Update, isUpdate bool) {
	stored := m.Stored(u, o)
	if stored.Object == nil || m.Holds(u, o) != NotHeld || o.Role == object.Hook && isDeletedFirst(o) {
		return apiserver.Update{}, false
	}
	if owner := stored.Owner; owner != nil && u.Result.Action.Kind == engine.Reinstall && owner.ID == u.ID &&
		!owner.Spares(stored.Object) {
		return apiserver.Update{}, false
	}
	update := apiserver.Update{Old: stored.Object, New: u.Result.Rerolled(o), Method: m.method(u, stored)}
	if update.New.ID() != o.ID() { // It gets a random name each time.
		return apiserver.Update{}, false
	}
	if served := m.Head.API(u.Target, o.APIVersion, o.Kind); len(served) > 0 {
		update.CRD = served[0].CRD.Object
	}
	if o.Is("", "PersistentVolumeClaim") {
		update.DefaultClass = m.Base.DefaultStorageClass(u.Target)
	}
	return update, true
}

func (m *Merge) method(u *engine.Unit, stored engine.Placed) apiserver.Method {
	isClientSide := m.IsClientSide(u)
	switch {
	case isClientSide && (stored.Role == object.ChartCRD || u.Release.GetUpgrade().Force):
		return apiserver.Replace
	// All units of one kind share their controller's field manager.
	case stored.Owner == nil || stored.Owner.ID.Kind != u.ID.Kind:
		return apiserver.Adopt
	case isClientSide:
		return apiserver.Patch
	}
	return apiserver.Apply
}

const hookDeletePolicy = "helm.sh/hook-delete-policy"

func deletePolicyOf(hook *object.Object) string {
	return object.String(hook.Outline(), "metadata", "annotations", hookDeletePolicy)
}

// isGoneAfterwards reports whether Helm deletes a hook once it has run.
func isGoneAfterwards(hook *object.Object) bool {
	return strings.Contains(deletePolicyOf(hook), "hook-succeeded")
}

// isDeletedFirst reports whether a hook that has run before is out of the way when it runs again.
func isDeletedFirst(hook *object.Object) bool {
	policy := deletePolicyOf(hook)
	return policy == "" || strings.Contains(policy, "before-hook-creation") || isGoneAfterwards(hook)
}

// Forces reports whether a unit of the head deletes a stored object whose update is invalid.
func (m *Merge) Forces(u *engine.Unit, o *object.Object) bool {
	stored := m.Stored(u, o).Object
	return stored != nil && (u.Forces(o) || u.Forces(stored))
}

// IsRefused reports whether the API server is certain to refuse an update.
func (u *Update) IsRefused() bool {
	return u != nil && slices.ContainsFunc(u.Problems, func(r apiserver.Refusal) bool { return r.Doubt == "" })
}

// Reinstalls reports whether the API server refuses the upgrade of a release of the head, whose
// remediation then uninstalls it. helm-controller installs it again, even without retries.
func (m *Merge) Reinstalls(u *engine.Unit) bool {
	return uninstallsOnFailure(u) &&
		slices.ContainsFunc(u.Result.Objects, func(o *object.Object) bool { return m.UpdateOf(u, o).IsRefused() })
}

func uninstallsOnFailure(u *engine.Unit) bool {
	if u.Result.Action.Kind != engine.Upgrade {
		return false
	}
	upgrade := u.Release.GetUpgrade()
	remediation := upgrade.GetRemediation()
	return upgrade.GetRetry(false) == nil && remediation.GetStrategy() == helmv2.UninstallRemediationStrategy &&
		(remediation.GetRetries() != 0 || remediation.MustRemediateLastFailure())
}
