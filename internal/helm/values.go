package helm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"strconv"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/chartutil"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/preflux/preflux/internal/object"
)

// ReleaseName returns the name of the Helm release, which Flux shortens to fit
// Helm's 53 characters.
func ReleaseName(release *helmv2.HelmRelease) string {
	name := release.GetReleaseName()
	if len(name) <= 53 {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:40], sum[:6])
}

// A ValuesError says which entry of spec.valuesFrom cannot be used. It quotes
// nothing from a Secret's value.
type ValuesError struct {
	Index   int
	Message string
	Missing bool // the object or its key does not exist
}

func (e *ValuesError) Error() string { return e.Message }

// Values merges spec.valuesFrom and spec.values as Flux does. get returns the
// data of a ConfigMap or Secret in the release's namespace. shadowed lists the
// entries of valuesFrom whose targetPath loses to an inline value. An error is
// a [*ValuesError].
func Values(release *helmv2.HelmRelease, get func(kind, name string) (data map[string][]byte, found bool)) (values map[string]any, shadowed []int, err error) {
	refs := release.Spec.ValuesFrom
	reader := &valuesReader{get: get}
	// The library writes into the inline values, so each merge has its own.
	merge := func(inline map[string]any, refs []helmv2.ValuesReference) (map[string]any, error) {
		return chartutil.ChartValuesFromReferences(context.Background(), logr.Discard(), reader, release.Namespace, inline, refs...)
	}
	if values, err = merge(inlineValues(release), refs); err != nil {
		for i := range refs {
			if _, err := merge(inlineValues(release), refs[:i+1]); err != nil {
				return nil, nil, valuesError(i, refs[i], err)
			}
		}
		return nil, nil, valuesError(0, refs[0], err)
	}
	var inline map[string]any
	for i, ref := range refs {
		if ref.TargetPath == "" {
			continue
		}
		path := targetOf(ref.TargetPath)
		alone, _ := merge(nil, refs[i:i+1])
		wanted, isSet := object.Get(alone, path...)
		if !isSet || len(path) == 0 {
			continue
		}
		if inline == nil {
			inline = inlineValues(release)
		}
		got, _ := object.Get(values, path...)
		own, isInline := object.Get(inline, path...)
		if isInline && reflect.DeepEqual(got, own) && fmt.Sprint(got) != fmt.Sprint(wanted) {
			shadowed = append(shadowed, i)
		}
	}
	return values, shadowed, nil
}

// inlineValues is release.GetValues, which reads the JSON as YAML, but faster.
func inlineValues(release *helmv2.HelmRelease) map[string]any {
	if release.Spec.Values == nil {
		return nil
	}
	if values, ok := decodeJSONMap(release.Spec.Values.Raw); ok {
		return values
	}
	return release.GetValues()
}

// targetOf returns the path that a targetPath names.
func targetOf(targetPath string) (path object.Path) {
	const mark = "here"
	values := map[string]any{}
	if chartutil.ReplacePathValue(values, targetPath, mark) != nil {
		return nil
	}
	object.Leaves(values, func(at object.Path, leaf any) {
		if leaf == mark {
			path = at.Child()
		}
	})
	return path
}

func valuesError(index int, ref helmv2.ValuesReference, err error) error {
	subject := fmt.Sprintf("key %s of %s %s", strconv.Quote(ref.GetValuesKey()), ref.Kind, ref.Name)
	failure := &ValuesError{Index: index}
	switch {
	case errors.Is(err, chartutil.ErrResourceNotFound):
		failure.Message, failure.Missing = fmt.Sprintf("%s %s does not exist", ref.Kind, ref.Name), true
	case errors.Is(err, chartutil.ErrKeyNotFound):
		failure.Message, failure.Missing = fmt.Sprintf("%s %s has no key %q", ref.Kind, ref.Name, ref.GetValuesKey()), true
	case errors.Is(err, chartutil.ErrValuesDataRead):
		failure.Message = subject + " is not a YAML map of values"
	case errors.Is(err, chartutil.ErrValueMerge):
		failure.Message = fmt.Sprintf("%s cannot be set at %s, because Flux reads it like helm --set (literal: true takes it as it is)", subject, ref.TargetPath)
	default:
		failure.Message = fmt.Sprintf("values cannot come from a %s, only from a ConfigMap or Secret", ref.Kind)
	}
	// The parsers' messages quote what they were given.
	if cause := errors.Unwrap(err); cause != nil && ref.Kind == "ConfigMap" && !failure.Missing {
		failure.Message += ": " + oneLine(cause.Error())
	}
	return failure
}

// A valuesReader is as much of a Kubernetes client as chartutil uses.
type valuesReader struct {
	client.Client
	get func(kind, name string) (map[string][]byte, bool)
}

func (r *valuesReader) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	found := false
	switch into := into.(type) {
	case *corev1.Secret:
		into.Data, found = r.get("Secret", key.Name)
	case *corev1.ConfigMap:
		var data map[string][]byte
		data, found = r.get("ConfigMap", key.Name)
		into.Data = make(map[string]string, len(data))
		for name, value := range data {
			into.Data[name] = string(value)
		}
	}
	if !found {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	return nil
}
