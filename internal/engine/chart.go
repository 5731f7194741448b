package engine

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// A locatedChart is a release's chart, before any of it is read.
type locatedChart struct {
	helm.Chart // without its Tree and Dependency, which note what is read
	files      *Files
	// namespace is where a dependency's credentials are looked for.
	namespace string
	unpacked  bool // the chart is in the artifact's tree, and not its archive
}

func (c *locatedChart) identity() string {
	return fmt.Sprintf("%q", []any{
		c.Digest, c.Path, c.ValuesFiles, fmt.Sprint(c.IgnoreMissingValuesFiles, c.Versioning), c.Revision,
	})
}

// chartSource returns the field of a release that names its chart's source. Its
// target is zero for a chart that is given inline.
func (v *view) chartSource() reference {
	switch spec := &v.definition.Release.Spec; {
	case spec.ChartRef != nil:
		return v.reference(spec.ChartRef.Kind, spec.ChartRef.Namespace, spec.ChartRef.Name, "spec", "chartRef", "name")
	case spec.Chart != nil && spec.Chart.Spec.SourceRef != nil:
		from := spec.Chart.Spec.SourceRef
		return v.reference(cmp.Or(from.Kind, "HelmRepository"), from.Namespace, from.Name, "spec", "chart", "spec",
			"sourceRef", "name")
	}
	return reference{}
}

func (v *view) locateChart() (*locatedChart, error) {
	release, ref := v.definition.Release, v.chartSource()
	switch template := release.Spec.Chart; {
	case release.Spec.ChartRef != nil && ref.to.Kind == "HelmChart":
		return v.declaredChart(ref)
	case release.Spec.ChartRef != nil:
		files, err := v.permitted(ref)
		if err != nil {
			return nil, err
		}
		return v.wholeArtifact(files)
	case template != nil && template.Kind == "OCIRepository":
		return v.inlineChart(release)
	case ref.to.Name != "":
		spec := template.Spec
		return v.chartFrom(ref, object.Path{"spec", "chart", "spec"}, sourcev1.HelmChartSpec{
			Chart: spec.Chart, Version: spec.Version, ReconcileStrategy: spec.ReconcileStrategy,
			ValuesFiles: spec.ValuesFiles, IgnoreMissingValuesFiles: spec.IgnoreMissingValuesFiles,
		})
	}
	unnamed := v.obstacle(BadReference, object.Path{"spec"}, "it names no chart")
	unnamed.Hint = "set either spec.chartRef, or spec.chart with a sourceRef"
	return nil, unnamed
}

// declaredChart follows a reference to a HelmChart object.
func (v *view) declaredChart(ref reference) (*locatedChart, error) {
	if err := v.permit(ref); err != nil {
		return nil, err
	}
	manifest, err := v.follow(ref)
	if err != nil {
		return nil, err
	}
	spec := flux.Decode[sourcev1.HelmChart](manifest).Spec
	from := object.ID{
		Group: flux.SourceGroup, Kind: spec.SourceRef.Kind, Namespace: manifest.Namespace, Name: spec.SourceRef.Name,
	}
	return v.chartFrom(ref.onward(from, "spec", "sourceRef", "name"), object.Path{"spec"}, spec)
}

// chartArchive gives a generator the files of a HelmChart.
func (v *view) chartArchive(ref reference) (*Files, error) {
	chart, err := v.declaredChart(ref)
	switch {
	case err != nil:
		return nil, err
	case chart.unpacked:
		return nil, ref.obstacle(Unreachable, "%s packages a directory, which Preflux does not do for a generator",
			ref.to)
	}
	return chart.files, nil
}

// chartFrom does what source-controller does for a HelmChart, whose spec is at
// the given field of the object that holds the reference.
func (v *view) chartFrom(ref reference, at object.Path, spec sourcev1.HelmChartSpec) (*locatedChart, error) {
	chart := &locatedChart{
		namespace: ref.to.Namespace, Chart: helm.Chart{
			ValuesFiles: spec.ValuesFiles, IgnoreMissingValuesFiles: spec.IgnoreMissingValuesFiles,
		},
	}
	unknown := func(field, value string) error {
		return v.unknowable(ref.of, at.Child(field), "%s is %s", at.Child(field), value)
	}
	// The chart and its version are the HelmChart's fields, and any other is its source's.
	place := func(field object.Path) (object.ID, object.Path) {
		if len(field) == 2 && (field[1] == "chart" || field[1] == "version") {
			return ref.of, at.Child(field[1])
		}
		return ref.to, field
	}
	blame := func(err error) error {
		obstacle := v.asObstacle(err, ref.to)
		obstacle.Of, obstacle.Field = place(obstacle.Field)
		return obstacle
	}
	if v.placeholders.In(spec.Chart) {
		return nil, unknown("chart", spec.Chart)
	}
	var err error
	if _, local := v.localSource(ref.to); local || ref.to.Kind != "HelmRepository" {
		if chart.files, err = v.permitted(ref); err != nil {
			return nil, err
		}
		chart.Digest = chart.files.Digest()
		chart.Path = cmp.Or(spec.Chart, ".")
		if err := v.checkPackaged(chart, ref.to); err != nil {
			return nil, blame(err)
		}
		chart.ValuesFromRoot = true
		chart.unpacked = true
		if spec.ReconcileStrategy == sourcev1.ReconcileStrategyRevision {
			chart.Versioning, chart.Revision = helm.ByRevision, v.revision(chart.files)
		}
		return chart, nil
	}
	repository, err := v.helmRepository(ref)
	if err != nil {
		return nil, err
	}
	if v.placeholders.In(spec.Version) {
		return nil, unknown("version", spec.Version)
	}
	artifact, err := v.Fetcher.Chart(v.ctx, repository, v.aroundChart(ref.to), spec.Chart, spec.Version)
	if err != nil {
		return nil, blame(err)
	}
	for _, caveat := range artifact.Caveats {
		var of object.ID
		of, caveat.Field = place(caveat.Field)
		v.noteCaveats([]source.Caveat{caveat}, of)
	}
	chart.files = v.filesOf(artifact, "", false)
	chart.Digest = artifact.Digest()
	chart.Archive = artifact.Archive
	return chart, nil
}

