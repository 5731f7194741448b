// Package helm renders a HelmRelease to the objects that helm-controller sends
// to the API server on an install or an upgrade.
//
// Merge the release's values with [Values], then call [Renderer.Render]. A
// render is a pure function of its [Request]: random, time and certificate
// functions give steady results, and all it learns about the cluster comes
// through [Cluster].
//
// Helm's own packages load the chart, choose its subcharts, coalesce values and
// drive the templates. The shortcuts around them (templates parsed once, one
// parse of each document, schemas compiled once) are each held to stock Helm by
// a test. Those packages warn through log and log/slog; a program that wants
// silence has to redirect both.
package helm

import (
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// Versioning says what Flux puts in the build metadata of a chart's version.
type Versioning uint8

// The kinds of versioning.
const (
	Plain      Versioning = iota
	ByRevision            // reconcileStrategy: Revision
	ByDigest              // chartRef to an OCIRepository or ExternalArtifact
	// TagChecked is ByDigest under the DisableChartDigestTracking gate: the tag
	// has to match the chart's version, which stays as it is.
	TagChecked
)

// A Chart says where a chart is.
type Chart struct {
	// Digest identifies the content of Archive or Tree. If it is empty, the
	// chart is read anew on every call.
	Digest string
	// Archive returns a packaged chart. If it is nil, the chart is in Tree.
	Archive func() ([]byte, error)
	Tree    tree.Tree
	// Path names a directory or archive in Tree. If it is empty, the chart is
	// the one top-level directory, and no dependencies are added to it.
	Path string

	ValuesFiles              []string
	IgnoreMissingValuesFiles bool
	ValuesFromRoot           bool // ValuesFiles are names in Tree, not in the chart

	Revision   string
	Versioning Versioning

	// Dependency fetches a dependency that a directory does not hold. If it is
	// nil, none are fetched.
	Dependency func(repositoryURL, name, version string) (digest string, archive []byte, err error)
}

// A Cluster answers what a chart asks. Calls come one at a time, but not from
// the goroutine that called [Renderer.Render].
type Cluster interface {
	// HasAPI reports whether GROUP/VERSION or GROUP/VERSION/KIND is served.
	HasAPI(groupVersionOrWithKind string) bool
	// APIVersions returns all that HasAPI would accept.
	APIVersions() []string
	// Lookup returns the named object, or all of a kind if name is empty.
	Lookup(apiVersion, kind, namespace, name string) []*object.Object
	// Fetch returns a document that a values schema refers to by http or https.
	// It is called only if [Request.RemoteSchemas] is set.
	Fetch(url string) ([]byte, error)
}

// A Request is everything that a render depends on. It is not modified.
type Request struct {
	Release *helmv2.HelmRelease
	Chart   Chart
	Values  map[string]any
	// Placeholders are those in Release and Values. No failure rests on one.
	Placeholders object.Placeholders
	KubeVersion  string
	Cluster      Cluster
	// ClusterScoped need not know the kinds that the chart itself defines.
	ClusterScoped func(group, kind string) bool
	Helm3Defaults bool // the UseHelm3Defaults gate
	// RemoteSchemas follows http and https references in values schemas, as Flux
	// did before helm-controller 1.7.3. Since then they fail the release.
	RemoteSchemas bool
	// Revision, if it is above 1, makes the render that of an upgrade to it.
	Revision int
	// StockEngine runs the templates with Helm's own engine, which is slower and has no limits.
	StockEngine bool
	// ObjectsOnly leaves out the result's UnusedValues, PrintedValues and RecordSize.
	ObjectsOnly bool

	// Seed, if it is not empty, makes the random and certificate functions give
	// other results.
	Seed string
}

// A Result is what Flux sends for a release.
type Result struct {
	Objects   []*object.Object // in Helm's order of installation
	Hooks     []*object.Object // those that run
	CRDs      []*object.Object // from crds/
	Namespace *object.Object   // from install.createNamespace

	Templates    map[object.ID]string // the file that each object came from, named as in [Error.File]
	PostRendered map[object.ID]bool   // whether spec.postRenderers changed it
	// Unplaced are the objects that state no namespace, and so get the release's.
	Unplaced map[object.ID]bool

	ChartName, ChartVersion string

	UnusedValues  []Unused
	PrintedValues []Printed
	Random        bool // a random or certificate function was called
	// RecordSize estimates the bytes of the Secret in which Helm keeps the release.
	// It is 0 if that is far from [LargestRecord].
	RecordSize int
}

// An Unused is a value that the chart never reads.
type Unused struct {
	Path  object.Path
	Meant object.Path // a similar value that it does read, if there is one
	// IsDoubtful says that the templates hand on a map above it. Only a render without it can tell.
	IsDoubtful bool
}

// A Printed is a map or list of the release's values that an object has as Go prints it.
type Printed struct {
	Path   object.Path
	In     object.ID
	IsList bool
}

// A Stage is the step at which a release fails.
type Stage uint8

// The stages.
const (
	Load Stage = iota
	Schema
	Template
	Manifest
	PostRender
	Limit
)

// An Error is a failure that is the chart's or the release's own. Its message
// can quote values, including those that came from Secrets.
type Error struct {
	Stage         Stage
	Message, Hint string
	Values        []object.Path // the values at fault, if known, from the top of the release's
	// ChartName and ChartVersion are set if the chart has loaded.
	ChartName, ChartVersion string
	// Violations are the ways in which the values break the chart's schema.
	Violations []Violation
	// File is a name in the chart, or in the tree if InTree is set. Line is 0 if
	// only the file is known.
	File   string
	Line   int
	InTree bool
	Field  object.Path  // the field of the HelmRelease at fault, if known
	Limit  *limit.Error // set if Stage is Limit
	// Secrets are written in the document that does not parse. The message may quote any part of them.
	Secrets []string
}

// A Violation is a value that the chart's schema refuses.
type Violation struct {
	Path object.Path
	// Lacks says that it is a map to which something has to be added.
	Lacks bool
	// Missing are the keys that it lacks, if the schema names them.
	Missing []string
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the limit that was passed, if any.
func (e *Error) Unwrap() error {
	if e.Limit == nil {
		return nil
	}
	return e.Limit
}

// oneLine joins the lines of a library's message.
func oneLine(message string) string { return strings.Join(strings.Fields(message), " ") }
