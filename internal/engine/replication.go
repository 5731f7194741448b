package engine

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/preflux/preflux/object"
)

// The annotations by which Reflector, kubernetes-replicator and Config Syncer copy
// ConfigMaps and Secrets to other namespaces.
const (
	reflection    = "reflector.v1.k8s.emberstack.com/reflection-"
	reflects      = "reflector.v1.k8s.emberstack.com/reflects"
	replicate     = "replicator.v1.mittwald.de/replicate-"
	replicateFrom = replicate + "from"
	syncTo        = "kubed.appscode.com/sync"
)

// replicateTo are those of them that push an object.
var replicateTo = []string{reflection + "auto-enabled", replicate + "to", replicate + "to-matching", syncTo}

// A replication says which namespaces get a copy. The zero value is all of them.
type replication struct {
	// allowed and wanted are lists of regular expressions for their names.
	allowed, wanted string
	selector        string // for their labels
}

// replicationIn finds the annotations that push an object. A custom resource has
// them in the template of the Secret that it makes.
func replicationIn(fields map[string]any) (_ replication, found bool) {
	var annotations map[string]any
	object.Leaves(fields, func(at object.Path, _ any) {
		if slices.Contains(replicateTo, at[len(at)-1]) {
			annotations = object.Map(fields, at[:len(at)-1]...)
		}
	})
	text := func(key string) string { return object.String(annotations, key) }
	isOn := func(key string) bool {
		on, _ := strconv.ParseBool(strings.ToLower(text(key))) // Anything else is off.
		return on
	}
	_, syncs := annotations[syncTo]
	switch {
	case isOn(reflection+"allowed") && isOn(reflection+"auto-enabled"):
		return replication{
			allowed: text(reflection + "allowed-namespaces"), wanted: text(reflection + "auto-namespaces"),
		}, true
	case text(replicate+"to") != "" && text(replicate+"to-matching") != "":
		return replication{}, true // Either is enough.
	case text(replicate+"to") != "" || text(replicate+"to-matching") != "":
		return replication{wanted: text(replicate + "to"), selector: text(replicate + "to-matching")}, true
	case syncs && text(syncTo) != "false":
		return replication{selector: strings.TrimPrefix(text(syncTo), "true")}, true
	}
	return replication{}, false
}

func (r replication) reaches(s *state, namespace string) bool {
	if !matchesAny(r.allowed, namespace) || !matchesAny(r.wanted, namespace) {
		return false
	}
	declared := s.place("").objects[object.ID{Kind: "Namespace", Name: namespace}]
	if r.selector == "" || declared.Object == nil { // Its labels are not known.
		return true
	}
	selector, err := labels.Parse(r.selector)
	own := labels.Set{"kubernetes.io/metadata.name": namespace}
	for key, value := range object.Map(declared.Fields(), "metadata", "labels") {
		own[key] = object.String(value)
	}
	return err == nil && selector.Matches(own)
}

// matchesAny reports whether a name fits one of a list of patterns, if there are any.
func matchesAny(patterns, name string) bool {
	return patterns == "" || slices.ContainsFunc(strings.Split(patterns, ","), func(pattern string) bool {
		matches, _ := regexp.MatchString("^(?:"+strings.TrimSpace(pattern)+")$", name) // A bad one matches nothing.
		return matches
	})
}
