package result

import (
	"fmt"
	"slices"
	"strings"
)

// A Group is the findings that say one thing, in whatever clusters, units and objects. Its
// Finding is the first of them, with the blocked units of all.
type Group struct {
	Finding
	Clusters, Units, Objects []string
}

// An Identity is equal for the findings that say one thing.
type Identity struct {
	pos                    Pos
	severity               Severity
	rule, message, details string
}

// Identity tells the finding from those that say something else. Errors with other
// notes or hints may need other fixes, but a warning on one line is one warning.
func (f Finding) Identity() Identity {
	identity := Identity{pos: f.Pos, severity: f.Severity, rule: f.Rule, message: f.Message}
	// One line, as of a patch, may do the same to many objects.
	if f.Object != "" && f.Line > 0 {
		identity.message = strings.ReplaceAll(f.Message, f.Object, "")
	}
	if f.Severity == Error {
		identity.details = fmt.Sprintf("%q %#v", f.Hint, f.Notes)
	}
	return identity
}

// GroupFindings merges the findings that say one thing, and keeps their order.
func GroupFindings(findings []Finding) []*Group {
	type member struct {
		group      *Group
		list, name string
	}
	listed := map[member]bool{}
	add := func(group *Group, list string, to *[]string, names ...string) {
		for _, name := range names {
			if key := (member{group, list, name}); name != "" && !listed[key] {
				listed[key] = true
				*to = append(*to, name)
			}
		}
	}

	var groups []*Group
	known := map[Identity]*Group{}
	for _, f := range findings {
		identity := f.Identity()
		group := known[identity]
		if group == nil {
			group = &Group{Finding: f}
			group.Blocks = nil
			known[identity] = group
			groups = append(groups, group)
		}
		add(group, "blocks", &group.Blocks, f.Blocks...)
		add(group, "units", &group.Units, f.Unit)
		add(group, "clusters", &group.Clusters, slices.Concat([]string{f.Cluster}, f.AlsoIn)...)
		if f.Object != "" && strings.Contains(f.Message, f.Object) {
			add(group, "objects", &group.Objects, f.Object)
		}
		for _, other := range f.Others {
			add(group, "units", &group.Units, other.Unit)
			add(group, "clusters", &group.Clusters, other.Cluster)
		}
	}
	return groups
}

// MergeCauses returns the findings with each cause only once, in the place of the first
// finding that has it.
func MergeCauses(findings []Finding) []Finding {
	type cause struct {
		rule, text string
		severity   Severity
		isNew      bool // What a change brings must not hide behind what was there.
	}
	merged := make([]Finding, 0, len(findings))
	indexOf := map[cause]int{}
	for _, f := range findings {
		key := cause{f.Rule, f.Cause, f.Severity, f.New != nil && *f.New}
		i, known := indexOf[key]
		if !known || f.Cause == "" {
			indexOf[key] = len(merged)
			f.Blocks, f.Others = slices.Clip(f.Blocks), slices.Clip(f.Others)
			merged = append(merged, f)
			continue
		}
		first := &merged[i]
		for _, cluster := range slices.Concat([]string{f.Cluster}, f.AlsoIn) {
			first.Others = append(first.Others, Occurrence{
				Cluster: cluster, Unit: f.Unit, Object: f.Object, Field: f.Field, Pos: f.Pos, Message: f.Message,
			})
		}
		first.Blocks = append(first.Blocks, f.Blocks...)
		first.Fixable = first.Fixable || f.Fixable
	}
	for _, i := range indexOf {
		if first := &merged[i]; len(first.Others) > 0 {
			first.Blocks = slices.Compact(slices.Sorted(slices.Values(first.Blocks)))
		}
	}
	return merged
}
