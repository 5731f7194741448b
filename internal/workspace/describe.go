package workspace

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/diff"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

func (e *exit) unit(u *engine.Unit) result.Unit {
	id := e.id(u.ID)
	unit := result.Unit{
		Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, Target: e.target(u), Objects: len(u.Result.Objects),
	}
	if u.Parent != nil && !u.Root {
		unit.Parent = e.name(u.Parent.ID.String())
	}
	for _, dependency := range u.DependsOn {
		unit.DependsOn = append(unit.DependsOn, e.reference(u, dependency.ID.String()))
	}
	if i := slices.IndexFunc(u.Result.Needs, func(n engine.Need) bool {
		return n.ID.Group == flux.SourceGroup
	}); i >= 0 {
		unit.Source = e.reference(u, u.Result.Needs[i].ID.String())
	}
	switch {
	case u.Kustomization != nil:
		unit.Source = e.reference(u, u.SourceID().String())
		unit.Path = e.references(u).Text(u.Kustomization.Spec.Path)
	case u.Result.Release.Chart != nil:
		unit.Chart, unit.Version = e.cluster.ShownChart(u)
	case u.Release != nil:
		spec := object.Map(e.view(definitionOf(u)).Fields, "spec", "chart", "spec")
		unit.Chart, unit.Version = object.String(spec, "chart"), object.String(spec, "version")
	}
	return unit
}

func (e *exit) target(u *engine.Unit) string { return e.names.And(e.references(u)).Text(u.Target) }

func (e *exit) describeCluster() result.Cluster {
	c, root, settings := e.cluster, e.cluster.Units[0], e.cluster.Settings()
	cluster := result.Cluster{
		Name: c.Name, Path: c.Path(), SourceRoot: c.Top, Source: e.reference(root, c.OwnSource().String()),
		Root:        "implicit",
		FluxVersion: settings.Version, KubeVersion: c.KubeVersion, FeatureGates: settings.Gates(),
	}
	if implied, _ := c.ImpliedSource(); implied.Name != "" {
		cluster.Source = e.name(implied.String())
	}
	instances := c.List("", flux.OperatorGroup, "FluxInstance")
	switch {
	case root.Parent == nil && c.AppliedAs != nil:
		cluster.Root = "appliedAs"
	case root.Parent == nil:
	case root.Parent.Result.Object(root.ID) == nil && len(instances) > 0:
		cluster.Root = "FluxInstance"
	default:
		cluster.Root = flux.Kustomization
	}
	for _, placed := range append(instances, c.List("", "apps", "Deployment")...) {
		if cluster.FluxVersion != "" && c.ShadowOf(placed.Owner, placed.Object) != nil &&
			placed.Contains(settings.Version) {
			cluster.FluxVersion = e.view(placed).scrubber.Text(cluster.FluxVersion)
		}
	}
	return cluster
}

func (e *exit) images(u *engine.Unit) []string {
	list := func() (all []string, _ error) {
		for _, o := range u.Result.Objects {
			all = slices.AppendSeq(all, maps.Values(diff.Images(o, e.cluster.ShadowOf(u, o))))
		}
		slices.Sort(all)
		return slices.Compact(all), nil
	}
	// What is hidden depends on more than the rendering, so it is not kept with that.
	if len(e.cluster.Reached(u)) > 0 {
		all, _ := list()
		return all
	}
	all, _ := engine.Remember(e.cluster.Run, u, "images", list)
	return all
}

func (e *exit) source(id object.ID, users []*engine.Unit) result.Source {
	shown := e.id(id)
	source := result.Source{Kind: id.Kind, Namespace: shown.Namespace, Name: shown.Name}
	source.Local = e.cluster.IsWorkingTree(id) || e.cluster.Sources[id.Ungrouped()] != nil
	for _, u := range users {
		source.UsedBy = append(source.UsedBy, e.name(u.ID.String()))
	}
	placed, found := e.cluster.Get("", id)
	if !found { // Its name is known only from those that refer to it.
		for _, u := range users {
			source.Namespace = e.references(u).Text(source.Namespace)
			source.Name = e.references(u).Text(source.Name)
		}
		return source
	}

	spec := object.Map(e.view(placed).Fields, "spec")
	if parsed, err := url.Parse(object.String(spec, "url")); err == nil {
		parsed.User, parsed.RawQuery = nil, ""
		bucket := strings.Trim(object.String(spec, "endpoint")+"/"+object.String(spec, "bucketName"), "/")
		source.URL = cmp.Or(parsed.String(), bucket)
	}
	source.Ref = object.String(spec, "version")
	for _, field := range []string{"commit", "digest", "name", "tag", "semver", "branch"} {
		source.Ref = cmp.Or(source.Ref, object.String(spec, "ref", field))
	}
	return source
}
