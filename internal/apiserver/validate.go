package apiserver

import "github.com/preflux/preflux/internal/object"

// A Problem is a reason for which the API server refuses an object.
type Problem struct {
	Path          object.Path
	Message, Hint string
	WrongType     bool
}

// Validate returns the problems of an object.
func (s *Server) Validate(o *object.Object, crd *object.Object) []Problem { return nil }

// Immutable returns the fields whose update the server refuses.
func Immutable(old, new, crd *object.Object) []object.Path { return nil }

func rootShape(apiVersion, kind string, crd *object.Object) *shape {
	if t := builtinType(apiVersion, kind); t != nil {
		return shapeOf(t)
	}
	return anyShape
}
