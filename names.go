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
	// A Selector selects units by kind, name, namespace or labels. The zero value selects all.
	Selector = option.Selector
	// A File is YAML or JSON, with a name for messages.
	File = option.File
	// Limits cap the time, memory and file sizes that a repository can use. Zero means the default.
	Limits = option.Limits

	// A Report has the status of each unit in each cluster, and the findings.
	Report = result.Report
	// A Cluster has the units that Flux reconciles from one directory, such as clusters/prod.
	Cluster = result.Cluster
	// A Unit is a Kustomization, HelmRelease or ResourceSet.
	Unit = result.Unit
	// A Finding is a problem in the repository. It never contains a Secret's value.
	Finding = result.Finding
	// An Assumption is something that Preflux could not check, such as that a Secret exists in the cluster.
	Assumption = result.Assumption
	// A Build is a Report with the objects that Flux would send.
	Build = result.Build
	// Rendered has the objects of one unit.
	Rendered = result.Rendered
	// An Object is an immutable Kubernetes object.
	Object = object.Object
	// A Difference is a Comparison, with the fields that decide the command's exit status.
	Difference = result.Difference
	// A Comparison says what a merge does to the running cluster.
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

// The statuses of a unit.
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
	Warning = result.Warning // Flux succeeds, but the result is probably not what was intended
)
