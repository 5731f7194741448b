package apiserver

import (
	"encoding/base64"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/preflux/preflux/object"
)

// Kubernetes' code knows nothing of placeholders. So it gets a guess for each, and an error
// stands unless it is about such a field, or goes away with other guesses.

// An unknownField holds a placeholder.
type unknownField struct {
	at   object.Path
	form form
	text string
}

func unknownsOf(root *node, described *shape) []unknownField {
	if len(root.placeholders) == 0 {
		return nil
	}
	var all []unknownField
	object.Leaves(root.value, func(at object.Path, leaf any) {
		if text := object.String(leaf); len(root.placeholders.Within(text)) > 0 {
			all = append(all, unknownField{slices.Clone(at), described.at(at).form, text})
		}
	})
	return all
}

// guesses returns values of the field's type. The first is the one that is tried first.
func (u unknownField) guesses() []any {
	switch u.form {
	case integerForm, numberForm:
		return []any{int64(1), int64(0), int64(math.MaxInt16)}
	case booleanForm:
		return []any{false, true}
	case quantityForm:
		return []any{"1", "1m", "1Pi"}
	case intOrStringForm:
		return []any{int64(1), int64(0)}
	case timeForm:
		return []any{"2030-01-01T00:00:00Z"}
	case bytesForm:
		return []any{base64.StdEncoding.EncodeToString([]byte(u.text)), base64.StdEncoding.EncodeToString([]byte("{}"))}
	case listForm, mapForm:
		return []any{nil}
	}
	return []any{u.text, "", "None"}
}

// withGuesses returns a copy of an object in which every field has a value of its type.
func withGuesses(fields map[string]any, unknowns []unknownField) map[string]any {
	if len(unknowns) == 0 {
		return fields
	}
	guessed := runtime.DeepCopyJSON(fields)
	for _, unknown := range unknowns {
		object.Set(guessed, unknown.at, unknown.guesses()[0])
	}
	return guessed
}

// mostGuesses bounds the validations that are spent on one object.
const mostGuesses = 200

// certainErrors validates an object, and leaves out the errors that may come from its placeholders.
func certainErrors(root *node, described *shape, validate func(map[string]any) field.ErrorList) field.ErrorList {
	unknowns := unknownsOf(root, described)
	guessed := withGuesses(object.Map(root.value), unknowns)
	all := validate(guessed)
	if len(root.placeholders) == 0 {
		return all
	}
	errs := slices.DeleteFunc(slices.Clone(all), func(err *field.Error) bool {
		return root.blame(err).unknown() || root.placeholders.In(badText(err))
	})

	tries := 0
	for _, unknown := range unknowns {
		errs = slices.DeleteFunc(errs, func(err *field.Error) bool { return unknown.explains(root.blame(err), err) })
		for _, guess := range otherGuesses(root, unknown, all) {
			if len(errs) == 0 || tries == mostGuesses {
				return errs
			}
			tries++
			other := runtime.DeepCopyJSON(guessed)
			object.Set(other, unknown.at, guess)
			errs = stillThere(errs, validate(other))
		}
	}
	return errs
}

// explains reports whether an error rests on the field in a way that no guess would show.
func (u unknownField) explains(blamed *node, err *field.Error) bool {
	isNeighbour := blamed.path().HasPrefix(u.at[:len(u.at)-1])
	switch {
	case err.Field == noField:
		return u.form == anyForm // Nothing says of which type a guess should be.
	case slices.Contains(u.at, "openAPIV3Schema") && slices.Contains(blamed.path(), "openAPIV3Schema"):
		return true // The parts of a schema are judged by each other.
	case len(u.at) > 1 && strings.Contains(err.Detail, u.at.String()):
		return true
	case u.form >= listForm:
		// A whole map or list may hold anything that its neighbours need, or that the server derives from it.
		isDerived := blamed.parent != nil && blamed.value == nil &&
			(blamed.parent.value == nil || u.at.HasPrefix(blamed.parent.path()) && len(u.at) <= len(blamed.path())+1)
		mayDeclare := err.Type == field.ErrorTypeNotFound && slices.ContainsFunc(u.at, func(step string) bool {
			return step == "volumes" || step == "volumeClaimTemplates" || step == "resourceClaims"
		})
		return isNeighbour || u.at.HasPrefix(blamed.path()) || isDerived || mayDeclare
	}
	return isNeighbour && strings.Contains(err.Detail, "must match `"+u.at[len(u.at)-1]+"`")
}

// otherGuesses adds the values that the errors name: those which the field may have, and
// those which another field has and this one may have to equal.
func otherGuesses(root *node, unknown unknownField, errs field.ErrorList) []any {
	guesses := unknown.guesses()[1:]
	if unknown.form != stringForm {
		return guesses
	}
	for _, err := range errs {
		at := root.blame(err)
		if err.Type == field.ErrorTypeNotSupported && slices.Equal(at.path(), unknown.at) {
			for _, value := range supportedValues(err) {
				guesses = append(guesses, value)
			}
			continue
		}
		if text := badText(err); text != "" {
			guesses = append(guesses, text)
		}
		if u := unknown.at; at.path().HasPrefix(u[:len(u)-1]) {
			for _, word := range valueInDetail.FindAllStringSubmatch(err.Detail, -1) {
				guesses = append(guesses, word[1])
			}
		}
	}
	if isSelecting(unknown.at) {
		// Labels have to equal a selector's, and the reverse.
		guesses = append(guesses, "In", "Exists")
		object.Leaves(root.value, func(at object.Path, leaf any) {
			if isSelecting(at) && !slices.Contains(guesses, leaf) {
				guesses = append(guesses, leaf)
			}
		})
	}
	return guesses
}

// valueInDetail matches a value that a message asks for, as in "restartPolicy=Always" or "one of v1".
var valueInDetail = regexp.MustCompile(`(?:=|one of )(\w+)`)

func isSelecting(at object.Path) bool {
	return slices.Contains(at, "labels") || slices.Contains(at, "selector")
}

func stillThere(errs, others field.ErrorList) field.ErrorList {
	// An object that cannot be read has not been validated.
	if slices.ContainsFunc(others, func(other *field.Error) bool { return other.Field == noField }) {
		return errs
	}
	return slices.DeleteFunc(errs, func(err *field.Error) bool {
		return !slices.ContainsFunc(others, func(other *field.Error) bool {
			return other.Field == err.Field && other.Type == err.Type
		})
	})
}

// badText returns the value that an error is about, if that is a scalar.
func badText(err *field.Error) string {
	value := reflect.Indirect(reflect.ValueOf(err.BadValue))
	if !value.IsValid() {
		return ""
	}
	if value.Kind() == reflect.String || value.CanInt() || value.CanUint() {
		return fmt.Sprint(value.Interface())
	}
	return ""
}
