package mask

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// lastApplied is where kubectl keeps a copy of an object, data included.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Fields returns a copy of an object in which secrets are hidden in every key
// and scalar, and so is each value of a Secret's data and stringData. That goes
// for a Secret inside another object too, and holds for a nil *Masker.
func (m *Masker) Fields(fields map[string]any) map[string]any {
	if fields == nil {
		return nil
	}
	masked := m.fields(fields, m.Value)
	if fields["kind"] != "Secret" {
		return masked
	}
	for section := range fields {
		if !strings.Contains(strings.ToLower(section), "data") || section == "metadata" {
			continue // The others are data and stringData, however they are spelt.
		}
		if data, isMap := fields[section].(map[string]any); isMap {
			masked[m.Text(section)] = m.fields(data, func(any) any { return Hidden })
		} else if fields[section] != nil {
			masked[m.Text(section)] = Hidden
		}
	}
	if metadata, isMap := masked["metadata"].(map[string]any); isMap {
		if annotations, _ := metadata["annotations"].(map[string]any); annotations[lastApplied] != nil {
			annotations[lastApplied] = Hidden
		}
	}
	return masked
}

func (m *Masker) fields(fields map[string]any, value func(any) any) map[string]any {
	masked := make(map[string]any, len(fields))
	secretKeys := map[string]string{}
	for key, field := range fields {
		if shown := m.Text(key); shown == key {
			masked[key] = value(field)
		} else {
			secretKeys[key] = shown
		}
	}
	// Keys that come to look alike must not lose each other's values.
	for i, key := range slices.Sorted(maps.Keys(secretKeys)) {
		shown := secretKeys[key]
		if _, taken := masked[shown]; taken {
			shown = fmt.Sprintf("%s (%d)", shown, i+1)
		}
		masked[shown] = value(fields[key])
	}
	return masked
}

// Value is [Masker.Fields] for any JSON-shaped value. A number or boolean that
// is a secret becomes a string.
func (m *Masker) Value(value any) any {
	switch value := value.(type) {
	case nil:
		return nil
	case string:
		return m.Text(value)
	case map[string]any:
		return m.Fields(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = m.Value(item)
		}
		return items
	}
	if m != nil {
		if text := scalarText(value); m.Text(text) != text {
			return m.Text(text)
		}
	}
	return value
}
