package object

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Path leads to a field. A step is a map key or, in a list, a decimal index.
type Path []string

// Child returns a new path that is longer by the given steps.
func (p Path) Child(steps ...string) Path { return slices.Concat(p, steps) }

// Index returns a new path to an item of the list at p.
func (p Path) Index(i int) Path { return p.Child(strconv.Itoa(i)) }

// HasPrefix reports whether p leads to prefix or to something inside it.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// String writes the path as in spec.ports[0].name or data["app.conf"].
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case step != "" && strings.Trim(step, "0123456789") == "":
			text.WriteString("[" + step + "]")
		case step == "" || strings.ContainsAny(step, ".[]\" \n"):
			text.WriteString("[" + strconv.Quote(step) + "]")
		case i > 0:
			text.WriteString("." + step)
		default:
			text.WriteString(step)
		}
	}
	return text.String()
}

// Get returns what the steps lead to in a JSON-shaped value.
func Get(value any, steps ...string) (any, bool) {
	for _, step := range steps {
		switch container := value.(type) {
		case map[string]any:
			var found bool
			if value, found = container[step]; !found {
				return nil, false
			}
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(container) {
				return nil, false
			}
			value = container[i]
		default:
			return nil, false
		}
	}
	return value, true
}

// Set replaces the value at path, whose parent must exist.
func Set(root any, path Path, value any) {
	parent, _ := Get(root, path[:len(path)-1]...)
	switch last := path[len(path)-1]; container := parent.(type) {
	case map[string]any:
		container[last] = value
	case []any:
		if i, err := strconv.Atoi(last); err == nil && i >= 0 && i < len(container) {
			container[i] = value
		}
	}
}

func as[T any](value any, steps []string) T {
	found, _ := Get(value, steps...)
	typed, _ := found.(T)
	return typed
}

// String returns the string that the steps lead to, or "".
func String(value any, steps ...string) string { return as[string](value, steps) }

// Bool returns the boolean that the steps lead to, or false.
func Bool(value any, steps ...string) bool { return as[bool](value, steps) }

// Map returns the map that the steps lead to, or nil.
func Map(value any, steps ...string) map[string]any { return as[map[string]any](value, steps) }

// List returns the list that the steps lead to, or nil.
func List(value any, steps ...string) []any { return as[[]any](value, steps) }

// Leaves calls visit for every scalar in a JSON-shaped value, in key order.
// The path is valid only during the call.
func Leaves(value any, visit func(path Path, leaf any)) { leaves(make(Path, 0, 16), value, visit) }

func leaves(path Path, value any, visit func(Path, any)) {
	switch container := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(container)) {
			leaves(append(path, key), container[key], visit)
		}
	case []any:
		for i, item := range container {
			leaves(append(path, strconv.Itoa(i)), item, visit)
		}
	default:
		visit(path, value)
	}
}
