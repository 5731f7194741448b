package helm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"sort"
	"strconv"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/chartutil"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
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
func Values(limits limit.Limits, release *helmv2.HelmRelease,
	get func(kind, name string) (data map[string][]byte, found bool),
) (values map[string]any, shadowed []int, err error) {
	refs := release.Spec.ValuesFrom
	reader := &valuesReader{get: get, refs: refs, limits: limits.OrDefault(), checked: map[int]bool{}}
	// The library writes into the inline values, so each merge has its own.
	merge := func(inline map[string]any, refs []helmv2.ValuesReference) (map[string]any, error) {
		return chartutil.ChartValuesFromReferences(context.Background(), logr.Discard(), reader, release.Namespace,
			inline, refs...)
	}
	values, err = merge(inlineValues(release), refs)
	if tooMuch, ok := errors.AsType[*ValuesError](err); ok {
		return nil, nil, tooMuch
	}
	if err != nil {
		// The shortest list that fails ends with the entry at fault.
		first := sort.Search(len(refs)-1, func(i int) bool {
			_, failure := merge(inlineValues(release), refs[:i+1])
			if failure != nil {
				err = failure
			}
			return failure != nil
		})
		return nil, nil, valuesError(first, refs[first], err)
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

func subjectOf(ref helmv2.ValuesReference) string {
	return fmt.Sprintf("key %q of %s %s", ref.GetValuesKey(), ref.Kind, ref.Name)
}

func valuesError(index int, ref helmv2.ValuesReference, err error) error {
	subject := subjectOf(ref)
	failure := &ValuesError{Index: index}
	switch {
	case errors.Is(err, chartutil.ErrResourceNotFound):
		failure.Message = fmt.Sprintf("%s %s does not exist", ref.Kind, ref.Name)
		failure.Missing = true
	case errors.Is(err, chartutil.ErrKeyNotFound):
		failure.Message = fmt.Sprintf("%s %s has no key %q", ref.Kind, ref.Name, ref.GetValuesKey())
		failure.Missing = true
	case errors.Is(err, chartutil.ErrValuesDataRead):
		failure.Message = subject + " is not a YAML map of values"
	case errors.Is(err, chartutil.ErrValueMerge):
		failure.Message = fmt.Sprintf("%s cannot be set at %s, because Flux reads it like helm --set (literal: true "+
			"takes it as it is)", subject, ref.TargetPath)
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

	refs    []helmv2.ValuesReference
	limits  limit.Limits
	checked map[int]bool // by index in refs
	total   limit.Size
}

// read returns an object's data, unless what valuesFrom takes from it is past a limit.
func (r *valuesReader) read(kind, name string) (map[string][]byte, error) {
	data, found := r.get(kind, name)
	if !found {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
	}
	for i, ref := range r.refs {
		if ref.Kind != kind || ref.Name != name || r.checked[i] {
			continue
		}
		r.checked[i] = true
		if err := r.check(ref, data[ref.GetValuesKey()]); err != nil {
			return nil, &ValuesError{Index: i, Message: err.Error()}
		}
	}
	return data, nil
}

func (r *valuesReader) check(ref helmv2.ValuesReference, text []byte) (err error) {
	subject := subjectOf(ref)
	size := limit.Size{Bytes: int64(len(text))}
	if ref.TargetPath != "" {
		size.Nodes = listItemsIn([]byte(ref.TargetPath)) + listItemsIn(text)
	} else if size, err = r.limits.EstimateYAML(subject, text); err != nil {
		return err
	}
	// An estimate is too high to refuse the values by.
	if ref.TargetPath == "" && r.total.Nodes+size.Nodes > int64(r.limits.Nodes)/2 {
		if size, err = r.limits.MeasureYAML(subject, text); err != nil {
			return err
		}
	}
	r.total = r.total.Plus(size)
	return r.limits.CheckSize("spec.valuesFrom, with "+subject+",", r.total)
}

var listIndex = regexp.MustCompile(`\[\+?0*(\d{1,5})\]`)

// listItemsIn counts the items that helm --set would make: a[9]=x makes ten. Flux
// gives it the value too, which can hold more assignments.
func listItemsIn(text []byte) (items int64) {
	for _, match := range listIndex.FindAllSubmatch(text, -1) {
		index, _ := strconv.ParseInt(string(match[1]), 10, 64)
		items += index + 1
	}
	return items
}

func (r *valuesReader) Get(
	_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption,
) (err error) {
	switch into := into.(type) {
	case *corev1.Secret:
		into.Data, err = r.read("Secret", key.Name)
	case *corev1.ConfigMap:
		var data map[string][]byte
		data, err = r.read("ConfigMap", key.Name)
		into.Data = make(map[string]string, len(data))
		for name, value := range data {
			into.Data[name] = string(value)
		}
	}
	return err
}
