// Package resourceset works out what Flux Operator makes: [Render] gives the
// objects of a ResourceSet, and [Sync] what a FluxInstance starts a cluster with.
//
// Where only a cluster knows a value, such as the id of a provider's input, a
// placeholder takes its place.
package resourceset

import (
	"context"
	"errors"
	"fmt"

	ssautil "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/guard"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

const group = "fluxcd.controlplane.io"

// A Result is what a ResourceSet comes to.
type Result struct {
	Objects []*object.Object
	// Origins has, for each object, the field that holds its template.
	Origins []object.Path
	// Assumed names the providers whose inputs only a cluster knows. The objects
	// that would be made from those are not in the result.
	Assumed []string
	// Missing are the providers that do not exist. The operator fails on them; the
	// result has what can be rendered without.
	Missing []Missing
	// ReadsOwn are the set's own objects that it copies from. The operator reads them
	// from the cluster before it applies anything, so it fails unless they are there.
	ReadsOwn []Read
	// SumsSecret says that an object has a checksum of a Secret.
	SumsSecret bool

	// placeholders are those that can have gone into the objects.
	placeholders object.Placeholders
}

// placeholder returns one for a value that only the cluster has, and notes it.
func (r *Result) placeholder(name string) string {
	text := object.Placeholder(name)
	if !r.placeholders.Is(text) {
		r.placeholders = r.placeholders.With(text)
	}
	return text
}

// Missing is a provider that inputsFrom names.
type Missing struct {
	Name  string
	Field object.Path
}

// An Error is a reason for which the operator fails.
type Error struct {
	Field   object.Path
	Line    int // within the field's text, or 0
	Message string
}

func (e *Error) Error() string {
	if e.Line > 0 {
		return fmt.Sprintf("%s, line %d: %s", e.Field, e.Line, e.Message)
	}
	return fmt.Sprintf("%s: %s", e.Field, e.Message)
}

// A made object is one that a template gave.
type made struct {
	*unstructured.Unstructured
	origin object.Path
}

// Render returns the objects of a ResourceSet, given the input providers of its
// namespace.
//
// The error is an [*Error], a [*limit.Error] or the context's.
func Render(
	ctx context.Context, set *object.Object, providers []*object.Object, cluster Cluster, limits limit.Limits,
) (*Result, error) {
	spec, result := object.Map(set.Fields(), "spec"), &Result{placeholders: set.Placeholders}
	limits = limits.OrDefault()
	if err := checkSpec(spec, set.Placeholders); err != nil {
		return nil, err
	}
	inputs, err := gatherInputs(set, spec, providers, result)
	if err != nil {
		return nil, err
	}
	var objects []made
	err = guard.Run(ctx, limits, "the ResourceSet", func(g *guard.Guard) (err error) {
		objects, err = newRenderer(g, limits, inputs).steps(spec)
		// Each object gets a copy of this.
		for i := 0; i < len(objects) && err == nil; i++ {
			err = g.Hold(spec["commonMetadata"])
		}
		return err
	})
	if panicked, ok := errors.AsType[*guard.Panic](err); ok {
		return nil, &Error{Field: object.Path{"spec"}, Message: panicked.Error()}
	} else if err != nil {
		return nil, err
	}

	owner := map[string]string{
		"resourceset." + group + "/name": set.Name, "resourceset." + group + "/namespace": set.Namespace,
	}
	for _, o := range objects {
		only := []*unstructured.Unstructured{o.Unstructured}
		ssautil.SetCommonMetadata(only, owner, nil)
		setCommonMetadata(only, spec)
		if _, copies := o.GetAnnotations()[copyFrom]; copies && holdsData(o.Unstructured) {
			delete(o.Object, "stringData") // The copy takes its place.
		}
		o.Object, _ = apiserver.Normalize(o.Object)
		if apiserver.ClusterScoped(object.GroupOf(o.GetAPIVersion()), o.GetKind()) {
			o.SetNamespace("")
		}
	}
	if err := fillAll(objects, cluster, result, limits); err != nil {
		return nil, err
	}
	for _, o := range objects {
		final, err := object.New(o.Object)
		if err != nil {
			return nil, &Error{Field: o.origin, Message: err.Error()}
		}
		result.Objects = append(result.Objects, final.Holding(result.placeholders))
		result.Origins = append(result.Origins, o.origin)
	}
	return result, nil
}

func setCommonMetadata(objects []*unstructured.Unstructured, spec map[string]any) {
	labels, _, _ := unstructured.NestedStringMap(spec, "commonMetadata", "labels")
	annotations, _, _ := unstructured.NestedStringMap(spec, "commonMetadata", "annotations")
	ssautil.SetCommonMetadata(objects, labels, annotations)
}
