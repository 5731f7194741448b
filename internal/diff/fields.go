package diff

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A fieldChange is a difference within an object, with where it is on each side.
type fieldChange struct {
	result.Field
	oldPath, newPath object.Path
}

// A place is where two values are, which in a list may be at different indexes.
type place struct {
	label    string
	old, new object.Path
}

func (p place) key(key string) place {
	step := object.Path{key}.String()
	if p.label != "" && !strings.HasPrefix(step, "[") {
		step = "." + step
	}
	return place{p.label + step, p.old.Child(key), p.new.Child(key)}
}

func (p place) item(name any, oldIndex, newIndex int) place {
	return place{fmt.Sprintf("%s[%v]", p.label, name), p.old.Index(oldIndex), p.new.Index(newIndex)}
}

type fieldList []fieldChange

func (l *fieldList) add(at place, status result.ChangeStatus, before, after any) {
	field := result.Field{Path: at.label, Status: status, Old: before, New: after}
	*l = append(*l, fieldChange{field, at.old, at.new})
}

func compareFields(before, after map[string]any) []fieldChange {
	var list fieldList
	list.maps(place{}, before, after)
	return list
}

func (l *fieldList) values(at place, before, after any) {
	switch before := before.(type) {
	case map[string]any:
		if after, isMap := after.(map[string]any); isMap {
			l.maps(at, before, after)
			return
		}
	case []any:
		if after, isList := after.([]any); isList {
			l.lists(at, before, after)
			return
		}
	}
	l.add(at, result.Changed, before, after)
}

func (l *fieldList) maps(at place, before, after map[string]any) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		oldValue, had := before[key]
		switch newValue, has := after[key]; {
		case !had:
			l.add(at.key(key), result.Added, nil, newValue)
		case !has:
			l.add(at.key(key), result.Removed, oldValue, nil)
		case !reflect.DeepEqual(oldValue, newValue):
			l.values(at.key(key), oldValue, newValue)
		}
	}
}

func (l *fieldList) lists(at place, before, after []any) {
	for _, key := range []string{
		"name", "mountPath", "containerPort", "port", "alert", "record", "host", "key", "secretKey",
	} {
		if oldNames, named := namesOf(before, key); named {
			if newNames, named := namesOf(after, key); named {
				l.namedItems(at, key, before, after, oldNames, newNames)
				return
			}
		}
	}
	for _, d := range lcs.DiffLines(encodeEach(before), encodeEach(after)) {
		i, j := d.Start, d.ReplStart
		for ; i < d.End && j < d.ReplEnd; i, j = i+1, j+1 {
			if !reflect.DeepEqual(before[i], after[j]) {
				l.values(at.item(j, i, j), before[i], after[j])
			}
		}
		for ; i < d.End; i++ {
			l.add(at.item(i, i, j), result.Removed, before[i], nil)
		}
		for ; j < d.ReplEnd; j++ {
			l.add(at.item(j, i, j), result.Added, nil, after[j])
		}
	}
}

// namesOf returns the index of each item by its value for a key, if that tells
// all the items apart.
func namesOf(items []any, key string) (_ map[any]int, named bool) {
	var names map[any]int
	for i, item := range items {
		name, _ := object.Get(object.Map(item), key)
		switch name.(type) {
		case string, int64:
		default:
			return nil, false
		}
		if names == nil {
			names = make(map[any]int, len(items))
		}
		names[name] = i
	}
	return names, len(names) == len(items)
}

func (l *fieldList) namedItems(at place, key string, before, after []any, oldNames, newNames map[any]int) {
	var oldOrder, newOrder []any
	for i, item := range before {
		name := object.Map(item)[key]
		if _, kept := newNames[name]; kept {
			oldOrder = append(oldOrder, name)
		} else {
			l.add(at.item(fmt.Sprintf("%s=%v", key, name), i, i), result.Removed, item, nil)
		}
	}
	for j, item := range after {
		name := object.Map(item)[key]
		i, kept := oldNames[name]
		here := at.item(fmt.Sprintf("%s=%v", key, name), i, j)
		if !kept {
			l.add(here, result.Added, nil, item)
			continue
		}
		newOrder = append(newOrder, name)
		if !reflect.DeepEqual(before[i], item) {
			l.values(here, before[i], item)
		}
	}
	// Order matters for init containers, and for variables that refer to others.
	if !slices.Equal(oldOrder, newOrder) {
		l.add(at, result.Reordered, oldOrder, newOrder)
	}
}

func encodeEach(items []any) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		text, _ := object.EncodeJSON(item) // It was decoded from JSON.
		texts[i] = string(text)
	}
	return texts
}
