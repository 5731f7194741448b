package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/trace"
)

// A use is a unit's need of a namespace, or of the CRDs of a group.
type use struct {
	what object.ID
	by   *object.Object // the first object that needs it, or the unit's own for a release's storage
	// from provides it at the given stage. It is nil if nothing does.
	from  *engine.Unit
	stage stage
}

func addUse(uses *[]use, what object.ID, by *object.Object, provider engine.Placed) {
	if slices.ContainsFunc(*uses, func(known use) bool { return known.what == what }) {
		return
	}
	added := use{what: what, by: by, from: provider.Owner}
	if provider.Owner != nil {
		added.stage = stageOf(provider.Owner, provider.Object)
	}
	*uses = append(*uses, added)
}

var builtInNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

// api finds what serves an object, and notes what else the object needs.
func (c *checker) api(u *engine.Unit, o *object.Object, uses *[]use) (api engine.Served, found bool) {
	group := c.GroupAPIs(u.Target, o.Group())
	// The repository's own definition of a kind replaces Flux's or the server's.
	ownKind := slices.ContainsFunc(group, func(s engine.Served) bool { return s.Kind == o.Kind && s.CRD.Object != nil })
	served := slices.DeleteFunc(c.API(u.Target, o.APIVersion, o.Kind), func(s engine.Served) bool { return ownKind && s.CRD.Object == nil })
	namespaced := o.Namespace != ""
	switch {
	case len(served) > 0:
		api, found, namespaced = served[0], true, served[0].Namespaced
		if !slices.ContainsFunc(served, func(s engine.Served) bool { return s.CRD.Owner == nil || s.CRD.Owner != api.CRD.Owner }) {
			addUse(uses, api.CRD.ID(), o, api.CRD)
		}
	case c.DeclaresAPI(o.APIVersion, o.Kind), o.Placeholders.In(o.APIVersion + o.Kind), !ownKind && c.olderFluxServes(o):
	case len(group) == 0 && c.misspeltGroup(u, o):
	case len(group) == 0 && strings.Contains(o.Group(), "."):
		addUse(uses, object.ID{Group: o.Group()}, o, engine.Placed{})
	default:
		c.unserved(u, o, group)
	}
	if namespaced {
		c.namespace(u, o, uses)
	}
	return api, found
}

// lastServed has the last minor release of Flux 2 to serve each of its old APIs.
var lastServed = map[string]int{"v1beta1": 6, "v2beta1": 6, "v1beta2": 7, "v2beta2": 7}

func (c *checker) olderFluxServes(o *object.Object) bool {
	group, version, _ := strings.Cut(o.APIVersion, "/")
	last, old := lastServed[version]
	if version == "v1beta2" && (strings.HasPrefix(group, "image.") || strings.HasPrefix(group, "notification.")) {
		last++
	}
	return strings.HasSuffix(group, ".toolkit.fluxcd.io") && old && c.Settings().Minor <= last
}

const servedHint = "if the cluster does serve it, say so with --api-versions "

