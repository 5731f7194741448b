package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
)

// A miss is the object that a reference was probably meant for. It is zero if none comes near.
type miss struct {
	id   object.ID
	by   engine.Placed // the object, or the resource that declares it; it may be zero
	hint string
	// isOwn says that the referring unit or its release makes it, under a name that is easy to get wrong.
	isOwn bool
	// isElsewhere says that it has the wanted name, in another namespace.
	isElsewhere bool
}

// hintFor returns the hint for a reference, which may be one that can state a namespace.
func (m miss) hintFor(ref reference) string {
	if !m.isElsewhere || !ref.TakesNamespace {
		return m.hint
	}
	hint := "set namespace: " + m.id.Namespace + " in the reference"
	if partName(kindOf(m.id)) == "key" || m.id.Kind == "Service" {
		hint += ", and allow it with a ReferenceGrant in that namespace"
	}
	return hint
}

func (p *Pass) noteMiss(d *draft, m miss) {
	if m.by.Object != nil {
		d.note(p.tracer.Field(m.by.Owner, m.by.Object, trace.At()).Pos, "there is %s", m.id)
	}
}

// likelyTarget looks for evidence that a unit's reference to an absent object is a mistake.
func (p *Pass) likelyTarget(u *engine.Unit, wanted object.ID) miss {
	index := p.targets(u.Target, kindOf(wanted))
	if index.mayHave(wanted) {
		return miss{}
	}
	beside, elsewhere := index.byNamespace[wanted.Namespace], index.byName[wanted.Name]
	// Among very many names, a similar one says little, and comparing each with each takes too long.
	const mostCompared = 500
	if len(beside) > mostCompared {
		beside = madeByKin(u, beside)
	}
	found := similarName(u, wanted, beside)
	if found.hint != "" && p.hasNamesake(u.Target, wanted) {
		return miss{}
	}
	if found.hint == "" && !slices.Contains(providedTargets, wanted.Kind) {
		found = cmp.Or(p.ofAnotherKind(u, wanted), p.onlyOneOfTheUnit(u, wanted, beside),
			inAnotherNamespace(wanted, elsewhere))
		// This evidence is weaker than a typo, so it yields to any other explanation.
		if found.hint != "" && p.mayBeOperated(u.Target, wanted) {
			return miss{}
		}
	}
	if found.hint != "" && p.mayBeUnrendered(u, wanted) {
		return miss{}
	}
	return found
}

// fitsUnknown reports whether a name, which may have placeholders, may turn out to be the wanted one.
func fitsUnknown(name string, placeholders object.Placeholders, wanted string) bool {
	for _, placeholder := range placeholders {
		name = strings.ReplaceAll(name, placeholder, "*")
	}
	first, last := strings.Index(name, "*"), strings.LastIndex(name, "*")
	return name == wanted ||
		first >= 0 && strings.HasPrefix(wanted, name[:first]) && strings.HasSuffix(wanted, name[last+1:])
}

// A targetIndex has the objects of a kind, with those that operators make.
type targetIndex struct {
	// byName has only those that are in a namespace.
	byNamespace, byName map[string][]miss
	unknown             []miss // with a placeholder in the name
}

func (index *targetIndex) add(one miss) {
	if one.by.Object != nil && one.by.Placeholders.In(one.id.String()) {
		index.unknown = append(index.unknown, one)
		return
	}
	index.byNamespace[one.id.Namespace] = append(index.byNamespace[one.id.Namespace], one)
	if one.id.Namespace != "" {
		index.byName[one.id.Name] = append(index.byName[one.id.Name], one)
	}
}

// mayHave reports whether an object whose name or namespace is not known may be the wanted one.
func (index *targetIndex) mayHave(wanted object.ID) bool {
	return slices.ContainsFunc(index.unknown, func(one miss) bool {
		return fitsUnknown(one.id.Namespace, one.by.Placeholders, wanted.Namespace) &&
			fitsUnknown(one.id.Name, one.by.Placeholders, wanted.Name)
	})
}

