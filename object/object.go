// Package object holds Kubernetes objects in the one form that every other
// package shares: an identity and canonical JSON.
//
// An [Object] is immutable, so units, clusters and both sides of a diff can
// share it without copying.
package object

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	jsonv2 "encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"sync"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/preflux/preflux/internal/plainyaml"
)

// An ID names an object in a cluster, whatever its API version.
type ID struct {
	Group, Kind, Namespace, Name string
}

// String returns KIND/NAMESPACE/NAME, or KIND/NAME without a namespace.
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + "/" + id.Name
	}
	return id.Kind + "/" + id.Namespace + "/" + id.Name
}

// Ungrouped returns the ID as users write it in flags and configuration.
func (id ID) Ungrouped() ID {
	id.Group = ""
	return id
}

// Compare orders IDs by group, kind, namespace and name.
func (id ID) Compare(other ID) int {
	return cmp.Or(strings.Compare(id.Group, other.Group), strings.Compare(id.Kind, other.Kind),
		strings.Compare(id.Namespace, other.Namespace), strings.Compare(id.Name, other.Name))
}

// An Object is one Kubernetes object. None of its fields may be modified.
type Object struct {
	APIVersion, Kind, Namespace, Name string
	// Placeholders are those that stand in the object for unknown values.
	Placeholders Placeholders
	Role         Role

	json    []byte           // without the deferred schemas
	schemas []deferredSchema // see deferred.go

	expandOnce sync.Once
	expanded   []byte // the JSON with the deferred schemas
	err        error

	digestOnce sync.Once
	digest     [sha256.Size]byte
}

// A Role says how Flux applies an object.
type Role uint8

// The roles. Only a HelmRelease has objects that are not Managed.
const (
	// Managed objects are in their unit's inventory or release, and are updated and
	// pruned with it.
	Managed Role = iota
	// CreatedNamespace is the Namespace that install.createNamespace makes.
	CreatedNamespace
	// ChartCRD is a CustomResourceDefinition from a chart's crds/ directory.
	ChartCRD
	// Hook is a Helm hook.
	Hook
)

// As returns the object in a role.
func (o *Object) As(role Role) *Object {
	other := o.clone()
	other.Role = role
	return other
}

func (o *Object) clone() *Object {
	return &Object{
		APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name,
		Placeholders: o.Placeholders, Role: o.Role,
		json: o.json, schemas: o.schemas,
	}
}

// New returns the object that has the given JSON-shaped fields.
func New(fields map[string]any) (*Object, error) {
	data, err := EncodeJSON(fields)
	if err != nil {
		return nil, err
	}
	return &Object{
		APIVersion: String(fields, "apiVersion"),
		Kind:       String(fields, "kind"),
		Namespace:  String(fields, "metadata", "namespace"),
		Name:       String(fields, "metadata", "name"),
		json:       data,
	}, nil
}

