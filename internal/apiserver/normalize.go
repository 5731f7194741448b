package apiserver

import (
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/fluxcd/pkg/ssa/normalize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/object"
)

// Dropped is a field that vanishes because its kind does not declare it.
type Dropped struct {
	Path       object.Path
	Nearest    string // the declared field that it most resembles, if any does
	IsOnlyNear bool   // no other field resembles it
}

// Normalize does to an object what kustomize-controller does before it applies
// it, but leaves out creationTimestamp: null. It may modify fields.
func Normalize(fields map[string]any) (normal map[string]any, dropped []Dropped) {
	current := &unstructured.Unstructured{Object: fields}
	// Only the list form exempts roles. Its one error is that a Go type cannot
	// be written back, which leaves the object as it was.
	// Helm adds CRDs to the scheme that this goes by. kustomize-controller does
	// not link Helm, and sends them as they are.
	if object.GroupOf(current.GetAPIVersion()) != "apiextensions.k8s.io" {
		_ = normalize.UnstructuredList([]*unstructured.Unstructured{current})
	}
	normal = current.Object
	if metadata := object.Map(normal, "metadata"); metadata["creationTimestamp"] == nil {
		delete(metadata, "creationTimestamp")
	}
	// The map is replaced if, and only if, the object went through its Go type.
	if reflect.ValueOf(normal).UnsafePointer() == reflect.ValueOf(fields).UnsafePointer() {
		return normal, nil
	}
	goType := builtinType(current.GetAPIVersion(), current.GetKind())
	if goType == nil {
		return normal, nil
	}
	undeclared(shapeOf(goType), fields, make(object.Path, 0, 16), func(at object.Path, parent *shape) {
		if at[0] != "status" {
			nearest, isOnly := parent.nearest(at[len(at)-1])
			dropped = append(dropped, Dropped{Path: slices.Clone(at), Nearest: nearest, IsOnlyNear: isOnly})
		}
	})
	slices.SortFunc(dropped, func(a, b Dropped) int { return slices.Compare(a.Path, b.Path) })
	return normal, dropped
}

// undeclared visits the fields that a shape lacks. The path is valid only during the call.
func undeclared(s *shape, value any, at object.Path, visit func(at object.Path, parent *shape)) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			if child := s.child(name); child == nil {
				visit(append(at, name), s)
			} else if child.form >= listForm {
				undeclared(child, field, append(at, name), visit)
			}
		}
	case []any:
		if s.item != nil && s.item.form >= listForm {
			for i, item := range value {
				undeclared(s.item, item, append(at, strconv.Itoa(i)), visit)
			}
		}
	}
}

// nearest returns the declared field that name is likely a slip for, or "".
func (s *shape) nearest(name string) (field string, isOnly bool) {
	fields := slices.Sorted(maps.Keys(s.fields))
	field = near.Typo(name, fields)
	others := slices.DeleteFunc(fields, func(other string) bool { return other == field })
	return field, field != "" && near.Typo(name, others) == ""
}
