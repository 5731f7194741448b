package object

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// People and Kubernetes write a field as in spec.containers[0].image, with
// [name=app] or just the name for an item, and with or without brackets and quotes
// around a key that holds dots. So the value decides where each step ends.

// Locate returns the path that a field's name stands for, and how many of its steps
// the value has.
func Locate(value any, field string) (at Path, found int) {
	exists := true
	for field = strings.TrimLeft(field, "."); field != ""; {
		readings := readStep(value, field)
		if exists && len(readings) > 0 {
			found++
		} else {
			exists = false
			readings = cutStep(field)
			readings = readings[len(readings)-1:]
		}
		at = append(at, readings[0].step)
		value, _ = Get(value, readings[0].step)
		field = readings[0].rest
	}
	return at, found
}

// Match returns the paths of all the fields that a pattern stands for. In a pattern, a
// star is any key or item, and a list without an index stands for each of its items.
func Match(value any, pattern string) []Path {
	pattern = strings.TrimLeft(pattern, ".")
	if pattern == "" {
		return []Path{nil}
	}
	readings := readStep(value, pattern)
	cuts := cutStep(pattern)
	shortest := cuts[len(cuts)-1]
	_, isList := value.([]any)
	switch {
	case shortest.step == "*":
		for _, step := range Steps(value) {
			readings = append(readings, reading{step, shortest.rest})
		}
	case isList && !slices.ContainsFunc(readings, func(r reading) bool {
		return r.step == shortest.step || pattern[0] == '['
	}):
		for _, step := range Steps(value) {
			readings = append(readings, reading{step, pattern})
		}
	}

	var paths []Path
	for _, r := range readings {
		inner, _ := Get(value, r.step)
		for _, below := range Match(inner, r.rest) {
			paths = append(paths, Path{r.step}.Child(below...))
		}
	}
	return paths
}

// Steps returns the keys of a map or the indexes of a list, in order.
func Steps(value any) []string {
	steps := slices.Sorted(maps.Keys(Map(value)))
	for i := range List(value) {
		steps = append(steps, strconv.Itoa(i))
	}
	return steps
}

// A reading is one way to split a field's name into its first step and the rest.
type reading struct{ step, rest string }

// cutStep returns the ways to split a name, the longest step first.
func cutStep(field string) []reading {
	after := func(rest string) string { return strings.TrimLeft(rest, ".") }
	if inside, bracketed := strings.CutPrefix(field, "["); bracketed {
		if quoted, err := strconv.QuotedPrefix(inside); err == nil && quoted[0] == '"' {
			step, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it.
			return []reading{{step, after(strings.TrimPrefix(inside[len(quoted):], "]"))}}
		}
		step, rest, _ := strings.Cut(inside, "]")
		return []reading{{step, after(rest)}}
	}
	readings := []reading{{field, ""}}
	for end := len(field) - 1; end > 0; end-- {
		if field[end] == '.' || field[end] == '[' {
			readings = append(readings, reading{field[:end], after(field[end:])})
		}
	}
	return readings
}

// readStep returns those ways to split a name whose first step the value has.
func readStep(value any, field string) []reading {
	var readings []reading
	for _, r := range cutStep(field) {
		if _, found := Get(value, r.step); found {
			readings = append(readings, r)
		} else if i := itemCalled(List(value), r.step); i >= 0 {
			readings = append(readings, reading{strconv.Itoa(i), r.rest})
		}
	}
	return readings
}

// itemCalled returns the index of the item that NAME or KEY=VALUE stands for, or -1.
func itemCalled(items []any, name string) int {
	key, wanted, hasKey := strings.Cut(name, "=")
	if !hasKey {
		key, wanted = "name", name
	}
	return slices.IndexFunc(items, func(item any) bool {
		value, found := Map(item)[key]
		return found && fmt.Sprint(value) == wanted
	})
}
