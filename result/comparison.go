package result

import (
	"strings"

	"github.com/preflux/preflux/object"
)

// A Difference is a [Comparison], with what decides a command's exit status.
type Difference struct {
	Comparison
	// Failed says that the change brings a finding as severe as the run was told to fail on,
	// or reaches a unit that cannot be rendered. Incomplete says that Preflux could not do its job.
	Failed, Incomplete bool
	// Inconclusive says that it has failed for nothing else.
	Inconclusive bool
}

// A Comparison is what merging changes in all of a repository's clusters.
type Comparison struct {
	Base string `json:"base,omitempty"` // names the other side
	// Several says that the repository has more than one cluster.
	Several    bool          `json:"-"`
	Findings   []Finding     `json:"findings"`
	Changes    []Change      `json:"changes"`
	Images     []ImageChange `json:"images"`
	Uncompared []Uncompared  `json:"uncompared"`
	// Clusters have each unit's verdict after the merge.
	Clusters []Cluster `json:"clusters"`
	// Assumptions are what was taken on trust for the units that the change reaches.
	Assumptions []Assumption `json:"assumptions"`
	// Rules are those that the findings may name.
	Rules []Rule `json:"-"`
	// Links says where the files of each side can be seen on the web, if that is known.
	Links Links `json:"-"`
}

// Links are URLs to which a file's path from the top of the repository can be added.
type Links struct{ Base, Head string }

// An Effect says what a merge does to an object in the cluster.
type Effect string

// The effects.
const (
	Create   Effect = "create"
	Update   Effect = "update"
	Delete   Effect = "delete"
	Replace  Effect = "replace" // deleted and made again
	Orphan   Effect = "orphan"  // gone from Git, but still in the cluster
	NoEffect Effect = "none"
)

// A ChangeStatus says what the manifests do with an object or a field.
type ChangeStatus string

// The statuses of a change. Only a field can be reordered, and only an object with an effect
// is listed as unchanged.
const (
	Added     ChangeStatus = "added"
	Changed   ChangeStatus = "changed"
	Removed   ChangeStatus = "removed"
	Reordered ChangeStatus = "reordered"
	Unchanged ChangeStatus = "unchanged"
)

// A Change is an object that differs. Units are named as KIND/NAMESPACE/NAME.
type Change struct {
	Cluster string `json:"cluster"`
	Unit    string `json:"unit"`
	// Parents are the units that lead to Unit, the root first.
	Parents []string `json:"parents,omitempty"`
	// MovedFrom is the unit that had the object before, if that was another.
	MovedFrom string `json:"movedFrom,omitempty"`
	Target    string `json:"target,omitempty"`

	APIVersion string       `json:"apiVersion"`
	Kind       string       `json:"kind"`
	Namespace  string       `json:"namespace"`
	Name       string       `json:"name"`
	Status     ChangeStatus `json:"status"`
	Effect     Effect       `json:"effect"`
	// Reason explains an effect that the status does not.
	Reason string `json:"reason,omitempty"`
	// Restarts says that a workload's Pods are replaced.
	Restarts bool `json:"restarts,omitempty"`
	// ReadBy counts the units that read a Secret whose encrypted values have changed.
	ReadBy int `json:"readBy,omitempty"`

	// Old and New are stripped, and have their secrets hidden. One is nil if the object is added or removed.
	Old    *object.Object `json:"old"`
	New    *object.Object `json:"new"`
	Fields []Field        `json:"fields,omitempty"` // of a changed object
}

// Object returns KIND/NAMESPACE/NAME, or KIND/NAME without a namespace.
func (c Change) Object() string {
	return object.ID{Kind: c.Kind, Namespace: c.Namespace, Name: c.Name}.String()
}

// A Field is one difference within an object.
type Field struct {
	// Path names a list's item by its name where it has one, as in
	// spec.containers[name=app].image.
	Path   string       `json:"path"`
	Status ChangeStatus `json:"status"`
	// Old and New are JSON-shaped. For a reordered list they are its items' names.
	Old any `json:"old"`
	New any `json:"new"`
}

// An ImageChange is a container image that a unit begins to use, stops using,
// or uses in another version.
type ImageChange struct {
	Cluster string `json:"cluster"`
	Unit    string `json:"unit"`
	Old     string `json:"old,omitempty"`
	New     string `json:"new,omitempty"`
}

// ImageRepository returns an image's reference without its tag and digest.
func ImageRepository(image string) string {
	name, _, _ := strings.Cut(image, "@")
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		return name[:colon]
	}
	return name
}

// Uncompared is a unit that is left out because one side does not render.
type Uncompared struct {
	Cluster string `json:"cluster"`
	Unit    string `json:"unit"`
	Side    string `json:"side"` // "base" or "head"
	Reason  string `json:"reason"`
}
