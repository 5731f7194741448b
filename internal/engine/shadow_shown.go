package engine

import (
	"reflect"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
)

// ShownValues returns the merged values of a release as they may be shown. They need no chart.
func (c *Cluster) ShownValues(u *Unit) (map[string]any, error) {
	v := c.view(u)
	values, err := v.values()
	if err != nil {
		return nil, err
	}
	renderer := &shadowRenderer{unit: u, known: c.shadows, result: &unitShadow{}}
	release := u.Release.DeepCopy()
	if shadow := c.shadows.input(Placed{u.Manifest, u.Parent}); shadow != nil && shadow.Kind == flux.HelmRelease {
		release.Spec.Values = v.define(shadow).Release.Spec.Values
	} else {
		release.Spec.Values = nil
	}
	chartTexts := func() []string {
		if u.Result.release == nil {
			return nil
		}
		return u.Result.release.contents()().Texts
	}
	shadow := &secrecy.Shadow{Fields: map[string]any{"values": renderer.values(v, values, release, chartTexts)}}
	return object.Map(shadow.Hide(map[string]any{"values": values.Merged}).Fields, "values"), nil
}

// secretChart reports whether secrets say which chart a release has, and which
// version of it.
func (s shadows) secretChart(u *Unit) (name, version bool) {
	look := func(placed Placed, at ...string) {
		shadow := s.of(placed.Owner, placed.Object)
		if shadow == nil {
			return
		}
		real, other := object.Map(placed.Fields(), at...), object.Map(shadow.Fields, at...)
		differs := func(key string) bool { return !reflect.DeepEqual(real[key], other[key]) }
		name, version = name || differs("chart"), version || differs("version") || differs("ref")
	}
	look(Placed{u.Manifest, u.Parent}, "spec", "chart", "spec")
	for _, need := range u.Result.Needs {
		placed := u.Result.release.state.place("").objects[need.ID]
		if placed.Object != nil && need.ID.Group == flux.SourceGroup {
			look(placed, "spec")
		}
	}
	return name, version
}

// ShownChart returns the name and version of a rendered release's chart, as they may be shown.
func (c *Cluster) ShownChart(u *Unit) (name, version string) {
	name, version = u.Result.Release.Chart.ChartName, u.Result.Release.Chart.ChartVersion
	isNameSecret, isVersionSecret := c.shadows.secretChart(u)
	if isNameSecret {
		name = secrecy.Hidden
	}
	if isVersionSecret {
		version = secrecy.Hidden
	}
	return name, version
}
