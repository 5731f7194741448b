package helm

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/preflux/preflux/internal/guard"
)

// sharedFuncs returns the template functions that need nothing of a render:
// sprig's, as Helm changes them, and Helm's own.
var sharedFuncs = sync.OnceValue(func() template.FuncMap {
	funcs := sprig.TxtFuncMap()
	delete(funcs, "env")
	delete(funcs, "expandenv")
	for name, signature := range (template.FuncMap{
		"toToml": (func(any) string)(nil), "mustToToml": (func(any) string)(nil),
		"fromToml":     (func(string) map[string]any)(nil),
		"toYamlPretty": (func(any) string)(nil), "mustToDuration": (func(any) time.Duration)(nil),
		"durationSeconds": (func(any) float64)(nil), "durationMinutes": (func(any) float64)(nil),
		"durationHours": (func(any) float64)(nil),
		"durationDays":  (func(any) float64)(nil), "durationWeeks": (func(any) float64)(nil),
		"durationMilliseconds": (func(any) int64)(nil),
		"durationMicroseconds": (func(any) int64)(nil), "durationNanoseconds": (func(any) int64)(nil),
		"durationRoundTo":    (func(any, any) time.Duration)(nil),
		"durationTruncateTo": (func(any, any) time.Duration)(nil),
	}) {
		funcs[name] = borrowed(name, reflect.TypeOf(signature))
	}
	maps.Copy(funcs, template.FuncMap{
		"mustToJson": func(value any) string { return string(must(json.Marshal(value))) },
		"fromJson":   fromJSON, "fromJsonArray": fromJSONArray,
		"deepCopy": deepCopy, "mustDeepCopy": func(value any) (any, error) { return deepCopy(value), nil },
		"keys": guard.SortedKeys, "values": guard.SortedValues, "required": required,
		"fail":          func(message string) (string, error) { return "", refusal(message) },
		"getHostByName": func(string) string { return "" },
	})
	return funcs
})

// builtInFuncs are text/template's own.
const builtInFuncs = "and call html index slice js len not or print printf println urlquery eq ge gt le lt ne"

// funcNames returns a map with every name that a template may call.
var funcNames = sync.OnceValue(func() map[string]any {
	names := maps.Clone(sharedFuncs())
	const ofRender = "include tpl lookup fromYaml fromYamlArray toYaml mustToYaml"
	for name := range strings.FieldsSeq(builtInFuncs + " " + ofRender) {
		names[name] = true
	}
	return names
})

// function returns what a name means in this render, or nil for a function that
// text/template or the guard provides.
func (e *execution) function(name string) any {
	switch name {
	case probeFunc:
		return probe
	case "include":
		return e.include
	case "tpl":
		return e.tpl
	case "lookup":
		return e.lookup
	}
	fn := e.memoised(name)
	if fn == nil {
		fn = e.steady.function(name)
	}
	if fn == nil {
		fn = sharedFuncs()[name]
	}
	if fn == nil {
		return nil
	}
	if serialise, ok := fn.(func(any) string); ok && (name == "toYaml" || name == "toJson") {
		fn = func(value any) string { e.reads.serialised(value); return serialise(value) }
	}
	return e.guard.Func(name, fn)
}

// memoised returns a function that shares its work between renders, or nil.
func (r *render) memoised(name string) any {
	switch name {
	case "toYaml":
		return r.toYAML
	case "mustToYaml":
		return r.mustToYAML
	case "fromYaml":
		return func(text string) map[string]any { return fromYAML[map[string]any](r.Renderer, name, text) }
	case "fromYamlArray":
		return func(text string) []any { return fromYAML[[]any](r.Renderer, name, text) }
	case "regexMatch":
		return func(pattern, text string) bool {
			compiled, err := r.pattern(pattern)
			return err == nil && compiled.MatchString(text)
		}
	case "regexFind":
		return func(pattern, text string) string { return must(r.pattern(pattern)).FindString(text) }
	case "regexReplaceAll":
		return func(pattern, text, with string) string { return must(r.pattern(pattern)).ReplaceAllString(text, with) }
	}
	return nil
}

func (r *Renderer) pattern(pattern string) (*regexp.Regexp, error) {
	return r.patterns.Try(pattern, func() (*regexp.Regexp, int, error) {
		compiled, err := regexp.Compile(pattern)
		return compiled, 1024 + 100*len(pattern), err
	})
}

// must ends a template function: text/template turns the panic into its error.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// borrowed returns a function that calls one of Helm's. The engine does not
// export them, but it will render a template that makes the call.
func borrowed(name string, signature reflect.Type) any {
	return reflect.MakeFunc(signature, func(in []reflect.Value) []reflect.Value {
		args := make([]any, len(in))
		for i := range in {
			args[i] = in[i].Interface()
			if lazy, isLazy := args[i].(*capabilities); isLazy {
				args[i] = lazy.Copy()
			}
		}
		return []reflect.Value{reflect.ValueOf(callHelm(name, args...))}
	}).Interface()
}

func callHelm(name string, args ...any) (result any) {
	call := "{{ " + name + strings.Repeat(" next", len(args)) + " | keep }}"
	chart := &chartv2.Chart{
		Metadata: &chartv2.Metadata{Name: "helm"}, Templates: []*common.File{{Name: name, Data: []byte(call)}},
	}
	_, err := engine.Engine{CustomTemplateFuncs: template.FuncMap{ //nolint:staticcheck // the context is only for lookup
		"next": func() (arg any) { arg, args = args[0], args[1:]; return arg },
		"keep": func(value any) string { result = value; return "" },
	}}.Render(chart, nil)
	if err != nil {
		_, cause, _ := strings.Cut(err.Error(), "error calling "+name+": ")
		panic(errors.New(oneLine(cause)))
	}
	return result
}

func required(message string, value any) (any, error) {
	if text, isText := value.(string); value == nil || isText && text == "" {
		return value, refusal(message)
	}
	return value, nil
}

func fromJSON(text string) map[string]any {
	values := map[string]any{}
	if json.Unmarshal([]byte(text), &values) != nil {
		values, _ = callHelm("fromJson", text).(map[string]any)
	}
	return values
}

func fromJSONArray(text string) []any {
	values := []any{}
	if json.Unmarshal([]byte(text), &values) != nil {
		values, _ = callHelm("fromJsonArray", text).([]any)
	}
	return values
}
