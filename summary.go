package preflux

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/diff"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/mask"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/result"
)

// A summary is what is kept of a cluster once it has been judged.
type summary struct {
	cluster  Cluster
	findings []check.Finding
	standIns []string
	needed   map[object.ID]bool // the sources, without their group
	rendered []Rendered
}

func (sc *scope) summarize(verdict *check.Verdict) *summary {
	c, root, settings := sc.cluster, sc.cluster.Units[0], sc.cluster.Settings()
	sum := &summary{needed: map[object.ID]bool{}, findings: sc.relevant(verdict), cluster: Cluster{
		Name: c.Name, Path: c.Path(), SourceRoot: c.Top, Source: c.OwnSource().String(), Root: "implicit",
		FluxVersion: settings.Version, KubeVersion: c.KubeVersion, FeatureGates: settings.Gates(),
	}}
	if root.Parent != nil {
		if sum.cluster.Root = engine.Kustomization; root.Parent.Object(root.ID) == nil && len(c.List("", engine.OperatorGroup, "FluxInstance")) > 0 {
			sum.cluster.Root = "FluxInstance"
		}
	}
	for _, u := range c.Units {
		for _, need := range u.Needs {
			sum.needed[need.ID.Ungrouped()] = true
		}
		unit := describe(u)
		if unit.Status = verdict.Status[u]; !sc.selected(u) {
			unit.Status = Skipped
		} else if cause := verdict.BlockedBy[u]; cause != nil {
			unit.BlockedBy = cause.ID.String()
		}
		if sum.cluster.Units = append(sum.cluster.Units, unit); unit.Status != Skipped {
			sum.standIns = append(sum.standIns, verdict.StandIns[u]...)
		}
	}
	return sum
}

func describe(u *engine.Unit) Unit {
	hide := mask.New(u.Secrets).Text
	unit := Unit{Kind: u.ID.Kind, Namespace: u.ID.Namespace, Name: u.ID.Name, Target: u.Target, Objects: len(u.Objects)}
	if u.Parent != nil && !u.Root {
		unit.Parent = u.Parent.ID.String()
	}
	for _, dependency := range u.DependsOn {
		unit.DependsOn = append(unit.DependsOn, dependency.ID.String())
	}
	if i := slices.IndexFunc(u.Needs, func(n engine.Need) bool { return n.ID.Group == engine.SourceGroup }); i >= 0 {
		unit.Source = u.Needs[i].ID.String()
	}
	switch {
	case u.Kustomization != nil:
		unit.Source, unit.Path = u.SourceID().String(), hide(u.Kustomization.Spec.Path)
	case u.Chart != nil:
		unit.Chart, unit.Version = u.Chart.ChartName, hide(u.Chart.ChartVersion)
	case u.Release != nil && u.Release.Spec.Chart != nil:
		unit.Chart, unit.Version = hide(u.Release.Spec.Chart.Spec.Chart), hide(u.Release.Spec.Chart.Spec.Version)
	}
	return unit
}

func images(u *engine.Unit) (all []string) {
	masker := mask.New(u.Secrets)
	for _, o := range u.Objects {
		for _, image := range diff.Images(o) {
			all = append(all, masker.Text(image))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (sc *scope) sources() (all []result.Source) {
	c := sc.cluster
	users := map[object.ID][]string{}
	for _, u := range c.Units {
		for _, need := range u.Needs {
			if sc.selected(u) && !slices.Contains(users[need.ID], u.ID.String()) {
				users[need.ID] = append(users[need.ID], u.ID.String())
			}
		}
	}
	ids := []object.ID{c.OwnSource()}
	for _, kind := range []string{"GitRepository", "OCIRepository", "HelmRepository", "HelmChart", "Bucket", "ExternalArtifact"} {
		for _, placed := range c.List("", engine.SourceGroup, kind) {
			ids = append(ids, placed.ID())
		}
	}
	for id := range users {
		if id.Kind == "ExternalArtifact" {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, object.ID.Compare)
	for _, id := range slices.Compact(ids) {
		source := result.Source{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, UsedBy: users[id]}
		source.Local = id == c.OwnSource() || c.Sources[id.Ungrouped()] != nil
		if placed, found := c.Get("", id); found {
			source.URL, source.Ref = location(placed)
		}
		if len(source.UsedBy) > 0 || sc.selector.all() && !sc.narrowed {
			all = append(all, source)
		}
	}
	return all
}

func location(source engine.Placed) (address, ref string) {
	spec := object.Map(source.Fields(), "spec")
	if parsed, err := url.Parse(object.String(spec, "url")); err == nil {
		parsed.User, parsed.RawQuery = nil, ""
		address = cmp.Or(parsed.String(), strings.Trim(object.String(spec, "endpoint")+"/"+object.String(spec, "bucketName"), "/"))
	}
	ref = object.String(spec, "version")
	for _, field := range []string{"commit", "digest", "name", "tag", "semver", "branch"} {
		ref = cmp.Or(ref, object.String(spec, "ref", field))
	}
	if source.Owner == nil {
		return address, ref
	}
	masker := mask.New(source.Owner.Secrets)
	return masker.Text(address), masker.Text(ref)
}

// report joins the summaries of all clusters.
func (s *session) report(summaries []*summary) (*Report, error) {
	report := &Report{Clusters: []Cluster{}, Findings: []Finding{}}
	values, objects, groups := map[string]bool{}, map[object.ID]bool{}, map[string]bool{}
	type warning struct {
		diag.Pos
		rule, message string
	}
	warned := map[warning]int{}
	for _, sum := range summaries {
		report.Clusters = append(report.Clusters, sum.cluster)
		for _, standIn := range sum.standIns {
			values[standIn] = true
		}
		for _, f := range sum.findings {
			// A warning is listed once, and an error for each unit that it fails.
			same := warning{f.Pos, f.Rule, f.Message}
			if at, again := warned[same]; again && f.Severity == Warning {
				if first := &report.Findings[at]; first.Cluster != f.Cluster && !slices.Contains(first.AlsoIn, f.Cluster) {
					first.AlsoIn = append(first.AlsoIn, f.Cluster)
				}
				continue
			}
			warned[same], report.Findings = len(report.Findings), append(report.Findings, f.Finding)
			report.Failed = report.Failed || f.Severity == Error || s.FailOn == string(Warning)
			report.Incomplete = report.Incomplete || f.Unreachable
			if f.Group != "" {
				groups[f.Group] = true
			} else if f.Rule == diag.RuleAssumed && f.Missing.Name != "" {
				objects[f.Missing] = true
			}
		}
	}
	slices.SortStableFunc(report.Findings, Finding.Compare)
	report.Assumed = result.Assumed{Values: len(values), Objects: len(objects), Groups: len(groups)}
	if report.Failed {
		return report, nil // A failure may be why a name is not found.
	}
	for _, name := range slices.Sorted(maps.Keys(s.Sources)) {
		if id, _ := parseSource(name); !slices.ContainsFunc(summaries, func(sum *summary) bool { return sum.needed[id] }) {
			return report, fmt.Errorf("a directory is given for %s, but no unit reads that source; preflux get sources lists them", name)
		}
	}
	return report, s.selector.notFound(report.Clusters)
}

// heads returns the clusters that the working tree has.
func (s *session) heads() ([]pair, error) {
	pairs, err := s.pairs()
	return slices.DeleteFunc(pairs, func(p pair) bool { return p.head == nil }), err
}
