package guard

import (
	"maps"
	"slices"
)

// SortedKeys stands for sprig's keys, which follows the map's random order.
func SortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

// SortedValues does the same for sprig's values.
func SortedValues(dict map[string]any) []any {
	values := make([]any, 0, len(dict))
	for _, key := range SortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