func (c *checker) unserved(u *engine.Unit, o *object.Object, group []engine.Served) {
	var kinds []string
	replacement, _ := c.Server().Replacement(o.APIVersion, o.Kind)
	for _, api := range group {
		if kinds = append(kinds, api.Kind); api.Kind == o.Kind && api.CRD.Object != nil {
			replacement = api.APIVersion
		}
	}
	field, hint := "apiVersion", "use apiVersion: "+replacement
	if replacement == "" {
		field, hint = "kind", servedHint+o.APIVersion+"/"+o.Kind
		if slices.Sort(kinds); near.Typo(o.Kind, kinds) != "" {
			hint = "did you mean " + near.Typo(o.Kind, kinds) + "?"
		}
	}
	d := failure(diag.RuleSchema, c.tracer.Field(u, o, trace.At(field)), "%s: the cluster (Kubernetes %s) does not serve %s in %s", o.ID(), c.KubeVersion, o.Kind, o.APIVersion)
	_, oldFlux := lastServed[path.Base(o.APIVersion)]
	if oldFlux = oldFlux && strings.HasSuffix(o.Group(), ".toolkit.fluxcd.io"); oldFlux {
		d.Message = fmt.Sprintf("%s: Flux %s does not serve %s in %s", o.ID(), cmp.Or(c.Settings().Version, fmt.Sprint("2.", engine.LatestMinor)), o.Kind, o.APIVersion)
	}
	// The repository does not say which Flux runs, or which APIs are turned on.
	if oldFlux && replacement != "" && c.Settings().Version == "" || c.Server().Optional(o.APIVersion, o.Kind) {
		d.API = o.APIVersion + "/" + o.Kind
		hint = strings.TrimSuffix(hint, servedHint+d.API) + "; " + servedHint + d.API + " (preflux init declares it)"
		hint = strings.TrimPrefix(hint, "; ")
	}
	c.noteTemplate(d, u, o)
	d.stops = stageOf(u, o)
	c.report(u, d.hint("%s", hint))
}

func (c *checker) namespace(u *engine.Unit, o *object.Object, uses *[]use) {
	if o.Namespace == "" && c.isBareOverlay() {
		addUse(uses, object.ID{Kind: "Namespace"}, o, engine.Placed{})
		return
	}
	if o.Namespace == "" {
		d := failure(diag.RuleSchema, c.tracer.Field(u, o, trace.At()), "%s has no namespace, and Flux gives it no default", o.ID()).
			hint("set metadata.namespace, namespace in kustomization.yaml, or the Kustomization's targetNamespace")
		d.stops = applied
		c.report(u, d)
		return
	}
	id := object.ID{Kind: "Namespace", Name: o.Namespace}
	if c.isGiven(u, id) || o.Placeholders.In(o.Namespace) {
		return
	}
	placed, _ := c.Get(u.Target, id)
	if u.Object(id) != nil {
		placed.Owner = u
	}
	addUse(uses, id, o, placed)
}

// isGiven reports whether a namespace exists before Flux applies anything.
func (c *checker) isGiven(u *engine.Unit, namespace object.ID) bool {
	isFlux := namespace.Name == c.Units[0].ID.Namespace || namespace.Name == "flux-system"
	return u.Target == "" && (isFlux || c.IsThere(namespace)) ||
		slices.Contains(builtInNamespaces, namespace.Name) || c.IsExternal(namespace)
}

// storageNamespace notes where Helm keeps a release. It writes there before it
// applies any template, so only createNamespace can make it in time.
func (c *checker) storageNamespace(u *engine.Unit, uses *[]use) {
	if u.Chart == nil {
		return
	}
	id := object.ID{Kind: "Namespace", Name: u.Release.GetStorageNamespace()}
	isCreated := slices.ContainsFunc(u.Objects[:u.Untracked], func(o *object.Object) bool { return o.ID() == id })
	isOwn := u.Target == "" && id.Name == u.ID.Namespace
	if isCreated || isOwn || c.isGiven(u, id) || u.Manifest.Placeholders.In(id.Name) {
		return
	}
	var provider engine.Placed
	for _, placed := range c.List(u.Target, "", "Namespace") {
		if placed.Name == id.Name && placed.Owner != u {
			provider = placed
		}
	}
	*uses = slices.DeleteFunc(*uses, func(known use) bool { return known.what == id && known.from == u })
	addUse(uses, id, u.Manifest, provider)
}

