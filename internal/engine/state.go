package engine

import (
	"slices"
	"sync"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/object"
)

// A Placed object is one that is in a cluster, with the unit that put it there.
type Placed struct {
	*object.Object
	Owner *Unit // nil if it was supplied
}

// A state is all that the units have rendered by the end of a round. It does
// not change once made.
type state struct {
	settings  flux.Settings
	ownSource object.ID
	// ownAddress is where the own source's manifest says it is, and ownRules that
	// manifest if it says which files the artifact has.
	ownAddress string
	ownRules   *object.Object
	ownSecret  object.ID // holds the own source's credentials
	supplied   map[object.ID]*object.Object
	// places has the cluster that Flux runs in under "", and those that it
	// reaches through kubeConfig under their targets.
	places map[string]*place

	units      map[object.ID]*Unit
	precedents memo.Map[object.ID, map[object.ID]bool]

	declared func() map[object.ID]declaration
}

// A place holds the objects of one cluster.
type place struct {
	objects map[object.ID]Placed
	byKind  map[string][]Placed
	defined [][]apiserver.API // by each CRD in byKind
	// apis has the definitions of each GROUP/VERSION and GROUP/VERSION/KIND, and
	// under its [groupKey] those of each group.
	apis func() map[string][]Served
}

// A Served API is a kind in a version, and what defines it.
type Served struct {
	apiserver.API
	CRD Placed // zero for what is built in or declared
}

// newPlace makes room for about so many objects.
func newPlace(size int) *place {
	p := &place{objects: make(map[object.ID]Placed, size), byKind: map[string][]Placed{}}
	p.apis = sync.OnceValue(func() map[string][]Served {
		apis := map[string][]Served{}
		for i, crd := range p.byKind[crdKind] {
			for _, api := range p.defined[i] {
				addAPI(apis, Served{api, crd})
			}
		}
		return apis
	})
	return p
}

func (r *Run) defined(crd Placed) []apiserver.API {
	if crd.Owner != nil && crd.Owner.Result.APIs[crd.Name] != nil {
		return crd.Owner.Result.APIs[crd.Name]
	}
	return r.store.defines.Get(crd.Digest(), func() []apiserver.API { return apiserver.Defines(crd.Object) })
}

func groupKey(group string) string { return group + "/*" }

func addAPI(apis map[string][]Served, api Served) {
	for _, name := range []string{
		api.APIVersion, api.APIVersion + "/" + api.Kind, groupKey(object.GroupOf(api.APIVersion)),
	} {
		apis[name] = append(apis[name], api)
	}
}

// Address returns the identity under which the API server keeps an object: it
// ignores the namespace of a cluster-scoped one.
func Address(o *object.Object) object.ID {
	id := o.ID()
	if id.Namespace != "" && apiserver.ClusterScoped(id.Group, id.Kind) {
		id.Namespace = ""
	}
	return id
}

// put keeps the first object of an identity, but for a supplied one, which
// Flux would apply over.
func (r *Run) put(p *place, placed Placed) {
	if placed.Kind == crdKind {
		p.defined = append(p.defined, r.defined(placed))
	}
	id := Address(placed.Object)
	p.byKind[id.Kind] = append(p.byKind[id.Kind], placed)
	if first, found := p.objects[id]; !found || first.Owner == nil {
		p.objects[id] = placed
	}
}

var nowhere = &place{apis: func() map[string][]Served { return nil }}

func (s *state) place(target string) *place {
	if p := s.places[target]; p != nil {
		return p
	}
	return nowhere
}

func (s *state) list(target, group, kind string) []Placed {
	return slices.DeleteFunc(slices.Clone(s.place(target).byKind[kind]), func(p Placed) bool {
		return p.Group() != group
	})
}

// A server is a version of Kubernetes, with its APIs indexed.
type server struct {
	*apiserver.Server
	apis   map[string][]Served
	groups map[string]bool
}

func (s *Store) server(kubeVersion string) (*server, error) {
	return s.servers.Try(kubeVersion, func() (*server, int, error) {
		api, err := apiserver.New(kubeVersion)
		if err != nil {
			return nil, 0, err
		}
		indexed := &server{Server: api, apis: map[string][]Served{}, groups: map[string]bool{}}
		for _, served := range api.APIs() {
			addAPI(indexed.apis, Served{API: served})
			indexed.groups[object.GroupOf(served.APIVersion)] = true
		}
		return indexed, 0, nil
	})
}

// Get returns an object of the cluster that a target names, or of Flux's own.
func (c *Cluster) Get(target string, id object.ID) (Placed, bool) {
	placed, found := c.state.place(target).objects[id]
	return placed, found
}

// List returns the objects of one kind, once for each unit that applies them.
func (c *Cluster) List(target, group, kind string) []Placed { return c.state.list(target, group, kind) }

// API returns the definitions of a kind in a version, the repository's first.
func (c *Cluster) API(target, apiVersion, kind string) []Served {
	name := apiVersion + "/" + kind
	return slices.Concat(c.state.place(target).apis()[name], c.server.apis[name])
}

// GroupAPIs returns all that is served in an API group. It must not be modified.
func (c *Cluster) GroupAPIs(target, group string) []Served {
	if defined := c.state.place(target).apis()[groupKey(group)]; len(defined) > 0 {
		return slices.Concat(defined, c.server.apis[groupKey(group)])
	}
	return c.server.apis[groupKey(group)]
}

// DeclaresAPI reports whether the user said that a kind is served, by naming it
// or its version alone.
func (c *Cluster) DeclaresAPI(apiVersion, kind string) bool {
	return slices.Contains(c.APIVersions, apiVersion) || slices.Contains(c.APIVersions, apiVersion+"/"+kind)
}

// Server returns the API server that the cluster is taken to have.
func (c *Cluster) Server() *apiserver.Server { return c.server.Server }

// Settings returns how the cluster's Flux is set up.
func (c *Cluster) Settings() flux.Settings { return c.state.settings }

// OwnSource returns the source that stands for the working tree.
func (c *Cluster) OwnSource() object.ID { return c.state.ownSource }

// IsBuiltIn reports whether an API group is Kubernetes' or Flux's.
func (c *Cluster) IsBuiltIn(group string) bool { return c.server.groups[group] }

// InstallsClientSide reports whether a unit is a release that is installed as Helm 3 did it.
func (c *Cluster) InstallsClientSide(u *Unit) bool {
	if u.Release == nil {
		return false
	}
	if serverSide := u.Release.GetInstall().ServerSideApply; serverSide != nil {
		return !*serverSide
	}
	controller, _ := c.Settings().ControllerOf(u.Manifest)
	return controller.Helm3Defaults
}

// DefaultStorageClass returns the name of the one that the repository marks as the default, or "".
func (c *Cluster) DefaultStorageClass(target string) string {
	for _, class := range c.List(target, "storage.k8s.io", "StorageClass") {
		annotations := object.Map(class.Outline(), "metadata", "annotations")
		if annotations["storageclass.kubernetes.io/is-default-class"] == "true" {
			return class.Name
		}
	}
	return ""
}
