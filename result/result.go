// Package result holds what a run comes to, as plain data.
//
// The library returns these types, and package report prints them. Their JSON
// is part of the command's output. Only a [Build] can hold a Secret's value.
package result

import (
	"fmt"
	"strings"

	"github.com/preflux/preflux/object"
)

// A Status is Flux's verdict on a unit.
type Status string

// The verdicts.
const (
	Passed    Status = "passed"
	Failed    Status = "failed"
	Blocked   Status = "blocked"   // by a failed parent, source or dependency
	Unchecked Status = "unchecked" // a source does not answer
	Suspended Status = "suspended"
	Skipped   Status = "skipped" // not selected
)

// A Report is the clusters of a repository, and what is wrong with them.
type Report struct {
	Clusters []Cluster `json:"clusters"`
	Findings []Finding `json:"findings"`
	// Assumptions are what was taken on trust, and Assumed counts them.
	Assumptions []Assumption `json:"assumptions"`
	Assumed     Assumed      `json:"assumed"`
	// Silenced counts the findings that comments and the configuration left out.
	Silenced int `json:"silenced,omitempty"`
	// Failed says that some finding is as severe as the run was told to fail on.
	Failed bool `json:"failed"`
	// Incomplete says that Preflux could not do its job for some unit, as when a
	// source does not answer. A finding says why.
	Incomplete bool `json:"incomplete,omitempty"`
	// Inconclusive says that this is all that it has failed for.
	Inconclusive bool `json:"inconclusive,omitempty"`
	// Rules are those that the findings may name.
	Rules []Rule `json:"-"`
}

// A Cluster is what one entry directory leads to.
type Cluster struct {
	Name string `json:"name"`
	// Path is the entry directory, and SourceRoot the top of the cluster's own
	// source. Both are relative to the repository's root.
	Path       string `json:"path"`
	SourceRoot string `json:"sourceRoot"`
	// Source stands for the working tree, as KIND/NAMESPACE/NAME.
	Source string `json:"source"`
	// Root says how the cluster starts: "Kustomization", "FluxInstance", "appliedAs" or "implicit".
	Root         string          `json:"root"`
	FluxVersion  string          `json:"fluxVersion,omitempty"` // if it is stated
	KubeVersion  string          `json:"kubeVersion"`
	FeatureGates map[string]bool `json:"featureGates,omitempty"`

	Units   []Unit   `json:"units,omitempty"` // parents first
	Sources []Source `json:"sources,omitempty"`
}

// A Unit is a Kustomization, HelmRelease or ResourceSet. It names other units
// and sources as KIND/NAMESPACE/NAME.
type Unit struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Status    Status `json:"status"`

	Parent    string   `json:"parent,omitempty"`
	DependsOn []string `json:"dependsOn,omitempty"`
	BlockedBy string   `json:"blockedBy,omitempty"`
	// AlreadyFailing says that all of a failed unit's errors are on the base too.
	AlreadyFailing bool `json:"alreadyFailing,omitempty"`
	// Target names the kubeConfig by which it applies to another cluster.
	Target string `json:"target,omitempty"`

	Source  string `json:"source,omitempty"`
	Path    string `json:"path,omitempty"` // of a Kustomization
	Chart   string `json:"chart,omitempty"`
	Version string `json:"version,omitempty"` // of the chart

	Objects int      `json:"objects"`
	Images  []string `json:"images,omitempty"` // only where they were asked for

	// These too are set only where they were asked for.
	Variables []Variable     `json:"variables,omitempty"` // of a Kustomization
	Inventory []Entry        `json:"inventory,omitempty"`
	Values    map[string]any `json:"values,omitempty"` // of a HelmRelease, merged
}

// A Variable is one of a Kustomization's postBuild variables.
type Variable struct {
	Name string `json:"name"`
	// Value hides what comes from a Secret. It is a placeholder if only the cluster has it.
	Value string `json:"value"`
	// From is "substitute", or the ConfigMap or Secret that sets it, at Pos. It is empty
	// for a variable that is used and is not known to be set.
	From string `json:"from,omitempty"`
	Pos
	// Overrides names the earlier sources that set it too.
	Overrides []string `json:"overrides,omitempty"`
	Used      bool     `json:"used"`
}

