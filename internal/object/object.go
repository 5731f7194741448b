// Package object holds Kubernetes objects in the one form that every other
// package shares: an identity and canonical JSON.
//
// An [Object] is immutable, so units, clusters and both sides of a diff can
// share it without copying.
package object

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"strings"
	"sync"

	kjson "k8s.io/apimachinery/pkg/util/json"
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

// Compare orders IDs by group, kind, namespace and name.
func (id ID) Compare(other ID) int {
	return cmp.Or(strings.Compare(id.Group, other.Group), strings.Compare(id.Kind, other.Kind),
		strings.Compare(id.Namespace, other.Namespace), strings.Compare(id.Name, other.Name))
}

// An Object is one Kubernetes object. None of its fields may be modified.
type Object struct {
	APIVersion, Kind, Namespace, Name string

	json []byte

	digestOnce sync.Once
	digest     [sha256.Size]byte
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
func (o *Object) JSON() []byte { return o.json }

// YAML returns the object as one YAML document.
func (o *Object) YAML() ([]byte, error) { return EncodeYAML(o.Fields()) }

// Fields decodes the object into a new map, which the caller owns. Whole
// numbers are int64, and others float64.
func (o *Object) Fields() map[string]any { return decodeFields(o.JSON()) }

// Outline is like [Object.Fields], but may leave out the OpenAPI schemas of a
// CustomResourceDefinition, which are most of its size and seldom needed.
func (o *Object) Outline() map[string]any { return decodeFields(o.json) }

func decodeFields(data []byte) map[string]any {
	var fields map[string]any
	if err := kjson.Unmarshal(data, &fields); err != nil {
		panic(fmt.Sprintf("object: stored JSON does not decode: %v", err))
	}
	return fields
}

// Decode fills a typed value from the object, ignoring unknown fields.
func (o *Object) Decode(into any) error { return kjson.Unmarshal(o.JSON(), into) }

// Digest identifies the content: objects with equal digests are equal.
func (o *Object) Digest() [sha256.Size]byte {
	o.digestOnce.Do(func() { o.digest = sha256.Sum256(o.json) })
	return o.digest
}

// MarshalJSON implements [jsonv2.Marshaler].
func (o *Object) MarshalJSON() ([]byte, error) { return o.JSON(), nil }

var _ jsonv2.Marshaler = (*Object)(nil)

// GobEncode stores the identity beside the JSON, so that reading a cached
// render parses nothing.
func (o *Object) GobEncode() ([]byte, error) {
	data := make([]byte, 0, len(o.json)+256)
	for _, part := range []string{o.APIVersion, o.Kind, o.Namespace, o.Name} {
		data = append(binary.AppendUvarint(data, uint64(len(part))), part...)
	}
	return append(data, o.json...), nil
}

// GobDecode reverses [Object.GobEncode].
func (o *Object) GobDecode(data []byte) error {
	for _, part := range []*string{&o.APIVersion, &o.Kind, &o.Namespace, &o.Name} {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n) {
			return errors.New("object: truncated encoding")
		}
		*part, data = string(data[n:n+int(size)]), data[n+int(size):]
	}
	o.json = append([]byte(nil), data...)
	return nil
}