// ID returns the object's identity.
func (o *Object) ID() ID {
	return ID{Group: o.Group(), Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

// Group returns the API group, which is empty for the core group.
func (o *Object) Group() string { return GroupOf(o.APIVersion) }

// GroupOf returns the group of an apiVersion.
func GroupOf(apiVersion string) string {
	group, _, found := strings.Cut(apiVersion, "/")
	if !found {
		return ""
	}
	return group
}

// Is reports whether the object has the given group and kind.
func (o *Object) Is(group, kind string) bool { return o.Kind == kind && o.Group() == group }

// IsCRD reports whether the object is a CustomResourceDefinition.
func (o *Object) IsCRD() bool { return o.Is("apiextensions.k8s.io", "CustomResourceDefinition") }

// JSON returns the object as compact JSON with sorted keys. The caller must
// not modify it.
func (o *Object) JSON() []byte {
	if len(o.schemas) == 0 {
		return o.json
	}
	o.expandOnce.Do(func() { o.expanded, o.err = o.expand() })
	return o.expanded
}

// Err parses the deferred schemas of a CustomResourceDefinition, if it has any,
// and reports one that is not valid YAML. [Object.JSON] and [Object.Fields]
// leave such a schema out.
func (o *Object) Err() error {
	o.JSON()
	return o.err
}

// YAML returns the object as one YAML document. A deferred schema keeps the
// layout and comments that its chart gave it, so to compare two objects as text
// use [EncodeYAML] on their fields.
func (o *Object) YAML() ([]byte, error) {
	if len(o.schemas) > 0 {
		return o.splice()
	}
	return EncodeYAML(o.Fields())
}

// Contains reports whether text occurs in the object, without parsing anything.
// It is meant for words that neither JSON nor YAML would escape or fold.
func (o *Object) Contains(text string) bool {
	return o.OutlineContains(text) ||
		slices.ContainsFunc(o.schemas, func(s deferredSchema) bool { return strings.Contains(s.text(), text) })
}

// OutlineContains is [Object.Contains] for what [Object.Outline] has.
func (o *Object) OutlineContains(text string) bool { return strings.Contains(asString(o.json), text) }

// SameAs reports whether two objects have the same content. It parses deferred
// schemas only if nothing else tells the objects apart.
func (o *Object) SameAs(other *Object) bool {
	if o == other || o == nil || other == nil {
		return o == other
	}
	sameOutline := bytes.Equal(o.json, other.json)
	switch {
	case slices.EqualFunc(o.schemas, other.schemas, deferredSchema.hasSameText):
		return sameOutline
	case !sameOutline && slices.EqualFunc(o.schemas, other.schemas, func(a, b deferredSchema) bool {
		return a.version == b.version
	}):
		return false
	}
	return o.Err() == nil && other.Err() == nil && bytes.Equal(o.JSON(), other.JSON())
}

// Fields decodes the object into a new map, which the caller owns. Whole
// numbers are int64, and others float64.
func (o *Object) Fields() map[string]any { return decodeFields(o.JSON()) }

// Outline is like [Object.Fields], but may leave out the OpenAPI schemas of a
// CustomResourceDefinition, which are most of its size and seldom needed.
func (o *Object) Outline() map[string]any { return decodeFields(o.json) }

func decodeFields(data []byte) map[string]any {
	// JSON is YAML, and plainyaml reads it faster than the JSON library does.
	value, ok := plainyaml.Read(asString(data), plainyaml.Kubernetes)
	fields, isMap := value.(map[string]any)
	if ok && isMap {
		return fields
	}
	fields = nil
	if err := kjson.Unmarshal(data, &fields); err != nil {
		panic(fmt.Sprintf("object: stored JSON does not decode: %v", err))
	}
	return fields
}

// Decode fills a typed value from the object, ignoring unknown fields.
func (o *Object) Decode(into any) error {
	if err := o.Err(); err != nil {
		return err
	}
	return kjson.Unmarshal(o.JSON(), into)
}

// Digest identifies the content: objects with equal digests are equal. The
// reverse holds too, except for deferred schemas: see [Object.SameAs].
func (o *Object) Digest() [sha256.Size]byte {
	o.digestOnce.Do(func() {
		hash := sha256.New()
		hash.Write(o.json)
		hash.Write([]byte{0, byte(o.Role)})
		for _, placeholder := range o.Placeholders {
			_, _ = fmt.Fprintf(hash, "\x00%s", placeholder)
		}
		for _, schema := range o.schemas {
			text := schema.text()
			_, _ = fmt.Fprintf(hash, "\x00%s %d\x00", schema.version, len(text))
			hash.Write(asBytes(text))
		}
		hash.Sum(o.digest[:0])
	})
	return o.digest
}

// MarshalJSON implements [jsonv2.Marshaler].
func (o *Object) MarshalJSON() ([]byte, error) { return o.JSON(), o.Err() }

var _ jsonv2.Marshaler = (*Object)(nil)

// Header returns the fields that name the object, without decoding it.
func (o *Object) Header() map[string]any {
	metadata := map[string]any{"name": o.Name}
	if o.Namespace != "" {
		metadata["namespace"] = o.Namespace
	}
	return map[string]any{"apiVersion": o.APIVersion, "kind": o.Kind, "metadata": metadata}
}
