package apiserver

import (
	"crypto/sha256"
	"reflect"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/preflux/preflux/object"
)

// A Problem is a reason for which the API server refuses an object.
type Problem struct {
	Path          object.Path // of the field, which may be absent
	Message, Hint string
	WrongType     bool // the field holds another type than its schema wants
	// Meant is the one field that an undeclared one can be a slip for.
	Meant string
	// Computed is the part of Message that a CEL expression made from the object,
	// and which may so hold anything of it. Uncomputed can be said in its place.
	Computed, Uncomputed string

	// Quoting is a part of Message that may quote some of the field's own value.
	Quoting string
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
	key := validationKey{object: o.Digest()}
	if crd != nil {
		key.crd = crd.Digest()
	}
	problems, _ := s.validated.Try(key, func() ([]Problem, int, error) {
		problems := s.validate(o, crd)
		return problems, 1 + len(problems), nil
	})
	return slices.Clone(problems)
}

type validationKey struct{ object, crd [sha256.Size]byte }

func (s *Server) validate(o *object.Object, crd *object.Object) []Problem {
	root, described := rootOf(o), rootShape(o.APIVersion, o.Kind, crd)
	// Like the server, stop at an object that cannot be read: the rules would
	// only report the same causes again.
	checkTypes(root, described)
	if slices.ContainsFunc(root.problems, func(p Problem) bool { return !p.ServerSideOnly }) {
		return root.problems
	}
	checkApply(root.get("metadata"))

	s.WithGates(func() {
		validate := func(fields map[string]any) field.ErrorList { return validateMetadata(o, fields, described) }
		if kind := builtinOf(kindOf(o)); kind != nil {
			validate = func(fields map[string]any) field.ErrorList {
				_, errs := kind.create(fields)
				return s.withoutLaterRules(errs)
			}
		}
		root.reportErrors(certainErrors(root, described, validate))
		if described.custom != nil {
			checkCustom(root, described)
		}
	})
	return root.problems
}

// claimTemplatesCheckedSince is the minor version from which a new StatefulSet's claims are validated.
const claimTemplatesCheckedSince = 33

// withoutLaterRules drops the errors of rules that came without a feature gate, and that
// real objects for older servers break.
func (s *Server) withoutLaterRules(errs field.ErrorList) field.ErrorList {
	return slices.DeleteFunc(errs, func(err *field.Error) bool {
		return s.Minor() < claimTemplatesCheckedSince && strings.HasPrefix(err.Field, "spec.volumeClaimTemplates[")
	})
}

// rootOf returns the whole of an object. The schemas that a CustomResourceDefinition has
// deferred are those of a published chart, and take far longer to validate than all else
// in a cluster. Each is replaced by one that allows anything.
func rootOf(o *object.Object) *node {
	fields := o.Outline()
	if o.IsCRD() {
		for i, version := range object.List(fields, "spec", "versions") {
			if o.DefersSchema(i) {
				anything := map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
				object.Map(version, "schema")["openAPIV3Schema"] = anything
				delete(object.Map(version), "selectableFields")
			}
		}
	}
	return &node{report: &report{secret: o.Is("", "Secret"), placeholders: o.Placeholders}, value: fields}
}

// checkApply refuses what was copied from a live object.
func checkApply(metadata *node) {
	const hint = "remove the field; it was probably copied from the output of kubectl get"
	if uid := metadata.get("uid"); uid.set() {
		uid.refuse("must not be set on an object that does not exist yet").Hint = hint
	}
	if fields := metadata.get("managedFields"); fields.set() {
		fields.refuse("must not be set in a server-side apply").Hint = hint
	}
}

// validateMetadata is for the kinds that have no strategy of their own.
func validateMetadata(o *object.Object, fields map[string]any, described *shape) field.ErrorList {
	var metadata metav1.ObjectMeta
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Map(fields, "metadata"),
		&metadata); err != nil {
		return field.ErrorList{undecodable(err)}
	}
	// The server ignores the namespace of an object that has none.
	if ClusterScoped(o.Group(), o.Kind) || described.custom != nil && described.custom.whole.clusterScoped {
		metadata.Namespace = ""
	}
	metadata.Generation, metadata.ManagedFields = 0, nil
	return apivalidation.ValidateObjectMeta(&metadata, metadata.Namespace != "", apivalidation.NameIsDNSSubdomain,
		field.NewPath("metadata"))
}

// Defaulted returns an object as admission sees it: with its defaults, and with a guess
// for each placeholder that is not of its field's type. It returns nil for one that
// cannot be read.
func (s *Server) Defaulted(o, crd *object.Object) (fields map[string]any) {
	root, described := rootOf(o), rootShape(o.APIVersion, o.Kind, crd)
	fields = withGuesses(object.Map(root.value), unknownsOf(root, described))
	if described.custom != nil {
		admit(fields, described)
		return fields
	}
	s.WithGates(func() {
		if kind := builtinOf(kindOf(o)); kind != nil {
			fields = kind.defaulted(fields)
		}
	})
	return fields
}

func (b *builtin) defaulted(fields map[string]any) map[string]any {
	converted, err := b.internal(fields)
	if err != nil {
		return nil
	}
	defaulted, _ := b.external(converted) // What converts one way converts back.
	return defaulted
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