func (p *Pass) targets(target string, kind groupKind) *targetIndex {
	return p.listed.Get(engine.Location{Target: target, Group: kind.group, Kind: kind.kind}, func() *targetIndex {
		index := &targetIndex{byNamespace: map[string][]miss{}, byName: map[string][]miss{}}
		for _, placed := range p.List(target, kind.group, kind.kind) {
			id := engine.Address(placed.Object)
			if slices.Contains(unscopedTargets, id.Kind) {
				id.Namespace = "" // kustomize gives one to a custom resource of any scope.
			}
			index.add(miss{id: id, by: placed})
		}
		if target != "" || partName(kind) != "key" {
			return index
		}
		for _, id := range p.DeclaredIDs() {
			if _, exists := p.Get("", id); !exists && kindOf(id) == kind {
				by, _ := p.Get("", p.Provider(id))
				index.add(miss{id: id, by: by})
			}
		}
		return index
	})
}

func madeByKin(u *engine.Unit, candidates []miss) (own []miss) {
	for _, one := range candidates {
		if areKin(u, one.by.Owner) {
			own = append(own, one)
		}
	}
	return own
}

// similarName finds a typo, or a name to which a generator has added its hash.
func similarName(u *engine.Unit, wanted object.ID, beside []miss) miss {
	names := make([]string, len(beside))
	for i, one := range beside {
		names[i] = one.id.Name
		if partName(kindOf(wanted)) == "key" && engine.Unhashed(one.id.Name) == wanted.Name {
			one.hint = "the generator names it " + one.id.Name + ", and kustomize does not add that hash to this " +
				"reference: set disableNameSuffixHash: true in the generator's options"
			return one
		}
	}
	meant := near.Typo(wanted.Name, names)
	if meant == "" || differInAWord(wanted.Name, meant) {
		return miss{}
	}
	found := beside[slices.Index(names, meant)]
	found.hint, found.isOwn = "did you mean "+meant+"?", areKin(u, found.by.Owner)
	return found
}

// differInAWord reports whether two names are close only because a short word of one is another word in
// the other, as in db-ca and db-s3, or standard-rwo and standard-rwx.
func differInAWord(a, b string) bool {
	words, others := strings.Split(a, "-"), strings.Split(b, "-")
	if len(words) != len(others) {
		return false
	}
	return !slices.EqualFunc(words, others, func(word, other string) bool {
		if len(word) < len(other) {
			word, other = other, word
		}
		const shortest = 3 // In a shorter word, one more letter makes another.
		lacksALetter := len(word) >= shortest && len(word) == len(other)+1 && word[0] == other[0]
		return word == other || other == "" || lacksALetter || near.Typo(word, []string{other}) != ""
	})
}

// areKin reports whether two units are the same, or one is a release that the other defines.
func areKin(a, b *engine.Unit) bool {
	return b != nil && (a == b || b.Release != nil && b.Parent == a || a.Release != nil && a.Parent == b)
}

// onlyOneOfTheUnit finds the single object of a kind that a unit or its releases make, if the
// wanted name is a fair guess at its name.
func (p *Pass) onlyOneOfTheUnit(u *engine.Unit, wanted object.ID, beside []miss) miss {
	own := madeByKin(u, beside)
	if len(own) != 1 {
		return miss{}
	}
	found, maker := own[0], own[0].by.Owner
	found.isOwn = maker.Release != nil && maker.ID.Name == wanted.Name
	if !found.isOwn && !extends(found.id.Name, wanted.Name) && !extends(wanted.Name, found.id.Name) {
		return miss{}
	}
	// A workload may well read a second Secret or claim, beside the one that is there for it.
	if wanted.Kind != "Service" && (p.refersTo(u, found.id) || p.refersTo(maker, found.id)) {
		return miss{}
	}
	found.hint = fmt.Sprintf("did you mean %s? It is the only %s that %s makes", found.id.Name, wanted.Kind, maker.ID)
	return found
}

// extends reports whether a name is another with a prefix or a suffix.
func extends(long, short string) bool {
	return strings.HasPrefix(long, short+"-") || strings.HasSuffix(long, "-"+short)
}

func (p *Pass) refersTo(u *engine.Unit, id object.ID) bool {
	for _, w := range p.wirings(u) {
		// A binding gives rights to a ServiceAccount, and does not show that anything runs as it.
		if slices.ContainsFunc(w.References, func(ref reference) bool { return ref.To == id && !ref.isSubject() }) {
			return true
		}
	}
	return false
}

