package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/preflux/preflux/result"
)

// Diff prints what merging changes. An empty result prints nothing, but as json,
// html, sarif or junit. The "diff" format has the changes alone, so that tools can read it.
func Diff(w io.Writer, format string, comparison *result.Comparison, style Style) error {
	format, err := resolve("diff", format)
	switch {
	case err != nil:
		return err
	case format == "json":
		return writeData(w, format, comparison)
	case format == "html":
		return page(w, comparison)
	case format == "sarif" || format == "junit":
		return Test(w, format, verdictOf(comparison), style)
	case len(comparison.Changes)+len(comparison.Images)+len(comparison.Findings)+len(comparison.Uncompared) == 0:
		return nil
	}
	return printTo(w, style, func(p *printer) {
		switch format {
		case "diff":
			for _, change := range comparison.Changes {
				p.unifiedChange(change)
			}
		case "annotations":
			p.annotations(errorsFirst(problemsOf(comparison.Findings, comparison.Several)))
		case "gitlab":
			p.raw(comment(reviewOf(comparison), gitlabLimit))
		case "github", "markdown":
			p.raw(comment(reviewOf(comparison), githubLimit))
		default:
			p.review(reviewOf(comparison), format == "brief")
		}
	})
}

// ShowsVerdicts reports whether [Diff] prints the statuses of units in a format.
func ShowsVerdicts(format string) bool { return format == "json" || format == "junit" }

// verdictOf returns the part of a comparison that a test would report.
func verdictOf(comparison *result.Comparison) *result.Report {
	report := &result.Report{Findings: comparison.Findings, Rules: comparison.Rules}
	for _, cluster := range comparison.Clusters {
		// A unit that fails on the base too does not fail a diff.
		cluster.Units = slices.Clone(cluster.Units)
		for i, unit := range cluster.Units {
			if unit.Status == result.Failed {
				cluster.Units[i].Status = result.Blocked
			}
		}
		report.Clusters = append(report.Clusters, cluster)
	}
	return report
}

// DiffImages prints the images that merging begins to use, each once.
func DiffImages(w io.Writer, format string, comparison *result.Comparison) error {
	format, err := resolve("diff images", format)
	if err != nil {
		return err
	}
	var images []string
	for _, change := range comparison.Images {
		if change.New != "" {
			images = append(images, change.New)
		}
	}
	list := listNames(images)
	return list.write(w, format, Style{})
}

// placeNote says what is unusual about a change's place.
func placeNote(c result.Change) (text string) {
	if c.Target != "" {
		text += " on " + c.Target
	}
	if c.MovedFrom != "" {
		text += " (moved from " + c.MovedFrom + ")"
	}
	return text
}

func excuse(u result.Uncompared) string {
	return strings.TrimSuffix(fmt.Sprintf("it cannot be rendered on the %s: %s", u.Side, u.Reason), ": ")
}

func sign(status result.ChangeStatus) span {
	switch status {
	case result.Added:
		return span{green, "+"}
	case result.Removed:
		return span{red, "-"}
	case result.Unchanged:
		return span{yellow, "!"}
	default:
		return span{yellow, "~"}
	}
}

// review prints what matters most first.
func (p *printer) review(r review, brief bool) {
	for _, topic := range r.topics {
		p.problems(topic.problems)
		if len(topic.problems) > 0 {
			p.line()
		}
		for _, item := range topic.items {
			text := item.subject + r.where(item.clusters) + item.detail()
			p.line(span{caution, item.label + ":"}, span{normal, " " + text})
		}
		if len(topic.items) > 0 {
			p.line()
		}
	}
	heading := ""
	for _, change := range r.changes {
		c := change.item
		if next := c.Unit + r.where(change.clusters); next != heading {
			if heading != "" && !brief {
				p.line()
			}
			heading = next
			p.line(span{bold, c.Unit}, span{faint, r.where(change.clusters)})
		}
		p.change(c, brief)
	}
	if len(r.changes) > 0 {
		p.line()
	}
	p.assumptions(r.assumptions)
	p.text(r.summary())
}

func (p *printer) change(c reviewed, brief bool) {
	mark := sign(c.Status)
	p.line(span{mark.color, "  " + mark.text + " " + c.Object()}, span{faint, placeNote(c.Change)},
		span{effectColor(c.Effect), " [" + effectNote(c.Change) + "]"})
	switch {
	case brief:
		return
	case c.sameAs != "":
		p.line(span{faint, "      the same change as in " + c.sameAs})
		return
	}
	for _, line := range c.lines {
		if line.op == '@' {
			p.line(span{cyan, "      " + line.text})
		} else {
			p.line(span{opColor(line.op), "        " + string(line.op) + " " + line.text})
		}
	}
}

func effectColor(effect result.Effect) color {
	switch effect {
	case result.Delete, result.Replace:
		return red
	case result.NoEffect, result.Orphan:
		return yellow
	default:
		return faint
	}
}

// effectNote says what happens to an object, and why.
func effectNote(c result.Change) string {
	note := string(c.Effect)
	switch {
	case c.Reason != "":
		note += ": " + c.Reason
	case c.ReadBy > 0:
		note += ": it is encrypted, so any of its values may have changed; read by " + count(c.ReadBy, "unit")
	}
	return note
}
