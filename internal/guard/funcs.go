package guard

import (
	"fmt"
	"reflect"
	"text/template"
)

// Funcs returns funcs with checks around each, and adds checked versions of
// the built-in functions that make text. It knows sprig's functions by name;
// any other is taken to read all of its arguments, as toYaml does.
func (g *Guard) Funcs(funcs template.FuncMap) template.FuncMap {
	checked := template.FuncMap{
		"print": fmt.Sprint, "println": fmt.Sprintln, "printf": fmt.Sprintf,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	}
	for name, fn := range checked {
		checked[name] = g.Func(name, fn)
	}
	checked["eq"], checked["ne"] = g.equal, g.unequal
	for name, fn := range funcs {
		checked[name] = g.Func(name, fn)
	}
	checked[printCheck] = func(value reflect.Value) reflect.Value {
		if kind := value.Kind(); kind == reflect.Map || kind == reflect.Slice {
			must(g.Weigh(value.Interface()))
		}
		return value
	}
	return checked
}

// Func returns one function with checks around it.
func (g *Guard) Func(name string, fn any) any {
	cost := costOf(name)
	if cost.free {
		return fn
	}
	before := func(args ...any) {
		if cost.before == nil {
			must(g.Weigh(args))
		} else {
			must(cost.before(g, args))
		}
	}
	// The common shapes are spared a second call by reflection.
	switch fn := fn.(type) {
	case func(string) string:
		if cost.before == nil {
			return func(a string) string { return g.text(fn(a)) }
		}
	case func(any) string:
		return func(a any) string { before(a); return g.text(fn(a)) }
	case func(string) map[string]any:
		return func(a string) map[string]any {
			before(a)
			made := fn(a)
			g.result(made)
			return made
		}
	case func(any) any:
		return func(a any) any { before(a); return g.result(fn(a)) }
	case func(...any) string:
		return func(args ...any) string { before(args...); return g.text(fn(args...)) }
	case func(...any) map[string]any:
		return func(args ...any) map[string]any { before(args...); return fn(args...) }
	case func(...any) []any:
		return func(args ...any) []any { before(args...); return fn(args...) }
	case func(map[string]any, string, any) map[string]any:
		return func(a map[string]any, b string, c any) map[string]any { before(a, b, c); return fn(a, b, c) }
	case func(string, ...any) string:
		return func(a string, args ...any) string { before(a, args); return g.text(fn(a, args...)) }
	case func(int, string) string:
		return func(a int, b string) string { before(a, b); return g.text(fn(a, b)) }
	case func(string, string, string) string:
		return func(a, b, c string) string { before(a, b, c); return g.text(fn(a, b, c)) }
	case func(map[string]any, ...map[string]any) any:
		return func(a map[string]any, rest ...map[string]any) any { before(a, rest); return fn(a, rest...) }
	}
	value := reflect.ValueOf(fn)
	call := value.Call
	if value.Type().IsVariadic() {
		call = value.CallSlice
	}
	return reflect.MakeFunc(value.Type(), func(in []reflect.Value) []reflect.Value {
		args := make([]any, len(in))
		for i := range in {
			args[i] = in[i].Interface()
		}
		before(args...)
		out := call(in)
		g.result(out[0].Interface())
		return out
	}).Interface()
}

// must ends a function call: text/template turns the panic into an error.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (g *Guard) text(text string) string {
	g.charge(len(text))
	must(g.Fits(float64(len(text))))
	return text
}

func (g *Guard) result(value any) any {
	size := 0
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.String:
		size = v.Len()
	case reflect.Slice:
		size = v.Len() * int(v.Type().Elem().Size()) //nolint:gosec // the size of a type
	case reflect.Map:
		size = v.Len() * bytesPerEntry
	default:
	}
	g.charge(size)
	must(g.Fits(float64(size)))
	return value
}

// Weigh refuses a value that is too large or too deep to print or copy. A few
// lines of template can make a map that holds itself, or a list that holds
// another 2^40 times.
func (g *Guard) Weigh(value any) error { return g.Fits(g.weight(value, 0)) }

// Hold is [Guard.Weigh], and counts the value against the work's memory.
func (g *Guard) Hold(value any) error {
	weight := g.weight(value, 0)
	if err := g.Fits(weight); err != nil {
		return err
	}
	return g.take(int(weight))
}

const (
	bytesPerItem  = 16 // of a list
	bytesPerEntry = 64 // of a map
)

// weight estimates the printed size of a value. It stops early once that is
// past the limit.
func (g *Guard) weight(value any, depth int) float64 {
	if depth > g.limits.Nesting {
		_ = g.refuse("max-nesting", "makes a value that holds itself, or nests more than %d levels", g.limits.Nesting)
	}
	total := float64(bytesPerItem + depth)
	add := func(key int, item any) bool {
		total += float64(key) + g.weight(item, depth+1)
		return g.err == nil && total <= float64(g.largest())
	}
	if g.err != nil {
		return total
	}
	switch value := value.(type) {
	case nil, bool, int, int64, float64:
	case string:
		total += float64(len(value))
	case []byte:
		total += float64(len(value))
	case map[string]any:
		for key, item := range value {
			if !add(len(key), item) {
				break
			}
		}
	case []any:
		for _, item := range value {
			if !add(0, item) {
				break
			}
		}
	default:
		if v := reflect.ValueOf(value); v.Kind() == reflect.Map || v.Kind() == reflect.Slice {
			total += g.weightOfItems(v, depth)
		}
	}
	return total
}

func (g *Guard) weightOfItems(container reflect.Value, depth int) float64 {
	total := 0.0
	for _, item := range container.Seq2() {
		total += g.weight(item.Interface(), depth+1)
		if g.err != nil || total > float64(g.largest()) {
			break
		}
	}
	return total
}
