package guard

import (
	"math"
	"reflect"
	"regexp"
	"strings"
)

// A cost says what has to be checked around a function.
type cost struct {
	// free functions take constant time and memory, or less than they are given.
	free bool
	// before checks the arguments, with variadic ones as a slice. If it is nil,
	// they are weighed.
	before func(g *Guard, args []any) error
}

func costOf(name string) cost {
	if rest, found := strings.CutPrefix(name, "must"); found && rest != "" {
		name = strings.ToLower(rest[:1]) + rest[1:]
	}
	switch name {
	case "default", "empty", "coalesce", "all", "any", "ternary", "required", "get", "unset", "hasKey",
		"dig", "first", "last", "kindIs", "kindOf", "typeIs", "typeIsLike", "typeOf",
		"trim", "trimAll", "trimPrefix", "trimSuffix", "trunc", "contains", "hasPrefix", "hasSuffix":
		return cost{free: true}
	case "append", "push", "prepend", "rest", "initial", "reverse", "compact", "chunk", "concat",
		"keys", "values", "pick", "omit", "pluck", "has", "without", "uniq", "deepEqual":
		// These do not follow a value into itself.
		return cost{before: func(g *Guard, _ []any) error { return g.Check() }}
	case "set":
		return cost{before: func(g *Guard, _ []any) error { return g.take(bytesPerEntry) }}
	case "list", "tuple":
		return cost{before: func(g *Guard, args []any) error { return g.take((len(args) + 1) * bytesPerItem) }}
	case "deepCopy":
		return cost{before: checkCopy}
	case "fromJson", "fromJsonArray", "fromYaml", "fromYamlArray", "fromToml":
		return cost{before: checkParse}
	case "slice":
		// An index that is not a number is printed.
		return cost{before: func(g *Guard, args []any) error { return g.Weigh(args[1:]) }}
	case "dict":
		return cost{before: checkKeys}
	case "merge", "mergeOverwrite":
		return cost{before: checkMerge}
	}
	if size := resultSize(name); size != nil {
		return cost{before: func(g *Guard, args []any) error {
			if err := g.Weigh(args); err != nil {
				return err
			}
			return g.Fits(size(g, args))
		}}
	}
	return cost{}
}

// resultSize returns a bound on the result of a function that can make far
// more than it is given, or nil for any other.
func resultSize(name string) func(g *Guard, args []any) float64 {
	switch name {
	case "repeat":
		return func(_ *Guard, a []any) float64 { return number(a[0]) * length(a[1]) }
	case "indent", "nindent":
		return func(_ *Guard, a []any) float64 { return number(a[0]) * (count(a[1], "\n") + 1) }
	case "replace":
		return func(_ *Guard, a []any) float64 { return count(a[2], a[0]) * length(a[1]) }
	case "wrapWith":
		return func(_ *Guard, a []any) float64 { return length(a[2]) / max(number(a[0]), 1) * 2 * length(a[1]) }
	case "join":
		return func(_ *Guard, a []any) float64 { return length(a[0]) * length(a[1]) }
	case "split", "splitList":
		return func(_ *Guard, a []any) float64 { return count(a[1], a[0]) * bytesPerItem }
	case "randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes":
		return func(_ *Guard, a []any) float64 { return number(a[0]) }
	case "until":
		return func(_ *Guard, a []any) float64 { return math.Abs(number(a[0])) * 8 }
	case "untilStep":
		return func(_ *Guard, a []any) float64 { return steps(number(a[0]), number(a[1]), number(a[2])) * 8 }
	case "seq":
		return seqSize
	case "printf":
		return printfSize
	case "regexReplaceAll", "regexReplaceAllLiteral":
		return replacementSize
	}
	return nil
}

func number(value any) float64 {
	n, _ := value.(int)
	return float64(n)
}

func length(value any) float64 {
	if v := reflect.ValueOf(value); v.Kind() == reflect.String || v.Kind() == reflect.Slice {
		return float64(v.Len())
	}
	return 0
}

func count(text, part any) float64 {
	whole, _ := text.(string)
	sought, _ := part.(string)
	return float64(strings.Count(whole, sought))
}

func steps(from, to, step float64) float64 {
	switch {
	case step == 0:
		return 0
	case math.Abs(to)+math.Abs(step) >= math.MaxInt64:
		return math.Inf(1) // The counter may wrap round and never arrive.
	}
	return (to - from) / step
}

