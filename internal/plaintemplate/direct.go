package plaintemplate

import "reflect"

// directCall returns a way to call a function without reflection, or nil if its type is not a common one.
func directCall(goFunction any) func(a []any) any {
	type dict = map[string]any
	switch fn := goFunction.(type) {
	case func(string) string:
		return unary(fn)
	case func(string) dict:
		return unary(fn)
	case func(any) string:
		return unary(fn)
	case func(any) bool:
		return unary(fn)
	case func(any) any:
		return unary(fn)
	case func(string, string) string:
		return binary(fn)
	case func(string, string) bool:
		return binary(fn)
	case func(int, string) string:
		return binary(fn)
	case func(string, any) bool:
		return binary(fn)
	case func(dict, string) any:
		return binary(fn)
	case func(dict, string) bool:
		return binary(fn)
	case func(string, string, string) string:
		return ternary(fn)
	case func(dict, string, any) dict:
		return ternary(fn)
	case func(any, any, bool) any:
		return ternary(fn)
	case func(...any) string:
		return variadic(fn)
	case func(...any) dict:
		return variadic(fn)
	case func(...any) []any:
		return variadic(fn)
	case func(string, ...any) string:
		return oneAndVariadic(fn)
	case func(any, ...any) any:
		return oneAndVariadic(fn)
	case func(dict, ...dict) any:
		return oneAndVariadic(fn)
	case func(string, any) (string, error):
		return func(a []any) any { return succeeded(fn(as[string](a[0]), a[1])) }
	case func(any, any) (bool, error):
		return func(a []any) any { return succeeded(fn(a[0], a[1])) }
	case func(any, ...any) (bool, error):
		return func(a []any) any { return succeeded(fn(a[0], allAs[any](a[1:])...)) }
	case func(...any) (any, error):
		return func(a []any) any { return succeeded(fn(allAs[any](a)...)) }
	case func(reflect.Value) reflect.Value:
		return func(a []any) any { return unreflected(fn(reflected(a[0]))) }
	}
	return nil
}

func unary[A, R any](fn func(A) R) func([]any) any {
	return func(a []any) any { return held(fn(as[A](a[0]))) }
}

func binary[A, B, R any](fn func(A, B) R) func([]any) any {
	return func(a []any) any { return held(fn(as[A](a[0]), as[B](a[1]))) }
}

func ternary[A, B, C, R any](fn func(A, B, C) R) func([]any) any {
	return func(a []any) any { return held(fn(as[A](a[0]), as[B](a[1]), as[C](a[2]))) }
}

func variadic[R any](fn func(...any) R) func([]any) any {
	return func(a []any) any { return held(fn(allAs[any](a)...)) }
}

func oneAndVariadic[A, B, R any](fn func(A, ...B) R) func([]any) any {
	return func(a []any) any { return held(fn(as[A](a[0]), allAs[B](a[1:])...)) }
}

func succeeded[R any](result R, err error) any {
	declineUnless(err == nil)
	return held(result)
}

// as is for an argument that has been converted, so that it is either a T or nil.
func as[T any](argument any) T {
	typed, _ := argument.(T)
	return typed
}

// allAs makes a slice that the function may keep. It is never nil, which toJson would print as null.
func allAs[T any](arguments []any) []T {
	typed := make([]T, len(arguments))
	for i, argument := range arguments {
		typed[i] = as[T](argument)
	}
	return typed
}