// ofAnotherKind finds the wanted name in the kind that is easily mistaken for the wanted one.
func (p *Pass) ofAnotherKind(u *engine.Unit, wanted object.ID) miss {
	for _, pair := range lookalikes {
		i := slices.Index(pair[:], wanted.Kind)
		if i < 0 {
			continue
		}
		kind := groupKind{wanted.Group, pair[1-i]}
		index := p.targets(u.Target, kind)
		for _, found := range slices.Concat(index.byName[wanted.Name], index.byNamespace[""]) {
			isInReach := found.id.Namespace == wanted.Namespace || found.id.Namespace == "" ||
				wanted.Namespace == "" && areKin(u, found.by.Owner)
			if found.id.Name != wanted.Name || !isInReach {
				continue
			}
			if partName(kind) == "" {
				found.hint = "did you mean kind: " + kind.kind + "?"
				found.isOwn = found.id.Namespace == wanted.Namespace && areKin(u, found.by.Owner)
				return found
			}
			// An application often has a ConfigMap in Git, and a Secret of the same name that is not.
			if areKin(u, found.by.Owner) && !p.refersTo(u, found.id) && !p.refersTo(found.by.Owner, found.id) {
				found.hint = "did you mean the " + kind.kind + " of that name?"
				return found
			}
		}
	}
	return miss{}
}

func inAnotherNamespace(wanted object.ID, elsewhere []miss) miss {
	if len(elsewhere) == 0 {
		return miss{}
	}
	found := elsewhere[0]
	found.isElsewhere = true
	found.hint = fmt.Sprintf("it is in the namespace %s: move or copy it to %s", found.id.Namespace, wanted.Namespace)
	if wanted.Namespace == "" {
		found.hint = "set namespace: " + found.id.Namespace + " in the reference"
	}
	return found
}

// passiveGroups have custom resources that make no object which a reference could name,
// or only those that the engine knows of.
var passiveGroups = []string{
	gatewayGroup, externalSecretsGroup, certManagerGroup, "volsync.backube", "keda.sh", "autoscaling.k8s.io",
	"cilium.io", "gateway.envoyproxy.io",
}

var passiveKinds = []string{"ServiceMonitor", "PodMonitor", "PrometheusRule", "GrafanaDashboard"}

// operatorResources returns the custom resources for which an operator may make objects.
func (p *Pass) operatorResources(target string) []*object.Object {
	return p.operated.Get(target, func() (all []*object.Object) {
		for _, u := range p.Units {
			for _, o := range u.Result.Objects {
				isPassive := slices.Contains(passiveGroups, o.Group()) || slices.Contains(passiveKinds, o.Kind)
				if u.Target == target && !p.IsBuiltIn(o.Group()) && (!isPassive || crossesNamespaces(o)) {
					all = append(all, o)
				}
			}
		}
		return all
	})
}

// mayBeOperated reports whether a custom resource suggests that an operator makes an object. Operators
// name what they make after the resource, or are told the name.
func (p *Pass) mayBeOperated(target string, id object.ID) bool {
	return slices.ContainsFunc(p.operatorResources(target), func(o *object.Object) bool {
		if o.Namespace != id.Namespace && o.Namespace != "" && !crossesNamespaces(o) {
			return false
		}
		isNamedAfter := o.Namespace == id.Namespace && (o.Name == id.Name || extends(id.Name, o.Name))
		return isNamedAfter || o.Contains(`"`+id.Name+`"`)
	})
}

// hasNamesake reports whether a custom resource has the very name and namespace of an object.
func (p *Pass) hasNamesake(target string, id object.ID) bool {
	return slices.ContainsFunc(p.operatorResources(target), func(o *object.Object) bool {
		return o.Name == id.Name && o.Namespace == id.Namespace
	})
}

// crossesNamespaces reports whether a resource can have objects made in other namespaces than its own.
func crossesNamespaces(o *object.Object) bool {
	return strings.HasSuffix(o.Group(), "kyverno.io") || strings.HasSuffix(o.Kind, "PushSecret")
}

// mayBeUnrendered reports whether a unit whose objects are not known may make an object.
func (p *Pass) mayBeUnrendered(u *engine.Unit, id object.ID) bool {
	return p.mayMake(id, u) != nil || slices.ContainsFunc(p.Units, func(other *engine.Unit) bool {
		return other.Release != nil && (isUnrendered(other) || isGuessed(other)) &&
			(id.Namespace == "" || other.Release.GetReleaseNamespace() == id.Namespace)
	})
}
