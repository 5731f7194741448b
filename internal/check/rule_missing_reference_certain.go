package check

import (
	"reflect"
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// The functions here say whether a broken reference is certain to fail its unit.

// mayBeWritten reports whether a Role lets someone, such as a chart's Job, add keys to this very object.
func (p *Pass) mayBeWritten(target string, id object.ID) bool {
	allowsWriting := func(rule any) bool {
		writes := func(verb any) bool { return verb == "patch" || verb == "update" || verb == "*" }
		return slices.Contains(object.List(rule, "resourceNames"), any(id.Name)) &&
			slices.ContainsFunc(object.List(rule, "verbs"), writes)
	}
	roles := p.targets(target, groupKind{rbacGroup, "Role"}).byNamespace[id.Namespace]
	return slices.ContainsFunc(roles, func(role miss) bool {
		return slices.ContainsFunc(object.List(p.tracer.Outline(role.by.Object), "rules"), allowsWriting)
	})
}

// isOutlived reports whether a Secret may stay once the resource that declared it is gone, as a Certificate's does.
func isOutlived(before offer) bool {
	switch maker := before.by.Object; {
	case !before.isDeclared || maker.Kind == "SealedSecret":
		return false
	case maker.Kind == "ExternalSecret":
		policy := object.String(maker.Outline(), "spec", "target", "creationPolicy")
		return policy != "" && policy != "Owner"
	}
	return true
}

// mayScaleToZero reports whether KEDA scales a workload, which is then ready without any Pod.
func (p *Pass) mayScaleToZero(workload engine.Placed) bool {
	return slices.ContainsFunc(p.List(workload.Owner.Target, "keda.sh", "ScaledObject"), func(one engine.Placed) bool {
		isIt := func(ref reference) bool { return ref.To == workload.ID() }
		if !slices.ContainsFunc(p.wiring(one).References, isIt) {
			return false
		}
		spec := object.Map(one.Outline(), "spec")
		least, _ := spec["minReplicaCount"].(int64)
		return least == 0 || spec["idleReplicaCount"] != nil
	})
}

// replacesPods reports whether applying a workload starts new Pods. Those that run already
// outlive what they were started with.
func (p *Pass) replacesPods(workload engine.Placed) bool {
	before, wasThere := p.Base.Get(workload.Owner.Target, workload.ID())
	if !wasThere {
		return true
	}
	at, _ := podIn(kindOf(workload.ID()))
	return !reflect.DeepEqual(object.Map(before.Fields(), at...), object.Map(workload.Fields(), at...))
}

// failIfAwaited makes an error of a finding that keeps a workload's Pods from starting, if its
// unit waits for them.
func (p *Pass) failIfAwaited(d *draft, workload engine.Placed) {
	if p.wiring(workload).Pod.IsStarted && waitsFor(workload.Owner, workload.Object) && !p.mayScaleToZero(workload) {
		d.Severity, d.stops = result.Error, ready.Ready
		d.note(result.Pos{}, "its Pods cannot start, and %s waits for them", workload.Owner.ID)
	}
}

// waitsFor reports whether a unit is ready only once one of its objects is.
func waitsFor(u *engine.Unit, o *object.Object) bool {
	switch {
	case u.Kustomization != nil:
		isChecked := func(check engine.HealthCheck) bool { return check.ID == o.ID() }
		return u.Kustomization.Spec.Wait || slices.ContainsFunc(u.HealthChecks(), isChecked)
	case u.Release == nil:
		return object.Bool(u.Manifest.Fields(), "spec", "wait")
	case o.Role == object.Hook:
		return o.Kind == "Job" || o.Kind == "Pod"
	case u.Result.Action.Kind == engine.Upgrade:
		upgrade := u.Release.GetUpgrade()
		return !upgrade.DisableWait && (o.Kind != "Job" || !upgrade.DisableWaitForJobs)
	}
	install := u.Release.GetInstall()
	return !install.DisableWait && (o.Kind != "Job" || !install.DisableWaitForJobs)
}
