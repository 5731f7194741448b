package apiserver

import (
	"maps"
	"sync"
)

// rules holds what the server demands of Go types, by names such as
// core/v1.Container. A rule runs wherever an object has a value of its type.
type rules map[string]func(*node)

var builtinRules = sync.OnceValue(func() rules {
	all := rules{"meta/v1.LabelSelector": checkSelector}
	for _, some := range []rules{
		containerRules(), podRules(), workloadRules(), networkRules(), storageRules(), clusterRules(),
	} {
		maps.Copy(all, some)
	}
	return all
})

// requires returns the rule that some fields are set.
func requires(names ...string) func(*node) {
	return func(n *node) { n.require(names...) }
}

func checkBuiltin(n *node, s *shape) {
	if s.strict && !n.set() {
		n.unsupported(s.values)
	} else if s.values != nil {
		n.among(s.values...)
	}
	if s.form < listForm || n.unknown() {
		return
	}
	if rule := builtinRules()[s.name]; rule != nil {
		rule(n)
	}
	for child := range n.children() {
		// A null item of a list is read as an empty one.
		if declared := s.child(child.step); declared != nil && (child.value != nil || s.form == listForm) {
			checkBuiltin(child, declared)
		}
	}
}