// checkPackaged holds a chart that is an archive among a source's files to Flux's limits.
func (v *view) checkPackaged(chart *locatedChart, from object.ID) error {
	if !strings.HasSuffix(chart.Path, ".tgz") {
		return nil
	}
	files, err := chart.files.Tree()
	if err != nil {
		return err
	}
	archive, _ := files.ReadFile(tree.Clean(chart.Path)) // Loading the chart reports it.
	return source.CheckChartSize(chart.Path, archive, v.aroundChart(from).Helm, v.Limits)
}

func (v *view) helmRepository(ref reference) (*sourcev1.HelmRepository, error) {
	if err := v.permit(ref); err != nil {
		return nil, err
	}
	manifest, err := v.follow(ref)
	if err != nil {
		return nil, err
	}
	return flux.Decode[sourcev1.HelmRepository](manifest), unknowable(manifest)
}

// revision returns an artifact's revision. The working tree's is its commit.
func (v *view) revision(files *Files) string {
	if files.Revision != "" {
		return files.Revision
	}
	return "HEAD@sha1:" + cmp.Or(v.cluster.Commit(), strings.Repeat("0", 40))
}

// helmChartLayer is the media type of a chart in a registry.
const helmChartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

func (v *view) inlineChart(release *helmv2.HelmRelease) (*locatedChart, error) {
	at := object.Path{"spec", "chart"}
	if err := unknowableAt(v.definition.Manifest, at); err != nil {
		return nil, err
	}
	v.needCredentials(v.definition.Manifest, at.Child("spec"))
	repository := &sourcev1.OCIRepository{Spec: release.Spec.Chart.Spec.OCIRepositorySpec}
	repository.Spec.Interval = new(release.GetTemplateInterval())
	if repository.Spec.LayerSelector == nil {
		repository.Spec.LayerSelector = &sourcev1.OCILayerSelector{
			MediaType: helmChartLayer, Operation: sourcev1.OCILayerCopy,
		}
	}
	artifact, err := v.Fetcher.OCI(v.ctx, repository, v.around(release.Namespace))
	if err != nil {
		obstacle := v.asObstacle(err, v.id)
		obstacle.Field = at.Child(obstacle.Field...)
		return nil, obstacle
	}
	v.noteCaveats(artifact.Caveats, v.id, at...)
	return v.wholeArtifact(v.filesOf(artifact, "", false))
}

// wholeArtifact takes an artifact to be a chart, as chartRef does.
func (v *view) wholeArtifact(files *Files) (*locatedChart, error) {
	chart := &locatedChart{files: files, Chart: helm.Chart{Digest: files.Digest(), Revision: files.Revision}}
	chart.unpacked = !files.IsArchive()
	if !chart.unpacked {
		chart.Archive = files.Archive
	}
	if strings.Contains(files.Revision, ":") {
		chart.Versioning = helm.ByDigest
		if v.controller().NoDigestTracking {
			chart.Versioning = helm.TagChecked
		}
	}
	return chart, nil
}

// open returns the chart ready to be read, with each read noted.
func (v *view) open(chart *locatedChart, reads *inquiry) (opened helm.Chart, err error) {
	opened = chart.Chart
	if !chart.unpacked {
		return opened, nil
	}
	opened.Dependency = func(url, name, version string) (string, []byte, error) {
		reads.ask(aboutDependency, subject(url, name, version))
		artifact, err := v.dependency(chart.namespace, url, name, version)
		if err != nil {
			return "", nil, err
		}
		archive, err := artifact.Archive()
		return artifact.Digest(), archive, err
	}
	opened.Tree, err = chart.files.watchedBy(reads)
	return opened, err
}

// dependency fetches a subchart, with the settings of a HelmRepository that has
// the same URL if there is one.
func (v *view) dependency(namespace, url, name, version string) (*source.Artifact, error) {
	repository := &sourcev1.HelmRepository{
		Spec: sourcev1.HelmRepositorySpec{URL: url, Interval: metav1.Duration{Duration: time.Hour}},
	}
	if strings.HasPrefix(url, "oci://") {
		repository.Spec.Type = sourcev1.HelmRepositoryTypeOCI
	}
	for _, placed := range watchList(v, func(s *state) []Placed {
		return s.list("", flux.SourceGroup, "HelmRepository")
	}) {
		if placed.Namespace == namespace &&
			strings.TrimRight(object.String(placed.Fields(), "spec", "url"), "/") == strings.TrimRight(url, "/") {
			repository = flux.Decode[sourcev1.HelmRepository](placed.Object)
			break
		}
	}
	from := object.ID{Group: flux.SourceGroup, Kind: "HelmRepository", Namespace: namespace, Name: repository.Name}
	artifact, err := v.Fetcher.Chart(v.ctx, repository, v.aroundChart(from), name, version)
	if failure, ok := errors.AsType[*source.Error](err); ok {
		named := *failure
		named.Err = fmt.Errorf("the chart's dependency %s: %w", name, failure.Err)
		named.Field = object.Path{"spec", "chart"}
		return nil, &named
	}
	return artifact, err
}
