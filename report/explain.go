package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// Explain prints where objects, or fields of them, came from.
func Explain(w io.Writer, format string, explanations []result.Explanation, style Style) error {
	format, err := resolve("explain", format)
	if err != nil {
		return err
	}
	if format == "json" {
		return writeData(w, format, explanations)
	}
	several := slices.ContainsFunc(explanations, func(e result.Explanation) bool {
		return e.Cluster != explanations[0].Cluster
	})
	return printTo(w, style, func(p *printer) {
		for i, e := range explanations {
			if i > 0 {
				p.line()
			}
			p.explanation(e, several)
			if e.State != nil {
				p.state(e.State)
			}
		}
	})
}

func (p *printer) explanation(e result.Explanation, several bool) {
	placeNote := " (" + e.APIVersion + ")"
	if several {
		placeNote += " in " + e.Cluster
	}
	p.line(span{bold, object.ID{Kind: e.Kind, Namespace: e.Namespace, Name: e.Name}.String()}, span{faint, placeNote})
	switch {
	case e.Field != "" && e.Value == "":
		p.text("  " + e.Field + " is not set")
	case e.Field != "":
		p.line(span{normal, "  " + e.Field + " = "}, span{green, e.Value})
	}

	if len(e.Chain) > 0 {
		p.line()
		p.line(span{bold, "Applied by"})
	}
	for depth, link := range e.Chain {
		indent := "  "
		if depth > 0 {
			indent += strings.Repeat("    ", depth-1) + "└── "
		}
		p.line(span{faint, indent}, span{normal, link.Unit}, span{
			faint, strings.TrimRight("  "+link.Pos.String(), " "),
		})
	}

	if len(e.Steps) > 0 {
		p.line()
		p.line(span{bold, "Made by"})
	}
	widest := 0
	for _, step := range e.Steps {
		widest = max(widest, len(step.Kind))
	}
	for _, step := range e.Steps {
		if step.File != "" {
			step.Message = step.Pos.String() + ": " + step.Message
		}
		p.line(span{cyan, fmt.Sprintf("  %-*s", widest, step.Kind)}, span{normal, "  " + step.Message})
		if step.Value != "" {
			p.line(span{faint, strings.Repeat(" ", widest+4) + "= "}, span{green, step.Value})
		}
	}
}

// state prints how a unit fares, and what it waits for and substitutes.
func (p *printer) state(s *result.UnitState) {
	cause := ""
	if s.BlockedBy != "" {
		cause = " by " + s.BlockedBy
	}
	p.line()
	p.line(span{bold, "Status"})
	p.line(span{statusColor(s.Status), "  " + string(s.Status)},
		span{normal, cause + ", " + count(s.Objects, "object")})
	if from := strings.Join(strings.Fields(s.Source+" "+s.Path+" "+s.Chart+" "+s.Version), " "); from != "" {
		p.text("  from " + from)
	}
	if len(s.Dependencies) > 0 {
		p.line()
		p.line(span{bold, "Depends on"})
	}
	for _, dependency := range s.Dependencies {
		status := cmp.Or(string(dependency.Status), "not found in this cluster")
		p.line(span{normal, "  " + dependency.Unit}, span{statusColor(dependency.Status), "  " + status})
	}
	if len(s.Variables) > 0 {
		p.line()
		p.line(span{bold, "Variables"})
	}
	for _, v := range s.Variables {
		origin := strings.TrimRight("  "+fromCell(v)+"  "+v.Pos.String(), " ")
		p.line(span{normal, "  " + v.Name + " = "}, span{green, valueCell(v)}, span{faint, origin})
	}
	if len(s.Findings) > 0 {
		p.line()
		p.problems(problemsOf(s.Findings, false))
	}
}

// FileUses prints which units read a file, and what it becomes. What several clusters make
// of it alike is printed once.
func FileUses(w io.Writer, format string, uses []result.FileUse, style Style) error {
	format, err := resolve("explain", format)
	if err != nil {
		return err
	}
	if format == "json" {
		return writeData(w, format, uses)
	}
	keyOf := func(use result.FileUse) string {
		use.Cluster = ""
		return fmt.Sprintf("%#v", use)
	}
	var distinct []result.FileUse
	clusters := map[string][]string{}
	for _, use := range uses {
		key := keyOf(use)
		if clusters[key] == nil {
			distinct = append(distinct, use)
		}
		clusters[key] = append(clusters[key], use.Cluster)
	}
	return printTo(w, style, func(p *printer) {
		for i, use := range distinct {
			if i > 0 {
				p.line()
			}
			p.fileUse(use, clusters[keyOf(use)])
		}
	})
}

func (p *printer) fileUse(use result.FileUse, clusters []string) {
	p.line(span{bold, use.Unit}, span{normal, " reads it as " + use.As}, span{faint, " in " + some(clusters)})
	verb := "goes into"
	switch {
	case use.Failed:
		p.text("  it cannot be rendered; run preflux test to see why")
	case len(use.Objects) == 0:
		p.text("  it changes no object")
	case use.As == "resource":
		verb = "becomes"
	case use.As == "patch":
		verb = "changes"
	}
	for _, name := range use.Objects {
		p.line(span{cyan, "  " + verb}, span{normal, " " + name})
	}
	for _, unit := range use.Feeds {
		if !slices.Contains(use.Objects, unit) {
			p.line(span{cyan, "  used by"}, span{normal, " " + unit})
		}
	}
}

// Rule prints what a rule reports.
func Rule(w io.Writer, format string, rule result.Rule, style Style) error {
	format, err := resolve("explain", format)
	if err != nil {
		return err
	}
	if format == "json" {
		return writeData(w, format, rule)
	}
	return printTo(w, style, func(p *printer) {
		p.line(span{bold, rule.Name}, span{faint, " (" + string(rule.Severity) + ")"},
			span{normal, ": " + rule.Summary})
		p.line()
		for line := range strings.SplitSeq(rule.Doc, "\n") {
			p.text(line)
		}
	})
}
