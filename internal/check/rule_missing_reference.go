package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

const missingReferenceName = "missing-reference"

var missingReferenceRule = &Rule{
	Name:     missingReferenceName,
	Severity: result.Warning,
	Summary:  "An object refers to another object, key or port that does not exist",
	Doc: `Flux applies the object, but it will not work, because something that it refers to does not exist.
For example, a Deployment reads a key that its Secret does not have. Preflux checks these references:

- A Pod's ConfigMaps and Secrets with their keys, PersistentVolumeClaims, ServiceAccount, PriorityClass and
  RuntimeClass.
- A Service's selector and named target ports.
- An Ingress's, route's or Gateway's backends and their ports, class and TLS Secrets.
- A route's Gateway and listener, and whether the listener allows routes from other namespaces.
- A binding's role and ServiceAccounts, an autoscaler's target, and a PersistentVolumeClaim's StorageClass.
- A Certificate's issuer, an ExternalSecret's store, an Alert's Provider, and an ImagePolicy's ImageRepository.
- The objects of a Kustomization's health checks.
- What a Helm hook needs, if it runs before the chart has created that.

Operators create objects that are not in Git, so Preflux does not report an object just because it is missing. It
reports it if the change removes it, if the change replaces a reference that worked, or if there is one that was
probably meant: one with a similar name, one in another namespace, one of a related kind, or the only one of its kind
in the same Kustomization or HelmRelease.

It is an error if a Pod certainly cannot start and Flux waits for it. A HelmRelease waits by default, and a
Kustomization waits if it has ` + "`wait`" + ` or a health check for the workload.`,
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
			switch {
			case o.Role == object.Hook && ref.IsVital:
				keep(subject{to: ref.To}, p.earlyHook(from, ref, offered))
			case ref.To.Kind == "Gateway" && ref.To.Namespace != o.Namespace:
				keep(subject{to: ref.To}, p.refusedRoute(from, ref, offered))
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
			found.isOpen = found.isOpen || found.by.Object != nil && addsKeys(found.by.Object)
		}
		return found, true
	}
	if !isThere && (comesWithCluster(id) || cluster.IsExternal(id) || p.isClaimOfASet(cluster, target, id)) {
		return offer{isOpen: true}, true
	}
	return found, isThere
}

// addsKeys reports whether a resource writes to a Secret that something else has made.
func addsKeys(o *object.Object) bool {
	return o.Contains(`"creationPolicy":"Merge"`) || o.Contains(`"sealedsecrets.bitnami.com/patch":"true"`)
}

// isClaimOfASet reports whether a StatefulSet makes a PersistentVolumeClaim, named TEMPLATE-SET-ORDINAL.
func (p *Pass) isClaimOfASet(cluster *engine.Cluster, target string, id object.ID) bool {
	stem := strings.TrimRight(id.Name, "0123456789")
	if id.Kind != "PersistentVolumeClaim" || stem == id.Name {
		return false
	}
	return slices.ContainsFunc(cluster.List(target, "apps", "StatefulSet"), func(set engine.Placed) bool {
		template, isNamedAfter := strings.CutSuffix(stem, "-"+set.Name+"-")
		return isNamedAfter && set.Namespace == id.Namespace && slices.Contains(p.wiring(set).Pod.Claims, template)
	})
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
	d := finding(p.tracer.Field(u, from.Object, trace.Query{Path: part.Field}),
		"%s uses the %s %s, which %s does not have", from.ID(), noun, part.Text, ref.To)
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
	isCertain := offered.by.Owner != nil && !offered.isDeclared && !p.mayBeWritten(u.Target, ref.To)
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
	there = slices.Sorted(slices.Values(there))
	switch meant := near.Typo(wanted, there); {
	case meant != "":
		return "did you mean " + meant + "?"
	case len(there) == 0:
		return "add the " + noun + " there"
	}
	return "add the " + noun + " there, or use one that it has: " + near.List(there)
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
	miss := p.likelyTarget(u, ref.To)
	if before, isRemoved := p.removed(u.Target, ref.To); isRemoved {
		d := begin("this change removes")
		d.Hint = cmp.Or(miss.hintFor(ref), "keep it, or remove the reference too")
		isCertain := !isOutlived(before) && !p.mayBeOperated(u.Target, ref.To) && !p.mayBeUnrendered(u, ref.To)
		if isCertain && ref.IsVital && p.replacesPods(from) {
			p.failIfAwaited(d, from)
		}
		return d
	}
	if miss.hint == "" {
		miss = p.formerTarget(from, ref)
	}
	if miss.hint == "" || isDangling(u, ref.To) {
		return nil
	}
	d := begin("does not exist").hint("%s", miss.hintFor(ref))
	p.noteMiss(d, miss)
	return d
}

// removed reports whether a change takes away an object that the cluster no longer has, and what the base had.
func (p *Pass) removed(target string, id object.ID) (before offer, isRemoved bool) {
	if p.Base == nil {
		return offer{}, false
	}
	before, wasThere := p.offer(p.Base, target, id)
	if !wasThere || before.by.Owner == nil || p.targets(target, kindOf(id)).mayHave(id) {
		return offer{}, false
	}
	owner := p.Unit(before.by.Owner.ID)
	return before, owner == nil || !isUnrendered(owner)
}

func isUnrendered(u *engine.Unit) bool { return u.Failed() || u.Result.Skipped }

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
