package result

import (
	"fmt"
	"slices"
)

// A Group is the findings that say one thing, in whatever clusters and units. Its
// Finding is the first of them, with the blocked units of all.
type Group struct {
	Finding
	Clusters, Units []string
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
	}
	return groups
}
