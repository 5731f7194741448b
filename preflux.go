// Package preflux tells, without a cluster, what Flux will apply from a GitOps
// repository, whether it will succeed, and why.
//
// Start with [Test], [Render] or [Diff]. Each takes [Options] and returns plain
// data. A mistake in the repository is a [Finding] in the result; an error means
// that the job could not be done.
//
// Calls may run at once. They print nothing and change no setting of the
// process, and only [Apply] writes outside the cache. kustomize and Helm do write
// their own warnings, to os.Stderr and through log and log/slog.
package preflux

import (
	"context"
	"net"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/diff"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/result"
)

// Options say what to look at, and what is known of the cluster. The zero value
// looks at every cluster below the working directory. What is left zero is taken
// from the repository's .preflux.yaml, and lists are added to that file's.
type Options struct {
	// Path is a cluster's entry directory, or a directory above one or several.
	Path string
	// Base is a Git revision, and PathOrig a directory, to compare with. Outside
	// [Diff], either narrows the result to the units that the change reaches.
	Base, PathOrig string
	Select         Selector

	KubeVersion  string
	APIVersions  []string        // GROUP/VERSION or GROUP/VERSION/KIND
	FeatureGates map[string]bool // Flux's, where the repository does not say
	// Supply has objects that are in the cluster but not in Git.
	Supply []File
	// Sources maps KIND/NAMESPACE/NAME to a directory to read in its place.
	Sources map[string]string
	// ClosedWorld says that the cluster holds nothing but Kubernetes, Flux, the
	// repository and Supply.
	ClosedWorld bool
	// Decrypt decrypts SOPS with supplied keys or this machine's.
	Decrypt bool
	// Untrusted takes the configuration from the base, uses nothing of this
	// machine's credentials, and contacts only the hosts that the base does.
	Untrusted bool

	// Substitution is "flux" or "typed". [Test] and [Fix] always predict Flux.
	Substitution string
	// ShowSecrets and AllowUnknown have [Render] include Secrets, and objects that
	// hold a placeholder. WithYAML has it fill in [Rendered.YAML].
	ShowSecrets, AllowUnknown, WithYAML bool
	// OneCluster has [Render] refuse a Path that leads to several clusters.
	OneCluster bool
	SkipKinds  []string
	// NoStrip keeps chart-version labels and checksum annotations in a diff.
	// StripAttrs and StripFields leave out more.
	NoStrip                 bool
	StripAttrs, StripFields []string
	// FailOn is the least severity for which [Report.Failed] is set: "error" or
	// "warning".
	FailOn string

	// CacheDir holds downloads and renders. It is in the user's cache directory
	// unless set.
	CacheDir         string
	NoCache, Offline bool
	Limits           Limits
	// Dial, if set, opens every connection to a source.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Progress, if set, is told from many goroutines of work found and finished.
	Progress func(found, finished int)
}

// A Selector picks units. The zero value picks all.
type Selector struct {
	Kind      string // "Kustomization", "HelmRelease" or "ResourceSet"
	Namespace string
	Name      string // NAME or NAMESPACE/NAME
	Labels    string // a Kubernetes label selector
}

// A File is YAML or JSON, with a name for messages.
type File struct {
	Name string
	Data []byte
}

type (
	// Limits bound the work that a repository can ask for. Zero means the default.
	Limits = limit.Limits

	// A Report has each cluster's units with Flux's verdict, and the findings.
	Report = result.Report
	// A Cluster is what one entry directory leads to.
	Cluster = result.Cluster
	// A Unit is a Kustomization, HelmRelease or ResourceSet.
	Unit = result.Unit
	// A Finding is a problem in the repository. It holds no Secret's value.
	Finding = diag.Finding

	// An Assumption is something that the verdict on a unit takes on trust.
	Assumption = result.Assumption
	// A Build is a Report with the objects that Flux would send.
	Build = result.Build
	// Rendered are the objects of one unit.
	Rendered = result.Rendered
	// An Object is an immutable Kubernetes object.
	Object = object.Object

	// A Comparison is what merging changes.
	Comparison = diff.Result
	// A Change is an object that is added, changed or removed.
	Change = diff.Change

	// An Explanation says where an object or a field came from.
	Explanation = result.Explanation
	// An Edit is a change to one file of the repository.
	Edit = result.Edit
)

// Flux's verdicts on a unit.
const (
	Passed    = result.Passed
	Failed    = result.Failed
	Blocked   = result.Blocked
	Suspended = result.Suspended
	Skipped   = result.Skipped
)

// The severities of a finding.
const (
	Error   = diag.Error   // Flux fails
	Warning = diag.Warning // Flux succeeds, with a result that nobody intended
)
