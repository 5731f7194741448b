package workspace

import (
	"fmt"
	"maps"
	"slices"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A summary is what is kept of a cluster once it has been judged.
type summary struct {
	cluster     result.Cluster
	findings    []reported
	assumptions []result.Assumption
	silenced    int
	needed      map[object.ID]bool // the sources, without their group
	named       bool               // it has the unit that was asked for by name
	rendered    []result.Rendered
	unrendered  []string // the units that may have findings which nobody has seen
}

// reported is a finding, and what may be shown of it.
type reported struct {
	check.Finding
	shown result.Finding
}

func (e *exit) reported(findings []check.Finding) []reported {
	all := make([]reported, len(findings))
	for i, f := range findings {
		// What init declares is committed.
		if declared := f.Missing.String() + " " + f.API; f.Missing.Name+f.API != "" &&
			e.scrubber(f).Text(declared) != declared {
			f.Missing, f.API = object.ID{}, ""
		}
		all[i] = reported{f, e.finding(f)}
	}
	return all
}

func (sc *scope) summarize(verdict *check.Verdict) *summary {
	sum := &summary{
		cluster: sc.exit.describeCluster(), findings: sc.exit.reported(sc.relevant(verdict)),
		needed: map[object.ID]bool{},
	}
	for _, u := range sc.cluster.Units {
		for _, need := range u.Result.Needs {
			sum.needed[need.ID.Ungrouped()] = true
		}
		sum.named = sum.named || sc.selector.isNamed(u)
		if u.Failed() && verdict.Status[u] != result.Passed {
			sum.unrendered = append(sum.unrendered, u.ID.String())
		}
		unit := sc.exit.unit(u)
		unit.Status = result.Skipped
		if sc.selected(u) {
			sc.giveVerdict(&unit, u, verdict)
			sum.silenced += verdict.Silenced[u]
		}
		sum.cluster.Units = append(sum.cluster.Units, unit)
	}
	for _, a := range verdict.Assumptions {
		if sc.selected(a.Of) {
			sum.assumptions = append(sum.assumptions, sc.exit.assumption(a))
		}
	}
	if sc.merged != nil {
		sc.addMerge(sum)
	}
	return sum
}

func (sc *scope) giveVerdict(to *result.Unit, u *engine.Unit, verdict *check.Verdict) {
	to.Status = verdict.Status[u]
	if cause := verdict.BlockedBy[u]; cause != nil {
		to.BlockedBy = sc.exit.name(cause.ID.String())
	}
}

func (sc *scope) sources() (all []result.Source) {
	c := sc.cluster
	users := map[object.ID][]*engine.Unit{}
	for _, u := range c.Units {
		for _, need := range u.Result.Needs {
			if known := users[need.ID]; sc.selected(u) && (len(known) == 0 || known[len(known)-1] != u) {
				users[need.ID] = append(known, u)
			}
		}
	}
	ids := []object.ID{c.OwnSource()}
	for _, kind := range []string{
		"GitRepository", "OCIRepository", "HelmRepository", "HelmChart", "Bucket", "ExternalArtifact",
	} {
		for _, placed := range c.List("", flux.SourceGroup, kind) {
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
		if len(users[id]) > 0 || sc.selector.all() && !sc.narrowed {
			all = append(all, sc.exit.source(id, users[id]))
		}
	}
	return all
}

// report joins the summaries of all clusters.
func (c *call) report(summaries []*summary) (*result.Report, error) {
	report := &result.Report{
		Clusters: []result.Cluster{}, Findings: []result.Finding{}, Assumptions: []result.Assumption{},
		Rules: check.Rules(),
	}
	var weighed outcome
	for _, sum := range summaries {
		report.Clusters = append(report.Clusters, sum.cluster)
		report.Assumptions = append(report.Assumptions, sum.assumptions...)
		report.Silenced += sum.silenced
		for _, f := range sum.findings {
			report.Findings = append(report.Findings, f.shown)
			c.weigh(&weighed, f.Finding)
		}
	}
	report.Findings = c.presented(report.Findings)
	report.Failed, report.Incomplete, report.Inconclusive = weighed.failed(), weighed.incomplete, weighed.inconclusive()
	report.Assumed = result.Count(report.Assumptions)
	if report.Failed {
		return report, nil // A failure may be why a name is not found.
	}
	for _, name := range slices.Sorted(maps.Keys(c.config.Sources)) {
		if id, _ := parseSource(name); !slices.ContainsFunc(summaries, func(sum *summary) bool {
			return sum.needed[id]
		}) {
			return report, fmt.Errorf("a directory is given for %s, but no unit reads that source; preflux get "+
				"sources lists them", name)
		}
	}
	if slices.ContainsFunc(summaries, func(sum *summary) bool { return sum.named }) {
		return report, nil
	}
	return report, c.selector.notFound(report.Clusters)
}
