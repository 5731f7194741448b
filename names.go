package preflux

import (
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// These names let most programs import this package alone.
type (
	// A Config says which repository to look at, and what is known of its clusters.
	Config = option.Config
	// A Selector picks units. The zero value picks all.
	Selector = option.Selector
	// A File is YAML or JSON, with a name for messages.
	File = option.File
	// Limits bound the work that a repository can ask for. Zero means the default.
	Limits = option.Limits

	// A Report has each cluster's units with Flux's verdict, and the findings.
	Report = result.Report
	// A Cluster is what one entry directory leads to.
	Cluster = result.Cluster
	// A Unit is a Kustomization, HelmRelease or ResourceSet.
	Unit = result.Unit
	// A Finding is a problem in the repository. It holds no Secret's value.
	Finding = result.Finding
	// An Assumption is something that the verdict on a unit takes on trust.
	Assumption = result.Assumption
	// A Build is a Report with the objects that Flux would send.
	Build = result.Build
	// Rendered are the objects of one unit.
	Rendered = result.Rendered
	// An Object is an immutable Kubernetes object.
	Object = object.Object
	// A Difference is a Comparison, with what decides a command's exit status.
	Difference = result.Difference
	// A Comparison is what merging changes.
	Comparison = result.Comparison
	// A Change is an object that is added, changed or removed.
	Change = result.Change
	// An Explanation says where an object or a field came from.
	Explanation = result.Explanation
	// An Edit is a change to one file of the repository.
	Edit = result.Edit
	// A SeveralClustersError says that one cluster was asked for, and there are several.
	SeveralClustersError = result.SeveralClustersError
)

// Flux's verdicts on a unit.
const (
	Passed    = result.Passed
	Failed    = result.Failed
	Blocked   = result.Blocked
	Unchecked = result.Unchecked
	Suspended = result.Suspended
	Skipped   = result.Skipped
)

// The severities of a finding.
const (
	Error   = result.Error   // Flux fails
	Warning = result.Warning // Flux succeeds, with a result that nobody intended
)
