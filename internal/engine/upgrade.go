package engine

import (
	"reflect"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/object"
)

// An Action is what helm-controller does with a release. See DetermineReleaseState and
// ReleaseTargetChanged in fluxcd/helm-controller.
type Action struct {
	Kind ActionKind
	// Field of the HelmRelease causes a reinstall.
	Field object.Path
	// StaleChart says that the chart has changed in Git, but not its version. Flux then keeps
	// the chart that it has packaged before.
	StaleChart bool
}

// An ActionKind says which Helm action runs.
type ActionKind uint8

// The kinds of action.
const (
	Install ActionKind = iota
	NoAction
	Upgrade
	Reinstall // an uninstall, and then an install
)

// renderOver renders a release that the running cluster has.
func (v *view) renderOver(before *Unit, chart *locatedChart, request helm.Request) error {
	if v.cluster.Upgrades[v.id] {
		if err := v.renderUpgrade(before, chart, request); err != nil || v.result.Release.Failure == nil {
			return err
		}
		// The chart refuses an upgrade, so the release is still as it was installed.
		return v.renderInstall(chart, request, Action{Kind: NoAction})
	}
	if field := changedTarget(before.Release, request.Release); field != nil {
		return v.renderInstall(chart, request, Action{Kind: Reinstall, Field: field})
	}

	// Only a render tells the chart's name and version. Begin with the likelier action.
	earlier := before.Result.release
	isSameInput := sameSettings(earlier.request, request)
	mayStay := isSameInput && (chart.unpacked || chart.identity() == earlier.chart.identity())
	var err error
	if mayStay {
		err = v.renderInstall(chart, request, Action{Kind: NoAction})
	} else {
		err = v.renderUpgrade(before, chart, request)
	}
	if err != nil {
		return err
	}

	name, version := v.result.chartVersion()
	oldName, oldVersion := before.Result.chartVersion()
	onNewName := request.Release.GetUpgrade().GetChartNameChangeStrategy()
	isInPlace := onNewName == helmv2.ChartNameChangeStrategyInPlaceUpdate
	isSameVersion := name == oldName && version == oldVersion &&
		slices.Equal(chart.ValuesFiles, earlier.chart.ValuesFiles)
	hasNewFiles := mayStay && v.result.key != before.Result.key && isEdited(before, chart)
	switch {
	case name != oldName && name != "" && !isInPlace:
		return v.renderInstall(chart, request, Action{Kind: Reinstall, Field: chartField(request.Release)})
	case !isSameVersion || hasNewFiles && chart.Versioning != helm.Plain:
		// The revision of the working tree is not known yet, but it is a new one.
		return v.renderUpgrade(before, chart, request)
	case isSameInput:
		return v.renderInstall(chart, request, Action{Kind: NoAction, StaleChart: hasNewFiles})
	case chart.unpacked && chart.Versioning == helm.Plain && sameChartSpec(before.Release, request.Release):
		return v.renderPackagedBefore(before, chart, request)
	}
	return nil
}

// renderPackagedBefore replaces the upgrade that has just been rendered with one from the
// chart's earlier files, if those give other objects.
func (v *view) renderPackagedBefore(before *Unit, chart *locatedChart, request helm.Request) error {
	edited := v.result.Rendering
	if err := v.renderUpgrade(before, before.Result.release.chart, request); err != nil {
		return err
	}
	if slices.EqualFunc(edited.Objects, v.result.Objects, (*object.Object).SameAs) {
		return v.renderUpgrade(before, chart, request)
	}
	v.result.Action.StaleChart = true
	return nil
}

func (v *view) renderInstall(chart *locatedChart, request helm.Request, action Action) error {
	v.previous, v.result.Action = nil, action
	return v.renderChart(chart, request)
}

func (v *view) renderUpgrade(before *Unit, chart *locatedChart, request helm.Request) error {
	// Outside a closed world, the running release is taken to have been upgraded once.
	request.Revision = 3
	if v.cluster.ClosedWorld || v.cluster.Upgrades[v.id] {
		request.Revision = 2
	}
	v.previous, v.result.Action = before, Action{Kind: Upgrade}
	return v.renderChart(chart, request)
}

// isEdited reports whether a chart in Git may differ in a file that a release has read.
func isEdited(u *Unit, chart *locatedChart) bool {
	earlier := u.Result.release.chart
	return chart.Digest != earlier.Digest || slices.ContainsFunc(u.Result.asked, func(q question) bool {
		isAboutFiles := q.Topic == aboutFile || q.Topic == aboutListing || q.Topic == aboutKind
		return isAboutFiles && earlier.files.answer(q) != chart.files.answer(q)
	})
}

func (o *Result) chartVersion() (name, version string) {
	if chart := o.Release.Chart; chart != nil {
		return chart.ChartName, chart.ChartVersion
	}
	return o.Release.Failure.ChartName, o.Release.Failure.ChartVersion
}

// sameSettings compares all that makes helm-controller upgrade a release, but its chart.
func sameSettings(a, b helm.Request) bool {
	return reflect.DeepEqual(a.Values, b.Values) &&
		reflect.DeepEqual(a.Release.Spec.PostRenderers, b.Release.Spec.PostRenderers) &&
		reflect.DeepEqual(a.Release.Spec.CommonMetadata, b.Release.Spec.CommonMetadata)
}

// sameChartSpec is false if the HelmChart gets a new generation, which has it packaged again.
func sameChartSpec(a, b *helmv2.HelmRelease) bool {
	hasSameInterval := a.Spec.Chart == nil || b.Spec.Chart == nil || a.GetTemplateInterval() == b.GetTemplateInterval()
	return reflect.DeepEqual(a.Spec.Chart, b.Spec.Chart) && reflect.DeepEqual(a.Spec.ChartRef, b.Spec.ChartRef) &&
		hasSameInterval
}

// changedTarget returns the field that makes a HelmRelease's release another one, or nil.
func changedTarget(a, b *helmv2.HelmRelease) object.Path {
	switch {
	case a.GetReleaseNamespace() != b.GetReleaseNamespace():
		return object.Path{"spec", "targetNamespace"}
	case a.GetStorageNamespace() != b.GetStorageNamespace():
		return object.Path{"spec", "storageNamespace"}
	case helm.ReleaseName(a) == helm.ReleaseName(b):
		return nil
	case a.Spec.ReleaseName == b.Spec.ReleaseName: // The default name has the target namespace in it.
		return object.Path{"spec", "targetNamespace"}
	}
	return object.Path{"spec", "releaseName"}
}

func chartField(release *helmv2.HelmRelease) object.Path {
	if release.Spec.ChartRef != nil {
		return object.Path{"spec", "chartRef", "name"}
	}
	return object.Path{"spec", "chart", "spec", "chart"}
}
