// Package option holds what a caller tells the library.
//
// A [Config] holds for all the calls of a workspace, and a [Call] for one. What is left
// zero is taken from the repository's .preflux.yaml, and lists are added to that file's.
// The library never modifies options.
package option

import (
	"context"
	"net"
	"time"
)

// A Config says which repository to look at, and what is known of its clusters. The
// zero value looks at every cluster below the working directory.
type Config struct {
	// Path is a cluster's entry directory, or a directory above one or several.
	Path string

	KubeVersion  string
	FluxVersion  string          // such as "2.10"; it overrides the repository's
	APIVersions  []string        // GROUP/VERSION or GROUP/VERSION/KIND
	FeatureGates map[string]bool // Flux's, where the repository does not say
	// Supply has objects that are in the cluster but not in Git.
	Supply []File
	// Sources maps KIND/NAMESPACE/NAME to a directory to read in its place.
	Sources map[string]string
	// Mirrors maps the start of a URL to what is fetched in its place.
	Mirrors map[string]string
	// ClosedWorld says that the cluster holds nothing but Kubernetes, Flux, the
	// repository and Supply.
	ClosedWorld bool
	// Decrypt decrypts SOPS with supplied keys or this machine's.
	Decrypt bool
	// Untrusted takes the configuration from the base, uses nothing of this
	// machine's credentials, and contacts only the hosts that the base does.
	Untrusted bool
	// StockHelm runs charts with Helm's own template engine. That is slower, and is not
	// held to Limits, so it cannot be combined with Untrusted.
	StockHelm bool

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

// A Call has the options that every call takes.
type Call struct {
	// Base is a Git revision, and PathOrig a directory, to compare with. Outside a
	// diff, either narrows the result to the units that the change reaches. A test then
	// predicts the merge onto a cluster that runs the base.
	Base, PathOrig string
	Select         Selector
	// Clusters selects the clusters whose name or path matches one of these globs.
	Clusters []string
	// Files selects the units that read these files or directories, and the units that
	// they define. The names are the operating system's.
	Files []string
	// Overlay has files that are read in place of those on disk, such as an editor's
	// unsaved ones. Their names are slash-separated, from the top of the repository.
	Overlay map[string][]byte
	// Substitution is "flux" or "typed". A test, a diff and a fix always predict Flux.
	Substitution string
	// FailOn is the least severity that fails the result: "error" or "warning".
	FailOn string
	// NewOnly leaves out of a test the findings that its base has too.
	NewOnly bool
	// CheckImages has a test or a diff ask registries for container images: with a base, for the new ones.
	CheckImages bool
	// AllowUnchecked lets a result pass though a source does not answer.
	AllowUnchecked bool
}

// Inspect has the options of a call that lists what units are made of.
type Inspect struct {
	Call

	// Each fills in the field of that name in the selected units.
	Variables, Inventory, Values bool
}

// Render has the options of a call that returns objects.
type Render struct {
	Call
	// ShowSecrets includes Secrets, and AllowUnknown the objects that hold a placeholder.
	ShowSecrets, AllowUnknown bool
	// WithYAML fills in the YAML of each object.
	WithYAML bool
	// OneCluster refuses a path that leads to several clusters.
	OneCluster bool
	SkipKinds  []string
}

// Diff has the options of a comparison.
type Diff struct {
	Call
	// NoStrip keeps chart-version labels and checksum annotations. StripAttrs and
	// StripFields leave out more.
	NoStrip                 bool
	StripAttrs, StripFields []string
	SkipKinds               []string
	// NoVerdicts gives every unit the status skipped, and changes nothing else in the result. Preflux then
	// need not validate the units that the change leaves as they are.
	NoVerdicts bool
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

// Limits bound the work that a repository can ask for. Zero means the default. The
// comment on each names the flag that raises it.
type Limits struct {
	FileSize      int64         // --max-file-size: bytes in one file or object
	ArchiveSize   int64         // --max-archive-size: bytes in a download, and unpacked from it
	Nesting       int           // --max-nesting: levels of YAML
	Nodes         int           // --max-nodes: YAML nodes in one file or object, with aliases expanded
	RenderTime    time.Duration // --max-render-time: one kustomize build, or one chart's or ResourceSet's templates
	RenderMemory  int64         // --max-render-memory: bytes for the same
	TemplateDepth int           // --max-template-depth: nested calls of tpl
	Generations   int           // --max-generations: units that make units
	Units         int           // --max-units: units in one cluster
	Stall         time.Duration // --max-stall: a download without progress
}
