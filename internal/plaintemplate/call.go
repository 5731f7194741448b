package plaintemplate

import (
	"reflect"
	"slices"
	"text/template/parse"
)

// A function is one that templates can call.
type function struct {
	// parameters end with the type of an item, if the function is variadic.
	parameters []reflect.Type
	isVariadic bool
	// run gets arguments of exactly those types, but a template's value for a reflect.Value.
	run func(arguments []any) any
	// isDecisive, for and and or, says whether an argument makes the rest unnecessary.
	isDecisive func(argument any) bool
}

func (r *Runner) function(name string) *function {
	fn, known := r.functions[name]
	if known {
		return fn
	}
	if found := r.find(name); found != nil {
		fn = newFunction(found)
	} else {
		fn = builtIn(name)
	}
	r.functions[name] = fn
	return fn
}

func newFunction(goFunction any) *function {
	signature := reflect.TypeOf(goFunction)
	hasError := signature.NumOut() == 2 && signature.Out(1) == reflect.TypeFor[error]()
	declineUnless(signature.NumOut() == 1 || hasError)
	fn := &function{parameters: slices.Collect(signature.Ins()), isVariadic: signature.IsVariadic()}
	if fn.isVariadic {
		last := len(fn.parameters) - 1
		fn.parameters[last] = fn.parameters[last].Elem()
	}
	fn.run = directCall(goFunction)
	if fn.run == nil {
		fn.run = func(arguments []any) any { return fn.reflectedCall(reflect.ValueOf(goFunction), arguments) }
	}
	return fn
}

func (fn *function) parameter(i int) reflect.Type { return fn.parameters[min(i, len(fn.parameters)-1)] }

func (fn *function) reflectedCall(goFunction reflect.Value, arguments []any) any {
	in := make([]reflect.Value, len(arguments))
	for i, argument := range arguments {
		switch wanted := fn.parameter(i); {
		case wanted == valueType:
			in[i] = reflect.ValueOf(reflected(argument))
		case argument == nil:
			in[i] = reflect.Zero(wanted)
		default:
			in[i] = reflect.ValueOf(argument)
		}
	}
	out := goFunction.Call(in)
	declineUnless(len(out) == 1 || out[1].IsNil())
	return unreflected(out[0])
}

func (f *frame) call(fn *function, dot any, with *given) any {
	count := with.count()
	declineUnless(count == len(fn.parameters) || fn.isVariadic && count >= len(fn.parameters)-1)
	first := len(f.arguments)
	for i, node := range with.nodes {
		value := f.argument(node, dot, fn.parameter(i))
		if fn.isDecisive != nil && fn.isDecisive(value) {
			f.arguments = f.arguments[:first]
			return value
		}
		f.arguments = append(f.arguments, value)
	}
	if with.isPiped {
		f.arguments = append(f.arguments, with.piped)
	}
	arguments := f.arguments[first:]
	for i, value := range arguments {
		arguments[i] = convert(value, fn.parameter(i))
	}
	result := fn.run(arguments)
	f.arguments = f.arguments[:first]
	return result
}

// argument is operand, but for the constants that take their type from a parameter.
func (f *frame) argument(node parse.Node, dot any, wanted reflect.Type) any {
	switch node := node.(type) {
	case *parse.NilNode:
		return nil
	case *parse.NumberNode:
		switch {
		case wanted == intType && node.IsInt:
			return int(node.Int64)
		case wanted.Kind() == reflect.Int64 && node.IsInt:
			return reflect.ValueOf(node.Int64).Convert(wanted).Interface()
		case wanted.Kind() == reflect.Float64 && node.IsFloat:
			return node.Float64
		}
	}
	return f.operand(node, dot, &given{})
}

// convert returns a template's value as the type of a parameter.
func convert(value any, wanted reflect.Type) any {
	switch {
	case wanted == anyType:
		return plain(value)
	case wanted == valueType || wanted == reflect.TypeOf(value):
		return value
	case value == nil:
		declineUnless(wanted.Kind() == reflect.Map || wanted.Kind() == reflect.Slice)
		return reflect.Zero(wanted).Interface()
	}
	if fields, isMap := asMap(value); isMap && wanted == mapType {
		return fields
	}
	other := reflected(value)
	declineUnless(other.Type().AssignableTo(wanted))
	return other.Convert(wanted).Interface()
}
