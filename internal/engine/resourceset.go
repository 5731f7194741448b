package engine

import (
	"errors"
	"maps"

	swapi "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/resourceset"
	"github.com/preflux/preflux/object"
)

const inputProvider = "ResourceSetInputProvider"

// A resourceSetRun is one evaluation of a ResourceSet.
type resourceSetRun struct {
	*view
	// read are the providers, ConfigMaps and Secrets that it has read.
	read []Placed
	// see returns what the set gets of a provider, or nil, and valuesOf what it gets
	// of a ConfigMap or Secret, or nil for a placeholder.
	see      func(Placed) *object.Object
	valuesOf func(Data) map[string][]byte
	isShadow bool
}

func (v *view) renderResourceSet() error {
	run := &resourceSetRun{
		view:     v,
		see:      func(placed Placed) *object.Object { return placed.Object },
		valuesOf: func(data Data) map[string][]byte { return data.Values },
	}
	v.result.resourceSet = run
	rendering, err := run.render()
	if err == nil {
		v.result.Rendering = rendering
	}
	return err
}

func (r *resourceSetRun) render() (*Rendering, error) {
	var result *resourceset.Result
	providers, err := resourceset.Discover(r.definition.Manifest, r.providers(), r.findArtifacts)
	if err == nil {
		cluster := resourceset.Cluster{Lookup: r.lookup, HideSecrets: r.isShadow}
		r.Busy(func() { result, err = resourceset.Render(r.ctx, r.definition.Manifest, providers, cluster, r.Limits) })
	}
	if failure, ok := errors.AsType[*resourceset.Error](err); ok {
		return nil, &Obstacle{
			Kind: BadRender, Of: r.id, Field: failure.Field, Line: failure.Line, Message: failure.Message,
		}
	} else if err != nil {
		return nil, err
	}
	for _, missing := range result.Missing {
		id := object.ID{Group: flux.OperatorGroup, Kind: inputProvider, Namespace: r.id.Namespace, Name: missing.Name}
		r.result.Needs = append(r.result.Needs, Need{ID: id, Of: r.id, Field: missing.Field})
	}
	for i, o := range result.Objects {
		result.Objects[i] = r.intern(o)
	}
	return &Rendering{Objects: result.Objects, Set: Set{
		Origins: result.Origins, AssumedInputs: result.Assumed, ReadsOwn: result.ReadsOwn,
		sumsSecret: result.SumsSecret,
	}}, nil
}

// providers returns the input providers of the set's namespace.
func (r *resourceSetRun) providers() []*object.Object {
	var providers []*object.Object
	seen := map[string]bool{}
	for _, placed := range watchList(r.view, func(s *state) []Placed {
		return s.list("", flux.OperatorGroup, inputProvider)
	}) {
		if placed.Namespace != r.id.Namespace || seen[placed.Name] {
			continue
		}
		seen[placed.Name] = true
		r.inherit(placed.Owner)
		r.read = append(r.read, placed)
		if provider := r.see(placed); provider != nil {
			providers = append(providers, provider)
		}
	}
	return providers
}

func (r *resourceSetRun) lookup(id object.ID) (_ resourceset.Data, found bool) {
	data := r.data(id)
	r.use(data)
	if data.from.Object != nil {
		r.read = append(r.read, data.from)
	}
	if data.By == (object.ID{}) {
		isAssumed := id.Kind == "Secret" && !r.cluster.ClosedWorld
		if isAssumed && !r.placeholders.In(id.String()) {
			r.result.Needs = append(r.result.Needs, Need{ID: id, Of: r.id, Field: object.Path{"spec"}, Usual: true})
		}
		return resourceset.Data{Open: true}, isAssumed
	}
	read := resourceset.Data{Values: r.valuesOf(data), Placeholders: data.Placeholders, Open: data.Open}
	read.Open = read.Open || read.Values == nil
	switch {
	case data.isSecret:
		read.Type = data.secretType()
	case data.from.Object != nil && data.from.Contains(`"binaryData"`):
		if seen := r.see(data.from); seen != nil {
			read.Binary = object.Map(seen.Fields(), "binaryData")
		}
	}
	return read, true
}

// findArtifacts lists the ExternalArtifacts that the repository declares or generates.
// If a generator cannot be run, or nothing matches and another controller may be
// meant, the list is not known.
func (v *view) findArtifacts(accepts func(resourceset.Artifact) bool) (found []resourceset.Artifact, known bool) {
	add := func(owner *Unit, artifact resourceset.Artifact) {
		if accepts(artifact) {
			v.inherit(owner)
			found = append(found, artifact)
		}
	}
	for _, manifest := range watchList(v, func(s *state) []Placed {
		return s.list("", flux.GeneratorGroup, "ArtifactGenerator")
	}) {
		// The set reads the artifacts' names alone, so it does not wait for their sources.
		needs := len(v.result.Needs)
		ref := reference{to: manifest.ID(), of: v.id, field: object.Path{"spec", "inputsFrom"}}
		made, err := v.generate(ref, manifest.Object, flux.Decode[swapi.ArtifactGenerator](manifest.Object))
		v.result.Needs = v.result.Needs[:needs]
		if err != nil {
			return nil, false
		}
		for _, one := range made.artifacts {
			labels := maps.Clone(one.Labels)
			labels["app.kubernetes.io/managed-by"] = "source-watcher"
			add(manifest.Owner, resourceset.Artifact{Namespace: one.Namespace, Name: one.Name, Labels: labels})
		}
	}
	for _, manifest := range watchList(v, func(s *state) []Placed {
		return s.list("", flux.SourceGroup, "ExternalArtifact")
	}) {
		labels := flux.Decode[metav1.PartialObjectMetadata](manifest.Object).Labels
		add(manifest.Owner, resourceset.Artifact{Namespace: manifest.Namespace, Name: manifest.Name, Labels: labels})
	}
	return found, len(found) > 0 || v.cluster.ClosedWorld
}
