package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEffects(t *testing.T) {
	stored := func(uid, value string, metadata ...any) object {
		o := object{"metadata": object{"uid": uid}, "data": value, "status": uid + value}
		if len(metadata) > 0 {
			metadataOf(o)[metadata[0].(string)] = metadata[1]
		}
		return o
	}
	first := stored("1", "a")
	before := map[string]object{"same": first, "edited": first, "new uid": first, "gone": first, "going": first}
	after := map[string]object{
		"same":    stored("1", "a", "annotations", object{"reconcile.fluxcd.io/requestedAt": "now"}),
		"edited":  stored("1", "b"),
		"new uid": stored("2", "a"),
		"going":   stored("1", "a", "deletionTimestamp", "now"),
		"new":     first,
	}
	want := object{"edited": "update", "new uid": "replace", "gone": "delete", "going": "delete", "new": "create"}
	if diff := cmp.Diff(want, effects(before, after)); diff != "" {
		t.Error(diff)
	}
}
