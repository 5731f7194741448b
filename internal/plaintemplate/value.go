package plaintemplate

import (
	"io"
	"reflect"
	"sync"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
)

// A template's value is a plain any, but for three things that text/template can tell apart and an
// any cannot. nil is no value at all, which has every field. The others are these types.
type (
	// null is a nil that a map, a list or a function has given. It has no fields, and no function takes
	// it for a map. The end of a pipeline's command turns it into nil.
	null struct{}
	// addressed is an item of a typed slice, or a field that a pointer leads to. It has the methods of
	// its pointer too, and follows what is written there.
	addressed struct{ at reflect.Value }
)

var (
	anyType    = reflect.TypeFor[any]()
	valueType  = reflect.TypeFor[reflect.Value]()
	stringType = reflect.TypeFor[string]()
	intType    = reflect.TypeFor[int]()
	mapType    = reflect.TypeFor[map[string]any]()
)

// held returns what a map, a list or a function has given as a template's value.
func held(value any) any {
	if value == nil {
		return null{}
	}
	return value
}

// plain returns a template's value as a function gets it.
func plain(value any) any {
	switch value := value.(type) {
	case null:
		return nil
	case addressed:
		return value.at.Interface()
	}
	return value
}

// reflected returns a template's value as text/template holds it.
func reflected(value any) reflect.Value {
	switch value := value.(type) {
	case null:
		return reflect.Zero(anyType)
	case addressed:
		return value.at
	}
	return reflect.ValueOf(value)
}

// unreflected is the reverse of [reflected].
func unreflected(value reflect.Value) any {
	switch {
	case !value.IsValid():
		return nil
	case value.Type() == valueType:
		inner, _ := reflect.TypeAssert[reflect.Value](value)
		return unreflected(inner)
	case value.Kind() == reflect.Interface:
		declineUnless(value.Type().NumMethod() == 0)
		return held(value.Interface())
	case value.CanAddr():
		return addressed{value}
	}
	return value.Interface()
}

func asMap(value any) (fields map[string]any, isMap bool) {
	switch value := value.(type) {
	case map[string]any:
		return value, true
	case common.Values:
		return value, true
	}
	return nil, false
}

func isTrue(value any) bool {
	switch value := value.(type) {
	case nil, null:
		return false
	case bool:
		return value
	case string:
		return value != ""
	}
	truth, hasTruth := template.IsTrue(plain(value))
	declineUnless(hasTruth)
	return truth
}

var printer = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse("{{.}}")) })

// printTo leaves all but text to the library.
func printTo(out io.Writer, value any) error {
	if text, isText := value.(string); isText {
		_, err := io.WriteString(out, text)
		return err
	}
	return printer().Execute(out, reflected(value))
}
