package check

import (
	"reflect"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

const missingReferenceName = "missing-reference"

var missingReferenceRule = &Rule{
	Name:     missingReferenceName,
	Severity: result.Warning,
	Summary:  "An object names another, or a key or port of it, that is not there",
	Doc: `Flux applies an object that names something which is not there: a Pod's ConfigMap, Secret, key,
PersistentVolumeClaim, service account or priority class; a Service's Pods or named target port; an Ingress's or
route's backend, port, class, parent or listener; a binding's role; a scale target; or a health check's object.

Operators make objects that Git never shows, so absence alone is not reported. There has to be evidence: the target
is there without that key or port, the change removes it, or another object comes near. That is one with a similar
name, one in another namespace, or the only one of its kind that the same unit or its release makes.

It is an error if the cause is certain and a unit waits for the object: by ` + "`wait`" + `, by a health check, or as
Helm does by default.`,
	Run: func(p *Pass) { p.eachUnit(p.missingReferences) },
}

func (p *Pass) missingReferences(u *engine.Unit) {
	if isGuessed(u) {
		return
	}
	wirings := p.wirings(u)
	type subject struct {
		to   object.ID
		part string
	}
	// A mistake is told of once for each unit, by an error if there is one.
	worst := map[subject]*draft{}
	keep := func(about subject, d *draft) {
		if earlier := worst[about]; d != nil && (earlier == nil || earlier.Severity == "" && d.Severity != "") {
			worst[about] = d
		}
	}
	for _, o := range u.Result.Objects {
		w, from := wirings[o.ID()], engine.Placed{Object: o, Owner: u}
		for _, ref := range w.References {
			offered, isThere := p.offer(p.Cluster, u.Target, ref.To)
			if !isThere {
				keep(subject{to: ref.To}, p.absentTarget(from, ref))
				continue
			}
			for _, part := range ref.Parts {
				if !offered.has(part.Text) {
					keep(subject{ref.To, part.Text}, p.absentPart(from, ref, part, offered))
				}
			}
		}
		if len(w.Selector) > 0 {
			p.checkSelector(from, w)
		}
	}
	for _, d := range worst {
		p.report(u, d)
	}
}

// isGuessed reports whether a unit is a release with values that only the cluster has. Those may set any name.
func isGuessed(u *engine.Unit) bool {
	return u != nil && u.Result.Values != nil && len(u.Result.Values.Unknown) > 0
}

// An offer is what a cluster has for references to one object.
type offer struct {
	// by is the object itself, or the resource for which an operator makes it. It may be zero.
	by     engine.Placed
	parts  []string
	isOpen bool
	// isDeclared says that an operator writes to it.
	isDeclared bool
}

func (o offer) has(part string) bool { return o.isOpen || slices.Contains(o.parts, part) }

// offer looks for an object in the cluster or its base.
func (p *Pass) offer(cluster *engine.Cluster, target string, id object.ID) (found offer, isThere bool) {
	found.by, isThere = find(cluster, target, id)
	if isThere && partName(kindOf(id)) == "" {
		return offer{by: found.by, isOpen: true}, true
	}
	if isThere {
		w := p.wiring(found.by)
		isAlsoSupplied := found.by.Owner != nil && cluster.IsThere(id)
		found.parts, found.isOpen = w.Parts, w.IsOpen || isAlsoSupplied || isGuessed(found.by.Owner)
	}
	if by, keys, isOpen := cluster.Declaration(id); target == "" && by != (object.ID{}) {
		found.parts, found.isOpen = slices.Concat(found.parts, keys), found.isOpen || isOpen
		found.isDeclared = true
		if !isThere {
			found.by, _ = cluster.Get("", by)
		}
		return found, true
	}
	if !isThere && (comesWithCluster(id) || cluster.IsExternal(id)) {
		return offer{isOpen: true}, true
	}
	return found, isThere
}

// find is like [engine.Cluster.Get], but also finds a cluster-scoped custom resource to which kustomize has
// given a namespace. The API server ignores that.
func find(cluster *engine.Cluster, target string, id object.ID) (engine.Placed, bool) {
	placed, isThere := cluster.Get(target, id)
	if isThere || cluster.IsBuiltIn(id.Group) {
		return placed, isThere
	}
	for _, other := range cluster.List(target, id.Group, id.Kind) {
		if other.Name != id.Name {
			continue
		}
		apis := cluster.API(target, other.APIVersion, other.Kind)
		if len(apis) == 0 && id.Namespace == "" || len(apis) > 0 && !apis[0].Namespaced {
			return other, true
		}
	}
	return engine.Placed{}, false
}

// comesWithCluster reports whether Kubernetes or Flux makes an object.
func comesWithCluster(id object.ID) bool {
	switch id.Kind {
	case "ServiceAccount":
		return id.Name == "default" || slices.Contains(fluxControllers, id.Name)
	case "ConfigMap":
		return id.Name == "kube-root-ca.crt"
	case "PriorityClass":
		return strings.HasPrefix(id.Name, "system-")
	case "Role", "ClusterRole":
		own := []string{"view", "edit", "admin", "cluster-admin", "extension-apiserver-authentication-reader"}
		return slices.Contains(own, id.Name) || strings.HasPrefix(id.Name, "system:")
	case "Service":
		return id.Name == "kubernetes" || id.Name == "webhook-receiver" || slices.Contains(fluxControllers, id.Name)
	}
	return false
}

// absentPart returns the finding for a key, port or listener that a target lacks.
func (p *Pass) absentPart(from engine.Placed, ref reference, part mention, offered offer) *draft {
	u, noun := from.Owner, partName(kindOf(ref.To))
	// Several units may each apply some of an object.
	if slices.ContainsFunc(p.List(u.Target, ref.To.Group, ref.To.Kind), func(other engine.Placed) bool {
		return other.ID() == ref.To && slices.Contains(p.wiring(other).Parts, part.Text)
	}) {
		return nil
	}
	d := finding(p.tracer.Field(u, from.Object, trace.Query{Path: part.Field}), "%s uses the %s %s, which %s lacks",
		from.ID(), noun, part.Text, ref.To)
	if offered.by.Object != nil {
		d.note(p.tracer.Field(offered.by.Owner, offered.by.Object, trace.At()).Pos, "%s is defined here",
			offered.by.ID())
	}
	d.Hint = choiceHint(noun, part.Text, p.shownParts(offered))
	isTakenAway := false
	if p.Base != nil {
		before, wasThere := p.offer(p.Base, u.Target, ref.To)
		isTakenAway = wasThere && before.has(part.Text)
	}
	isCertain := offered.by.Owner != nil && !offered.isDeclared
	if isCertain && ref.IsVital && (!isTakenAway || p.replacesPods(from)) {
		p.failIfAwaited(d, from)
	}
	p.noteTemplate(d, u, from.Object)
	return d
}

// shownParts returns those of an offer's parts that a hint may list.
func (p *Pass) shownParts(offered offer) []string {
	if offered.by.Object == nil || p.ShadowOf(offered.by.Owner, offered.by.Object) == nil {
		return offered.parts
	}
	return p.shownWiring(offered.by).Parts
}

// choiceHint names what there is in place of a wanted key, port or listener.
func choiceHint(noun, wanted string, there []string) string {
	const mostShown = 10
	there = slices.Compact(slices.Sorted(slices.Values(there)))
	switch meant := near.Typo(wanted, there); {
	case meant != "":
		return "did you mean " + meant + "?"
	case len(there) == 0:
		return "add the " + noun + " there"
	case len(there) > mostShown:
		there = append(there[:mostShown], "and more")
	}
	return "add the " + noun + " there, or use one that it has: " + strings.Join(there, ", ")
}

// absentTarget returns the finding for an object that is not there, or nil if nothing says that this is a mistake.
func (p *Pass) absentTarget(from engine.Placed, ref reference) *draft {
	u := from.Owner
	begin := func(ending string) *draft {
		d := finding(p.tracer.Field(u, from.Object, trace.Query{Path: ref.Field}), "%s refers to %s, which %s",
			from.ID(), ref.To, ending)
		p.noteTemplate(d, u, from.Object)
		return d
	}
	if p.isRemoved(u.Target, ref.To) {
		d := begin("this change removes").hint("keep it, or remove the reference too")
		if miss := p.likelyTarget(u, ref.To); miss.hint != "" {
			d.Hint = miss.hint
		}
		if ref.IsVital && p.replacesPods(from) {
			p.failIfAwaited(d, from)
		}
		return d
	}
	miss := p.likelyTarget(u, ref.To)
	if miss.hint == "" || isDangling(u, ref.To) {
		return nil
	}
	d := begin("does not exist").hint("%s", miss.hint)
	p.noteMiss(d, miss)
	return d
}

// isRemoved reports whether a change takes away an object that the cluster no longer has.
func (p *Pass) isRemoved(target string, id object.ID) bool {
	if p.Base == nil {
		return false
	}
	before, wasThere := p.offer(p.Base, target, id)
	if !wasThere || before.by.Owner == nil {
		return false
	}
	owner := p.Unit(before.by.Owner.ID)
	return owner == nil || !isUnrendered(owner)
}

func isUnrendered(u *engine.Unit) bool { return u.Failed() || u.Result.Skipped }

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
	if p.wiring(workload).Pod.IsStarted && waitsFor(workload.Owner, workload.Object) {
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

// isDangling reports whether the rule dangling-reference tells of a reference.
func isDangling(u *engine.Unit, to object.ID) bool {
	generates := func(maker *engine.Unit) bool {
		return maker != nil && slices.ContainsFunc(maker.Result.Build.Summary.Generated, func(id object.ID) bool {
			return id.Kind == to.Kind && strings.Contains(id.Name, to.Name)
		})
	}
	if u.Release == nil || !generates(u.Parent) {
		return generates(u)
	}
	isNamed, fields := false, u.Manifest.Fields()
	object.Leaves(fields, func(at object.Path, leaf any) {
		isNamed = isNamed || leaf == to.Name && referredKind(fields, at) == to.Kind
	})
	return isNamed
}
