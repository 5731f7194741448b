package apiserver

import "github.com/preflux/preflux/object"

// A Type is the sort of value that a field takes.
type Type int

// The types that [Server.Wants] tells apart.
const (
	Any Type = iota // any value, or not known
	String
	Number
	Boolean
	IntOrString // also a quantity
	Structure   // a map or list
)

// Wants returns the type of a field. crd is as for [Server.Validate].
func (s *Server) Wants(apiVersion, kind string, crd *object.Object, at object.Path) Type {
	switch rootShape(apiVersion, kind, crd).at(at).form {
	case stringForm, bytesForm, timeForm:
		return String
	case integerForm, numberForm:
		return Number
	case booleanForm:
		return Boolean
	case intOrStringForm, quantityForm:
		return IntOrString
	case listForm, mapForm:
		return Structure
	}
	return Any
}
