package apiserver

import (
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/merge"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/preflux/preflux/object"
)

// A Method is a way of sending an update.
type Method uint8

// The methods.
const (
	// Apply is a server-side apply by the field manager that sent the old object.
	Apply Method = iota
	// Adopt is one by another manager, which removes nothing of the first one's.
	Adopt
	// Patch is Helm's client-side apply.
	Patch
	// Replace is a PUT, as with Helm's upgrade.force.
	Replace
)

// merged returns the object that the server validates, given the one that it has stored
// and the two that were sent.
func (u Update) merged(stored, old, updated map[string]any) (map[string]any, error) {
	switch u.Method {
	case Patch:
		return u.patched(stored, old, updated)
	case Replace:
		return updated, nil
	default:
		return u.applied(stored, old, updated)
	}
}

func (u Update) applied(stored, old, updated map[string]any) (map[string]any, error) {
	converter := TypeConverter(u.New, u.CRD)
	var values [3]*typed.TypedValue
	for i, fields := range []map[string]any{stored, old, updated} {
		var err error
		values[i], err = converter.ObjectToTyped(&unstructured.Unstructured{Object: fields}, typed.AllowDuplicates)
		if err != nil {
			return nil, err
		}
	}
	// A manager owns what it has sent, and nobody owns the defaults.
	owned, err := values[1].ToFieldSet()
	if err != nil {
		return nil, err
	}
	const version, first = "only", "first"
	manager := first
	if u.Method == Adopt {
		manager = "second"
	}
	updater := (&merge.UpdaterBuilder{Converter: oneVersion{}, ReturnInputOnNoop: true}).BuildUpdater()
	managers := fieldpath.ManagedFields{first: fieldpath.NewVersionedSet(owned, version, true)}
	result, _, err := updater.Apply(values[0], values[2], version, managers, manager, true)
	if err != nil {
		return nil, err
	}
	return object.Map(result.AsValue().Unstructured()), nil
}

// oneVersion converts nothing, since all three objects are in the version of the new one.
type oneVersion struct{}

func (oneVersion) Convert(value *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return value, nil
}

func (oneVersion) IsMissingVersionError(error) bool { return false }

// patched follows createPatch in Helm's pkg/kube.
func (u Update) patched(stored, old, updated map[string]any) (map[string]any, error) {
	var texts [3][]byte
	for i, fields := range []map[string]any{stored, old, updated} {
		texts[i], _ = object.EncodeJSON(fields) // They were decoded from JSON.
	}
	text, err := u.patchedJSON(texts[0], texts[1], texts[2])
	if err != nil {
		return nil, err
	}
	var fields map[string]any
	err = kjson.Unmarshal(text, &fields)
	return fields, err
}

func (u Update) patchedJSON(stored, old, updated []byte) ([]byte, error) {
	goType, err := scheme.Scheme.New(kindOf(u.New))
	if err != nil { // It is a custom resource.
		patch, err := jsonpatch.CreateMergePatch(old, updated)
		if err != nil {
			return nil, err
		}
		return jsonpatch.MergePatch(stored, patch)
	}
	lists, err := strategicpatch.NewPatchMetaFromStruct(goType)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(old, updated, stored, lists, true)
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatch(stored, patch, goType)
}
