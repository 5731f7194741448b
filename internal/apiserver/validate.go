package apiserver

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preflux/preflux/object"
)

// A Problem is a reason for which the API server refuses an object.
type Problem struct {
	Path          object.Path // of the field, which may be absent
	Message, Hint string
	WrongType     bool // the field holds another type than its schema wants
	// Computed is the part of Message that a CEL expression made from the object,
	// and which may so hold anything of it. Uncomputed can be said in its place.
	Computed, Uncomputed string

	// ServerSideOnly marks what only a server-side apply refuses: an undeclared
	// field, a repeated variable or port, a null in a custom resource. Helm's
	// client-side apply gets those through.
	ServerSideOnly bool
}

// Validate returns the problems of an object that is about to be created.
//
// crd is the repository's definition of the object's kind. If it is nil, the
// kind is looked for among Kubernetes' and Flux's; of any other, only the
// metadata is checked. Whether the kind is served and the namespace exists is
// for the caller to say.
func (s *Server) Validate(o *object.Object, crd *object.Object) []Problem {
	root := &node{
		report: &report{minor: s.minor, secret: o.Is("", "Secret"), placeholders: o.Placeholders}, value: o.Outline(),
	}
	described := rootShape(o.APIVersion, o.Kind, crd)
	// Like the server, stop at an object that cannot be read: the rules would
	// only report the same causes again.
	checkTypes(root, described)
	if slices.ContainsFunc(root.problems, func(p Problem) bool { return !p.ServerSideOnly }) {
		return root.problems
	}
	checkMetadata(root.get("metadata"), o, described)
	if described.custom != nil {
		checkCustom(root, described)
	} else {
		delete(object.Map(root.value), "status")
		checkBuiltin(root, described)
	}
	return root.problems
}

// rootShape returns the shape of a whole object.
func rootShape(apiVersion, kind string, crd *object.Object) *shape {
	if t := builtinType(apiVersion, kind); t != nil {
		return shapeOf(t)
	}
	if custom := customShape(apiVersion, kind, crd); custom != nil {
		return custom
	}
	return &shape{form: mapForm, fields: resourceFields(), item: anyShape}
}

// resourceFields returns the fields that every object has.
func resourceFields() map[string]*shape {
	text := shapeOf(reflect.TypeFor[string]())
	return map[string]*shape{
		"apiVersion": text, "kind": text, "metadata": shapeOf(reflect.TypeFor[metav1.ObjectMeta]()),
	}
}
