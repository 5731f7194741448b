package report

import (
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
