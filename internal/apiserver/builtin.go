package apiserver

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/preflux/preflux/object"
)

// A builtin is one of Kubernetes' own kinds, in one version. Its methods need the gates.
type builtin struct {
	kind     schema.GroupVersionKind
	scheme   *runtime.Scheme
	strategy strategy
}

// builtinOf returns nil for a kind that the linked code does not serve.
func builtinOf(kind schema.GroupVersionKind) *builtin {
	found, known := strategies()[kind.GroupKind().String()]
	if !known || !schemeOf(kind.Group).Recognizes(kind) {
		return nil
	}
	return &builtin{kind, schemeOf(kind.Group), found}
}

// decode returns an object in its Go type, with its defaults.
func (b *builtin) decode(fields map[string]any) (runtime.Object, error) {
	typed, err := b.scheme.New(b.kind)
	if err != nil {
		return nil, err
	}
	// Unlike the converter of unstructured objects, JSON refuses a number that overflows.
	data, err := object.EncodeJSON(fields)
	if err != nil {
		return nil, err
	}
	if err := kjson.Unmarshal(data, typed); err != nil {
		return nil, err
	}
	b.scheme.Default(typed)
	return typed, nil
}

// internal returns an object in the form that strategies take.
func (b *builtin) internal(fields map[string]any) (runtime.Object, error) {
	typed, err := b.decode(fields)
	if err != nil {
		return nil, err
	}
	converted, err := b.scheme.UnsafeConvertToVersion(typed, runtime.InternalGroupVersioner)
	if err != nil {
		return nil, err
	}
	metadata, err := meta.Accessor(converted)
	if err != nil {
		return nil, err
	}
	// Flux, or a rule of its own, says what becomes of an object without a namespace.
	switch {
	case !b.strategy.NamespaceScoped():
		metadata.SetNamespace("")
	case metadata.GetNamespace() == "":
		metadata.SetNamespace("default")
	}
	return converted, nil
}

// external reverses [builtin.internal].
func (b *builtin) external(converted runtime.Object) (map[string]any, error) {
	typed, err := b.scheme.ConvertToVersion(converted, b.kind.GroupVersion())
	if err != nil {
		return nil, err
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
}

// storedUID is that of every object, so that the same input gives the same output.
const storedUID = "00000000-0000-4000-8000-000000000000"

// create prepares and validates a new object, and returns it as it would be stored.
func (b *builtin) create(fields map[string]any) (_ runtime.Object, errs field.ErrorList) {
	defer survive(&errs)
	created, err := b.internal(fields)
	if err != nil {
		return nil, field.ErrorList{undecodable(err)}
	}
	metadata, _ := meta.Accessor(created) // internal has had it.
	rest.WipeObjectMetaSystemFields(metadata)
	metadata.SetUID(storedUID)
	if service, isService := created.(*core.Service); isService {
		errs = allocate(service, nil)
	}
	ctx := requestContext(b.kind, metadata.GetNamespace())
	b.strategy.PrepareForCreate(ctx, created)
	return created, append(errs, rest.ValidateCreate(ctx, created, b.strategy)...)
}

// requestContext has what the strategies read of a request.
func requestContext(kind schema.GroupVersionKind, namespace string) context.Context {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return request.WithRequestInfo(request.WithNamespace(context.Background(), namespace), &request.RequestInfo{
		IsResourceRequest: true, APIGroup: kind.Group, APIVersion: kind.Version, Resource: resource.Resource,
		Namespace: namespace,
	})
}

// survive turns a panic into a refusal, as the server does.
func survive(errs *field.ErrorList) {
	if cause := recover(); cause != nil {
		*errs = field.ErrorList{undecodable(fmt.Errorf("the API server fails on it: %v", cause))}
	}
}

func undecodable(err error) *field.Error {
	return field.Invalid(nil, field.OmitValueType{}, err.Error())
}
