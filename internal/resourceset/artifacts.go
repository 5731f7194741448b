package resourceset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/preflux/preflux/object"
)

// An Artifact is an ExternalArtifact, as an input provider sees it.
type Artifact struct {
	Namespace, Name string
	Labels          map[string]string
}

// A Finder returns the ExternalArtifacts of the cluster that a selector accepts.
// known is false if there may be others.
type Finder func(accepts func(Artifact) bool) (found []Artifact, known bool)

// Discover returns the providers, where those of type ExternalArtifact that the set
// takes inputs from have the status that the operator would give them. One whose
// artifacts are not known is left as it is. The error is an [*Error].
func Discover(set *object.Object, providers []*object.Object, find Finder) ([]*object.Object, error) {
	chosen, err := choose(object.List(set.Fields(), "spec", "inputsFrom"), providers, &Result{})
	if err != nil {
		return nil, err
	}
	providers = slices.Clone(providers)
	for _, provider := range chosen {
		fields := provider.Fields()
		_, supplied := object.Get(fields, "status", "exportedInputs")
		if supplied || object.String(fields, "spec", "type") != "ExternalArtifact" {
			continue
		}
		accepts, err := artifactSelector(provider.Namespace, object.List(fields, "spec", "selectors"))
		if err != nil {
			return nil, &Error{
				Field: object.Path{"spec", "inputsFrom"}, Message: fmt.Sprintf("provider %s: %v", provider.Name, err),
			}
		}
		found, known := find(accepts)
		if !known {
			continue
		}
		most, _ := object.Get(fields, "spec", "filter", "limit")
		fields = maps.Clone(fields)
		fields["status"] = map[string]any{"exportedInputs": artifactInputs(found, most)}
		discovered, err := object.New(fields)
		if err != nil {
			return nil, &Error{Field: object.Path{"spec", "inputsFrom"}, Message: err.Error()}
		}
		providers[slices.Index(providers, provider)] = discovered.Holding(provider.Placeholders.With(revision))
	}
	return providers, nil
}

// artifactSelector returns a test for the artifacts that any of the selectors accepts.
func artifactSelector(ownNamespace string, selectors []any) (func(Artifact) bool, error) {
	if len(selectors) == 0 {
		return nil, errors.New("the type ExternalArtifact needs spec.selectors")
	}
	var tests []func(Artifact) bool
	for _, fields := range selectors {
		namespace := cmp.Or(object.String(fields, "namespace"), ownNamespace)
		name := object.String(fields, "name")
		selector, err := parseSelector(object.Map(fields))
		if err != nil {
			return nil, err
		}
		tests = append(tests, func(a Artifact) bool {
			if namespace != "*" && namespace != a.Namespace {
				return false
			}
			return name == a.Name || name == "" && selector.Matches(labels.Set(a.Labels))
		})
	}
	return func(a Artifact) bool {
		return slices.ContainsFunc(tests, func(accepts func(Artifact) bool) bool { return accepts(a) })
	}, nil
}

// revision is a digest of an archive that only Flux makes.
var revision = object.Placeholder("revision")

// artifactInputs returns an input for each artifact, up to spec.filter.limit.
func artifactInputs(artifacts []Artifact, filterLimit any) []any {
	most := 100
	if given, _ := filterLimit.(int64); given > 0 {
		most = int(given)
	}
	order := func(a, b Artifact) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}
	slices.SortStableFunc(artifacts, order)
	artifacts = slices.CompactFunc(artifacts, func(a, b Artifact) bool { return order(a, b) == 0 })
	inputs := []any{}
	for _, artifact := range artifacts[:min(len(artifacts), most)] {
		in := input{}
		for key, value := range artifact.Labels {
			in[key] = value
		}
		in["id"] = checksum(artifact.Namespace + "/" + artifact.Name)
		in["name"], in["namespace"] = artifact.Name, artifact.Namespace
		in["revision"] = revision
		inputs = append(inputs, in)
	}
	return inputs
}