func seqSize(_ *Guard, args []any) float64 {
	bounds, _ := args[0].([]int)
	const bytesPerNumber = 32
	switch len(bounds) {
	case 1:
		return math.Abs(float64(bounds[0])) * bytesPerNumber
	case 2:
		return math.Abs(steps(float64(bounds[0]), float64(bounds[1]), 1)) * bytesPerNumber
	case 3:
		return steps(float64(bounds[0]), float64(bounds[2]), float64(bounds[1])) * bytesPerNumber
	}
	return 0
}

// printfSize allows for widths, which apply to each item of a list, and for
// verbs that print one argument again.
func printfSize(g *Guard, args []any) float64 {
	format, _ := args[0].(string)
	widths, repeats := 0.0, 0.0
	for rest, found := format, true; found; {
		if _, rest, found = strings.Cut(rest, "%"); !found {
			break
		}
		options := rest[:len(rest)-len(strings.TrimLeft(rest, "+-# 0123456789.*[]"))]
		if strings.Contains(options, "[") {
			repeats++
		}
		if len(options) > 3 && !strings.HasPrefix(options, "[") || strings.Contains(options, "*") || len(options) > 6 {
			widths += math.Pow10(min(len(options), 6))
		}
		rest = strings.TrimPrefix(rest[len(options):], "%")
	}
	if widths+repeats == 0 {
		return 0
	}
	size := widths
	values, _ := args[1].([]any)
	for _, value := range values {
		weight := g.weight(value, 0)
		if _, isText := value.(string); !isText {
			size = max(size, widths*weight/bytesPerItem)
		}
		size = max(size, repeats*weight)
	}
	return size
}

func replacementSize(g *Guard, args []any) float64 {
	pattern, _ := args[0].(string)
	text, _ := args[1].(string)
	// Each reference to a group can repeat the whole text.
	groups, each := count(args[2], "$")*length(text), length(args[2])
	if bound := groups + each*(length(text)+1); bound <= float64(g.largest()) {
		return bound
	}
	matches := 0.0
	if compiled, err := regexp.Compile(pattern); err == nil {
		compiled.ReplaceAllStringFunc(text, func(string) string { matches++; return "" })
	}
	return groups + each*matches
}

// checkCopy charges for the whole of a value. A result is charged for its top alone.
func checkCopy(g *Guard, args []any) error { return g.Hold(args) }

// checkParse charges for the values that a text may come to.
func checkParse(g *Guard, args []any) error {
	text, _ := args[0].(string)
	size, err := g.limits.EstimateYAML("a text that "+g.what+" parses", []byte(text))
	if g.err == nil {
		g.err = err
	}
	return g.take(int(size.Bytes + size.Nodes*bytesPerItem))
}

// checkKeys weighs the keys of a dict, which are printed if they are not text.
func checkKeys(g *Guard, args []any) error {
	for i := 0; i < len(args); i += 2 {
		if _, isText := args[i].(string); !isText {
			if err := g.Weigh(args[i]); err != nil {
				return err
			}
		}
	}
	return g.take((len(args)/2 + 1) * bytesPerEntry)
}

// checkMerge follows only the keys that the maps share, as merging does, so
// that a context which refers to itself can still be merged into a new dict.
func checkMerge(g *Guard, args []any) error {
	sources, _ := args[1].([]map[string]any)
	for i, source := range sources {
		g.charge(len(source) * bytesPerEntry)
		g.overlap(args[0], source, 0)
		for _, earlier := range sources[:i] {
			g.overlap(earlier, source, 0)
		}
	}
	return g.Check()
}

func (g *Guard) overlap(a, b any, depth int) {
	into, from := asMap(a), asMap(b)
	if len(into) == 0 || len(from) == 0 || g.Check() != nil {
		return
	}
	if depth > g.limits.Nesting {
		_ = g.refuse("max-nesting", "merges maps that hold themselves, or nest more than %d levels", g.limits.Nesting)
		return
	}
	for key, value := range from {
		if _, shared := into[key]; !shared {
			g.charge(bytesPerEntry)
		}
		g.overlap(into[key], value, depth+1)
	}
}

func asMap(value any) map[string]any {
	if plain, isPlain := value.(map[string]any); isPlain {
		return plain
	}
	plainType := reflect.TypeFor[map[string]any]()
	if v := reflect.ValueOf(value); v.Kind() == reflect.Map && v.CanConvert(plainType) {
		return asMap(v.Convert(plainType).Interface())
	}
	return nil
}
