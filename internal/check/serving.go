package check

import (
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/object"
)

// A serving says what serves a unit's objects, and what else they need.
type serving struct {
	objects []served // one for each of the unit's
	uses    []ready.Use
}

// served is what the API server makes of an object's kind and namespace.
type served struct {
	// crd defines the kind. It is zero for one that is built in, or not known.
	crd engine.Placed
	// validated says that there is something to hold the object to.
	validated bool
	// unserved says that the group is known, but not this kind or version in it.
	unserved bool
	// meantGroup is the built-in group that the object's is a slip for.
	meantGroup     string
	namespaced     bool
	lacksNamespace bool
}

func (s *serving) use(what object.ID, by *object.Object, provider engine.Placed) {
	if slices.ContainsFunc(s.uses, func(known ready.Use) bool { return known.What == what }) {
		return
	}
	use := ready.Use{What: what, By: by, From: provider.Owner}
	if provider.Owner != nil {
		use.Stage = ready.StageOf(provider.Owner, provider.Object)
	}
	s.uses = append(s.uses, use)
}

func (p *Pass) serving(u *engine.Unit) *serving {
	return p.servings.Get(u, func() *serving {
		s := &serving{}
		for _, o := range u.Result.Objects {
			s.objects = append(s.objects, p.serve(s, u, o))
		}
		p.storageNamespace(s, u)
		return s
	})
}

// serve finds what serves an object, and notes what else the object needs.
func (p *Pass) serve(s *serving, u *engine.Unit, o *object.Object) served {
	group := p.GroupAPIs(u.Target, o.Group())
	// The repository's own definition of a kind replaces Flux's or the server's.
	ownKind := slices.ContainsFunc(group, func(api engine.Served) bool {
		return api.Kind == o.Kind && api.CRD.Object != nil
	})
	isReplaced := p.hasOtherFlux(u, o)
	ownKind = ownKind && !isReplaced
	apis := slices.DeleteFunc(p.API(u.Target, o.APIVersion, o.Kind), func(api engine.Served) bool {
		return ownKind && api.CRD.Object == nil || isReplaced && api.CRD.Object != nil
	})

	// The engine's own version of a kind that is not served is no guide.
	found := served{validated: len(apis) > 0 || len(group) == 0}
	namespaced := o.Namespace != ""
	switch {
	case len(apis) > 0:
		found.crd, namespaced = apis[0].CRD, apis[0].Namespaced
		hasOtherProvider := slices.ContainsFunc(apis, func(api engine.Served) bool {
			return api.CRD.Owner == nil || api.CRD.Owner != found.crd.Owner
		})
		if !hasOtherProvider {
			s.use(found.crd.ID(), o, found.crd)
		}
	case p.DeclaresAPI(o.APIVersion, o.Kind), o.Placeholders.In(o.APIVersion + o.Kind),
		!ownKind && p.olderFluxServes(o):
	case len(group) == 0 && p.meantGroup(o) != "":
		found.meantGroup = p.meantGroup(o)
	case len(group) == 0 && strings.Contains(o.Group(), "."):
		s.use(object.ID{Group: o.Group()}, o, engine.Placed{})
	default:
		found.unserved = true
	}

	found.namespaced = namespaced
	switch {
	case !namespaced:
	case o.Namespace != "":
		p.useNamespace(s, u, o)
	case p.isBareOverlay():
		s.use(object.ID{Kind: "Namespace"}, o, engine.Placed{})
	default:
		found.lacksNamespace = true
	}
	return found
}

// hasOtherFlux reports whether an object is for another release of Flux than the one whose
// CRDs the repository has.
func (p *Pass) hasOtherFlux(u *engine.Unit, o *object.Object) bool {
	return p.Settings().Overridden && u.Target == "" && strings.HasSuffix(o.Group(), ".toolkit.fluxcd.io")
}

// lastServed has the last minor release of Flux 2 to serve each of its old APIs.
var lastServed = map[string]int{"v1beta1": 6, "v2beta1": 6, "v1beta2": 7, "v2beta2": 7}

func (p *Pass) olderFluxServes(o *object.Object) bool {
	group, version, _ := strings.Cut(o.APIVersion, "/")
	last, old := lastServed[version]
	if version == "v1beta2" && (strings.HasPrefix(group, "image.") || strings.HasPrefix(group, "notification.")) {
		last++
	}
	return strings.HasSuffix(group, ".toolkit.fluxcd.io") && old && p.Settings().Minor <= last
}

// meantGroup returns the built-in API group with the same kind that an object's is a
// slip away from, or Flux's if it claims to be that.
func (p *Pass) meantGroup(o *object.Object) string {
	var groups []string
	for _, api := range p.Server().APIs() {
		if api.Kind == o.Kind {
			groups = append(groups, object.GroupOf(api.APIVersion))
		}
	}
	meant := near.Typo(o.Group(), groups)
	isFluxKind := len(groups) > 0 && strings.HasSuffix(groups[0], ".fluxcd.io")
	if meant == "" && isFluxKind && strings.HasSuffix(o.Group(), "toolkit.fluxcd.io") {
		return groups[0]
	}
	return meant
}

func (p *Pass) useNamespace(s *serving, u *engine.Unit, o *object.Object) {
	id := object.ID{Kind: "Namespace", Name: o.Namespace}
	if p.isGiven(u, id) || o.Placeholders.In(o.Namespace) {
		return
	}
	placed, _ := p.Get(u.Target, id)
	if u.Result.Object(id) != nil {
		placed.Owner = u
	}
	s.use(id, o, placed)
}

// isGiven reports whether a namespace exists before Flux applies anything.
func (p *Pass) isGiven(u *engine.Unit, namespace object.ID) bool {
	isFlux := namespace.Name == p.Units[0].ID.Namespace || namespace.Name == "flux-system"
	return u.Target == "" && (isFlux || p.IsThere(namespace)) ||
		slices.Contains(engine.BuiltInNamespaces(), namespace.Name) || p.IsExternal(namespace)
}

// storageNamespace notes where Helm keeps a release. It writes there before it
// applies any template, so only createNamespace can make it in time.
func (p *Pass) storageNamespace(s *serving, u *engine.Unit) {
	if u.Result.Release.Chart == nil {
		return
	}
	id := object.ID{Kind: "Namespace", Name: u.Release.GetStorageNamespace()}
	isCreated := slices.ContainsFunc(u.Result.Objects, func(o *object.Object) bool {
		return o.Role == object.CreatedNamespace && o.ID() == id
	})
	isOwn := u.Target == "" && id.Name == u.ID.Namespace
	if isCreated || isOwn || p.isGiven(u, id) || u.Manifest.Placeholders.In(id.Name) {
		return
	}
	var provider engine.Placed
	for _, placed := range p.List(u.Target, "", "Namespace") {
		if placed.Name == id.Name && placed.Owner != u {
			provider = placed
		}
	}
	s.uses = slices.DeleteFunc(s.uses, func(known ready.Use) bool { return known.What == id && known.From == u })
	s.use(id, u.Manifest, provider)
}

// isBareOverlay reports whether the entry is a kustomize directory with no trace
// of Flux, so that nothing says how it is applied.
func (p *Pass) isBareOverlay() bool {
	return len(p.Units) == 1 && p.IsBareOverlay()
}