// misspeltGroup reports an API group that is a slip away from a built-in one with
// the same kind, or that claims to be Flux's.
func (c *checker) misspeltGroup(u *engine.Unit, o *object.Object) bool {
	var groups []string
	for _, api := range c.Server().APIs() {
		if api.Kind == o.Kind {
			groups = append(groups, object.GroupOf(api.APIVersion))
		}
	}
	meant := near.Typo(o.Group(), groups)
	if meant == "" && len(groups) > 0 && strings.HasSuffix(groups[0], ".fluxcd.io") && strings.HasSuffix(o.Group(), "toolkit.fluxcd.io") {
		meant = groups[0]
	}
	if meant == "" {
		return false
	}
	d := failure(diag.RuleSchema, c.tracer.Field(u, o, trace.At("apiVersion")), "%s: nothing defines the API group %s", o.ID(), o.Group())
	d.stops = stageOf(u, o)
	c.report(u, d.hint("did you mean %s? Otherwise, say that it is served with --api-versions %s", meant, o.APIVersion))
	return true
}

// isBareOverlay reports whether the entry is a kustomize directory with no trace
// of Flux, so that nothing says how it is applied.
func (c *checker) isBareOverlay() bool {
	return c.WithoutFlux && !c.Engine.ClosedWorld && len(c.Units) == 1 && kustomize.FindFile(c.Repository, c.Path()) != ""
}

// surroundings reports the namespaces and API groups that nothing provides: once
// each where they are assumed, and for each unit where they are errors.
func (c *checker) surroundings() {
	type key struct {
		target string
		what   object.ID
	}
	told := map[key]bool{}
	for _, u := range c.Units {
		for _, use := range c.uses[u] {
			switch {
			case use.from != nil:
			case c.Engine.ClosedWorld || c.existed(u.Target, use.what) || !told[key{u.Target, use.what}]:
				told[key{u.Target, use.what}] = true
				c.report(u, c.unprovided(u, use))
			case use.what.Group != "":
				c.assume(u, assumedGroup(use.what.Group))
			default:
				c.assume(u, assumedObject(use.what))
			}
		}
	}
}

func (c *checker) unprovided(u *engine.Unit, use use) (d *draft) {
	o, gone := use.by, c.existed(u.Target, use.what)
	if use.what == (object.ID{Kind: "Namespace"}) {
		return warning(diag.RuleAssumed, c.tracer.Field(u, o, trace.At()), "%s has no namespace; whatever applies this directory is taken to give it one", o.ID()).
			hint("Flux refuses it unless the Kustomization has a targetNamespace: set namespace in kustomization.yaml, or test from the cluster's entry")
	}
	if group := use.what.Group; group != "" {
		d = failure(diag.RuleSchema, c.tracer.Field(u, o, trace.At("apiVersion")), "%s: nothing defines the API group %s", o.ID(), group).
			hint("add its CRDs to the repository or give them with --supply; --api-versions %s takes them on trust", o.APIVersion)
		if !c.Engine.ClosedWorld && !gone {
			d.assumeThat(assumedGroup(group)).Message = "nothing here defines the API group " + group + ", so its objects are not validated"
		}
	} else {
		var spot trace.Spot
		if o == u.Manifest && u.Release != nil {
			spot = c.tracer.Unit(u, trace.At("spec", "storageNamespace"))
		} else {
			spot = c.tracer.Field(u, o, trace.At("metadata", "namespace"))
		}
		d = failure(diag.RuleSchema, spot, "%s: nothing creates the namespace %s", o.ID(), use.what.Name).
			hint("add a Namespace object; %s", declareHint)
		var names []string
		for _, placed := range c.List(u.Target, "", "Namespace") {
			names = append(names, placed.Name)
		}
		if d.Missing = use.what; near.Typo(use.what.Name, names) != "" {
			d.hint("did you mean %s?", near.Typo(use.what.Name, names)).Missing = object.ID{}
		}
		if !c.Engine.ClosedWorld && !gone {
			d.assumeThat(assumedObject(use.what)).Message = "nothing here creates the namespace " + use.what.Name + "; it is taken to exist"
		}
	}
	if d.stops = applied; gone {
		d.hint("keep it, or remove what uses it too").Message += ", since this change removes it"
	}
	return d
}
