package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/preflux/preflux/result"
)

// Test prints Flux's verdict on each unit, and the findings.
func Test(w io.Writer, format string, report *result.Report, style Style) error {
	format, err := resolve("test", format)
	if err != nil {
		return err
	}
	problems := problemsOf(report.Findings, len(report.Clusters) > 1)
	switch format {
	case "json":
		return writeData(w, format, report)
	case "sarif":
		return writeData(w, "json", sarif(report, problems))
	case "junit":
		return junit(w, report)
	}
	return printTo(w, style, func(p *printer) {
		if format == "github" {
			p.annotations(problems)
		}
		p.problems(problems)
		if len(problems) > 0 {
			p.line()
		}
		p.assumptions(report.Assumptions)
		p.unready(report)
		p.summary(report, problems)
	})
}

// TestFindings is like [Test], but as text or JSON it prints no more than the findings and
// what they come to.
func TestFindings(w io.Writer, format string, report *result.Report, style Style) error {
	switch format {
	case "json":
		return writeData(w, format, struct {
			Findings     []result.Finding `json:"findings"`
			Silenced     int              `json:"silenced,omitempty"`
			Failed       bool             `json:"failed"`
			Incomplete   bool             `json:"incomplete,omitempty"`
			Inconclusive bool             `json:"inconclusive,omitempty"`
		}{report.Findings, report.Silenced, report.Failed, report.Incomplete, report.Inconclusive})
	case "text", "":
		problems := problemsOf(report.Findings, len(report.Clusters) > 1)
		return printTo(w, style, func(p *printer) { p.problems(problems) })
	}
	return Test(w, format, report, style)
}

func statusColor(status result.Status) color {
	switch status {
	case result.Passed:
		return green
	case result.Failed:
		return red
	case result.Blocked, result.Unchecked:
		return yellow
	default:
		return faint
	}
}

// assumptions prints those that neither a warning nor a count says enough about.
func (p *printer) assumptions(all []result.Assumption) {
	var unreported []string
	for _, a := range all {
		if a.Kind == result.AssumedOther && !a.Reported {
			unreported = include(unreported, a.What)
		}
	}
	const most = 6
	for _, what := range unreported[:min(len(unreported), most)] {
		p.line(span{faint, "assumed that " + what})
	}
	if more := len(unreported) - most; more > 0 {
		p.line(span{faint, fmt.Sprintf("and %d more; -o json lists them all", more)})
	}
	if len(unreported) > 0 {
		p.line()
	}
}

// unready lists the failed and blocked units, each once for all its clusters.
func (p *printer) unready(report *result.Report) {
	type entry struct {
		status   result.Status
		unit, by string
		isOld    bool
	}
	var entries []entry
	clusters := map[entry][]string{}
	for _, status := range []result.Status{result.Failed, result.Blocked} {
		for _, cluster := range report.Clusters {
			for _, unit := range cluster.Units {
				if unit.Status != status {
					continue
				}
				e := entry{status, unit.ID(), unit.BlockedBy, unit.AlreadyFailing}
				clusters[e] = append(clusters[e], cluster.Name)
				if len(clusters[e]) == 1 {
					entries = append(entries, e)
				}
			}
		}
	}
	for _, e := range entries {
		var placeNote string
		if e.by != "" {
			placeNote = " by " + e.by
		}
		if e.isOld {
			placeNote = " already on the base"
		}
		if len(report.Clusters) > 1 {
			placeNote += " in " + some(clusters[e])
		}
		p.line(span{statusColor(e.status), fmt.Sprintf("%-7s", e.status)}, span{normal, " " + e.unit},
			span{faint, placeNote})
	}
	if len(entries) > 0 {
		p.line()
	}
}

func (p *printer) summary(report *result.Report, problems []*problem) {
	units := map[result.Status]int{}
	for _, cluster := range report.Clusters {
		for _, unit := range cluster.Units {
			units[unit.Status]++
		}
	}
	spans := []span{{green, fmt.Sprintf("%d passed", units[result.Passed])}}
	for _, status := range []result.Status{
		result.Failed, result.Blocked, result.Unchecked, result.Suspended, result.Skipped,
	} {
		if units[status] > 0 {
			spans = append(spans, span{normal, ", "}, span{
				statusColor(status), fmt.Sprintf("%d %s", units[status], status),
			})
		}
	}
	if len(report.Clusters) > 1 {
		spans = append(spans, span{normal, " in " + count(len(report.Clusters), "cluster")})
	}
	if found := severities(problems); found != "" {
		spans = append(spans, span{normal, "; " + found})
	}
	if report.Incomplete {
		spans = append(spans, span{normal, "; "}, span{red, "some units could not be checked"})
	}
	if report.Silenced > 0 {
		spans = append(spans, span{normal, fmt.Sprintf("; %d silenced", report.Silenced)})
	}
	assumed := counts(tally{report.Assumed.Values, "value"}, tally{report.Assumed.Objects, "object"},
		tally{report.Assumed.Groups, "API group"}, tally{report.Assumed.Other, "other fact"})
	if assumed == "" {
		assumed = "nothing"
	}
	p.line(append(spans, span{normal, "; assumed " + assumed})...)
}

type tally struct {
	n    int
	noun string
}

// counts lists the tallies that are not zero.
func counts(tallies ...tally) string {
	var parts []string
	for _, t := range tallies {
		if t.n > 0 {
			parts = append(parts, count(t.n, t.noun))
		}
	}
	return strings.Join(parts, ", ")
}

func severities(problems []*problem) string {
	errors := 0
	for _, one := range problems {
		if one.Severity == result.Error {
			errors++
		}
	}
	return counts(tally{errors, "error"}, tally{len(problems) - errors, "warning"})
}
