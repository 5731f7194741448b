package engine

import (
	"errors"
	"maps"
	"slices"

	swapi "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/resourceset"
)

const inputProvider = "ResourceSetInputProvider"

func (v *view) renderResourceSet() (err error) {
	var providers []*object.Object
	for _, placed := range watchList(v, func(s *state) []Placed { return s.list("", OperatorGroup, inputProvider) }) {
		if placed.Namespace == v.id.Namespace && !slices.ContainsFunc(providers, func(o *object.Object) bool { return o.Name == placed.Name }) {
			v.inherit(placed.Owner)
			providers = append(providers, placed.Object)
		}
	}
	lookup := func(kind, namespace, name string) (map[string][]byte, bool) {
		id := object.ID{Kind: kind, Namespace: namespace, Name: name}
		data := v.data(id)
		v.use(data)
		v.outcome.sought = append(v.outcome.sought, id)
		if data.Open || data.By == (object.ID{}) && kind == "Secret" && !v.ClosedWorld {
			return map[string][]byte{"key": []byte(object.StandIn(name))}, true
		}
		return data.Values, data.By != object.ID{}
	}
	var result *resourceset.Result
	providers, err = resourceset.Discover(v.definition.Manifest, providers, v.findArtifacts)
	if err == nil {
		v.Busy(func() { result, err = resourceset.Render(v.ctx, v.definition.Manifest, providers, lookup, v.Limits) })
	}
	if failure, ok := errors.AsType[*resourceset.Error](err); ok {
		return &Obstacle{Kind: BadRender, Of: v.id, Field: failure.Field, Line: failure.Line, Message: failure.Message}
	} else if err != nil {
		return err
	}
	for _, missing := range result.Missing {
		id := object.ID{Group: OperatorGroup, Kind: inputProvider, Namespace: v.id.Namespace, Name: missing.Name}
		v.outcome.Needs = append(v.outcome.Needs, Need{ID: id, Of: v.id, Field: missing.Field})
	}
	// Equal objects keep their identity, so that what reads them settles.
	for i, o := range result.Objects {
		result.Objects[i] = v.interned.Get(o.Digest(), func() *object.Object { return o })
	}
	v.outcome.Rendering = &Rendering{Objects: result.Objects, Origins: result.Origins, AssumedInputs: result.Assumed}
	return nil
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
	for _, manifest := range watchList(v, func(s *state) []Placed { return s.list("", GeneratorGroup, "ArtifactGenerator") }) {
		// The set reads the artifacts' names alone, so it does not wait for their sources.
		needs := len(v.outcome.Needs)
		ref := reference{to: manifest.ID(), of: v.id, field: object.Path{"spec", "inputsFrom"}}
		made, _, err := v.generate(ref, manifest.Object, decode[swapi.ArtifactGenerator](manifest.Object))
		v.outcome.Needs = v.outcome.Needs[:needs]
		if err != nil {
			return nil, false
		}
		for _, one := range made {
			labels := maps.Clone(one.Labels)
			labels["app.kubernetes.io/managed-by"] = "source-watcher"
			add(manifest.Owner, resourceset.Artifact{Namespace: one.Namespace, Name: one.Name, Labels: labels})
		}
	}
	for _, manifest := range watchList(v, func(s *state) []Placed { return s.list("", SourceGroup, "ExternalArtifact") }) {
		labels := decode[metav1.PartialObjectMetadata](manifest.Object).Labels
		add(manifest.Owner, resourceset.Artifact{Namespace: manifest.Namespace, Name: manifest.Name, Labels: labels})
	}
	return found, len(found) > 0 || v.ClosedWorld
}
