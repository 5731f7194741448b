package plaintemplate

import (
	"errors"
	"reflect"
	"strings"
	"sync"
	"text/template"
)

// builtIn returns one of the functions that text/template has of its own.
func builtIn(name string) *function {
	one, two := []reflect.Type{valueType}, []reflect.Type{valueType, valueType}
	last := func(a []any) any { return a[len(a)-1] }
	switch name {
	case "and":
		isFalse := func(a any) bool { return !isTrue(a) }
		return &function{parameters: two, isVariadic: true, run: last, isDecisive: isFalse}
	case "or":
		return &function{parameters: two, isVariadic: true, run: last, isDecisive: isTrue}
	case "not":
		return &function{parameters: one, run: func(a []any) any { return !isTrue(a[0]) }}
	case "len":
		return &function{parameters: one, run: func(a []any) any { return length(a[0]) }}
	case "index":
		return &function{parameters: two, isVariadic: true, run: func(a []any) any { return index(a[0], a[1:]) }}
	case "eq", "ne", "lt", "le", "gt", "ge":
		return &function{parameters: two, run: func(a []any) any { return compare(name, a[0], a[1]) }}
	}
	panic(ErrDeclined)
}

func length(value any) int {
	sized := reflected(value)
	declineUnless(sized.Kind() == reflect.Map || sized.Kind() == reflect.Slice || sized.Kind() == reflect.String)
	return sized.Len()
}

func index(value any, steps []any) any {
	declineUnless(len(steps) > 0)
	for _, step := range steps {
		fields, isMap := asMap(value)
		switch step := plain(step).(type) {
		case string:
			if isMap {
				value = held(fields[step])
			} else {
				value = mapItem(reflected(value), step)
			}
		case int:
			list := reflected(value)
			declineUnless(list.Kind() == reflect.Slice && step >= 0 && step < list.Len())
			value = unreflected(list.Index(step))
		default:
			decline()
		}
	}
	return value
}

// comparisons has a template for each of the library's comparisons, which it does not export.
var comparisons = sync.OnceValue(func() *template.Template {
	all := template.New("")
	for _, name := range []string{"eq", "ne", "lt", "le", "gt", "ge"} {
		template.Must(all.New(name).Parse("{{if " + name + " .A .B}}true{{end}}"))
	}
	return all
})

// Compare calls one of text/template's comparisons, such as eq.
func Compare(name string, a, b any) (bool, error) {
	var printed strings.Builder
	err := comparisons().ExecuteTemplate(&printed, name, struct{ A, B any }{a, b})
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err) // The position is not one in the caller's template.
	}
	return printed.Len() > 0, err
}

func compare(name string, a, b any) bool {
	holds, err := Compare(name, plain(a), plain(b))
	declineUnless(err == nil)
	return holds
}