// An Entry names an object that a unit applies.
type Entry struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// ID returns KIND/NAMESPACE/NAME.
func (u Unit) ID() string { return u.Kind + "/" + u.Namespace + "/" + u.Name }

// A Source is one of Flux's sources.
type Source struct {
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	URL       string   `json:"url,omitempty"` // without credentials
	Ref       string   `json:"ref,omitempty"`
	Local     bool     `json:"local"` // it is read from the working tree or --source
	UsedBy    []string `json:"usedBy,omitempty"`
}

// A Build is the objects that Flux would send.
type Build struct {
	Report
	Units []Rendered
}

// Rendered are the objects of one unit.
type Rendered struct {
	Cluster string
	Unit    object.ID
	Objects []*object.Object
	// YAML has one document for each object, if it was asked for.
	YAML [][]byte
	// Secrets is how many Secrets were left out, and Withheld are the objects
	// that were left out because they hold a placeholder.
	Secrets  int
	Withheld []object.ID
	StandIns []string // the placeholders in the objects, whether withheld or not
	// Unsteady says that a Secret has a value from a chart's random or certificate
	// functions, which give fixed results here.
	Unsteady bool
}

// An Explanation says where an object came from.
type Explanation struct {
	Cluster    string `json:"cluster"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// Chain has the units that led to the object, the root first.
	Chain []Link `json:"chain"`
	// Field and its final Value, as JSON, are set if a field was asked for.
	Field string `json:"field,omitempty"`
	Value string `json:"value,omitempty"`
	// Steps made or changed the object or the field, in order.
	Steps []Step `json:"steps"`

	// State is set if the object is a unit, and no field was asked for.
	State *UnitState `json:"state,omitempty"`
}

// A UnitState is how a unit fares.
type UnitState struct {
	Unit

	// Dependencies are the units of its dependsOn. One that does not exist has no status.
	Dependencies []Dependency `json:"dependencies,omitempty"`
	// Findings are its own, and the errors of the unit that blocks it.
	Findings []Finding `json:"findings,omitempty"`
}

// A Dependency is a unit that another waits for.
type Dependency struct {
	Unit   string `json:"unit"`
	Status Status `json:"status,omitempty"`
}

// A FileUse says what one unit makes of a file.
type FileUse struct {
	File    string `json:"file"`
	Cluster string `json:"cluster"`
	Unit    string `json:"unit"`
	// As is "resource", "kustomization", "patch", "generator input", "chart file" or "input".
	As string `json:"as"`
	// Objects are those that the file makes, or may change.
	Objects []string `json:"objects"`
	// Feeds names the units that those objects define, or that read one of them.
	Feeds []string `json:"feeds,omitempty"`
	// Failed says that the unit does not render, so that its objects are not known.
	Failed bool `json:"failed,omitempty"`
}

// A Link is a unit, and where it is defined.
type Link struct {
	Unit string `json:"unit"`
	Pos
}

// A Step is one thing that made or changed an object or a field.
type Step struct {
	// Kind is "base", "generator", "patch", "transformer", "variable", "template",
	// "value", "post-renderer" or "flux".
	Kind string `json:"kind"`
	Pos
	Message string `json:"message"`
	Value   string `json:"value,omitempty"` // the field's after this step, as JSON
}

// An Edit is a change that fix makes to one file.
type Edit struct {
	// Root is the repository's, on disk. Before is empty for a new file.
	Root   string    `json:"-"`
	File   string    `json:"file"`
	Before string    `json:"-"`
	After  string    `json:"-"`
	Fixes  []Finding `json:"fixes"`
}

// A FixPlan is the edits that fix would make, with a form of them that is safe to show.
type FixPlan struct {
	// Edits hold whole files, Secrets included.
	Edits []Edit
	// Preview has the same edits without the lines that may hold a Secret's value.
	// It has no Root, and is not to be applied.
	Preview []Edit
	// Left is what is reported once the edits are made.
	Left *Report
}

// A SeveralClustersError says that one cluster was asked for, and the path leads to several.
type SeveralClustersError struct {
	Paths []string // from the repository's root
}

func (e *SeveralClustersError) Error() string {
	return fmt.Sprintf("there are %d clusters:\n  %s", len(e.Paths), strings.Join(e.Paths, "\n  "))
}
