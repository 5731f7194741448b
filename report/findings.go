package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/preflux/preflux/result"
)

// A problem is findings that are printed as one.
type problem result.Group

// problemsOf groups findings. It names their clusters if several is set, or if they
// are in more than one.
func problemsOf(findings []result.Finding, several bool) []*problem {
	isElsewhere := func(f result.Finding) bool { return f.Cluster != findings[0].Cluster }
	several = several || slices.ContainsFunc(findings, isElsewhere)
	var problems []*problem
	for _, group := range result.GroupFindings(findings) {
		if !several {
			group.Clusters = nil
		}
		problems = append(problems, (*problem)(group))
	}
	return problems
}

// errorsFirst orders problems for a place that may not have room for all.
func errorsFirst(problems []*problem) []*problem {
	return slices.SortedStableFunc(slices.Values(problems), func(a, b *problem) int {
		return cmp.Compare(a.Severity, b.Severity)
	})
}

// Findings prints findings as a compiler would. Those that read the same are
// printed once, with the clusters and units that have them.
func Findings(w io.Writer, findings []result.Finding, style Style) error {
	return printTo(w, style, func(p *printer) { p.problems(problemsOf(findings, false)) })
}

func (p *printer) problems(problems []*problem) {
	for i, one := range problems {
		if i > 0 {
			p.line()
		}
		p.problem(one)
	}
}

func (p *printer) problem(one *problem) {
	tone := alarm
	if one.Severity != result.Error {
		tone = caution
	}
	first, rest, _ := strings.Cut(strings.TrimSpace(one.Message), "\n")
	where := cmp.Or(one.Pos.String(), one.Unit)
	if where != "" {
		where += ": "
	}
	p.line(span{bold, where}, span{tone, string(one.Severity) + ":"}, span{normal, " " + first + " "},
		span{faint, "[" + one.Rule + "]"})
	p.continuation(rest)
	p.snippet(one.Finding, tone)
	for _, d := range one.details() {
		first, rest, _ := strings.Cut(strings.TrimSpace(d.text), "\n")
		p.line(span{cyan, "  " + d.label + ":"}, span{normal, " " + first})
		p.continuation(rest)
	}
}

func (p *printer) continuation(text string) {
	for line := range strings.Lines(text) {
		p.text(strings.TrimRight("    "+line, " \r\n"))
	}
}

// A detail is a labelled line below a finding.
type detail struct{ label, text string }

func (one *problem) details() (details []detail) {
	for _, note := range one.Notes {
		if note.File != "" {
			note.Message = note.Pos.String() + ": " + note.Message
		}
		details = append(details, detail{"note", note.Message})
	}
	details = append(details, one.otherPlaces()...)
	if len(one.Objects) > 1 {
		details = append(details, detail{"objects", some(one.Objects)})
	}
	if len(one.Units) > 1 {
		details = append(details, detail{"units", some(one.Units)})
	}
	details = append(details, detail{"clusters", some(one.Clusters)}, detail{"blocks", some(one.Blocks)},
		detail{"hint", one.Hint})
	if one.Fixable {
		details = append(details, detail{"fixable", "run preflux fix"})
	}
	return slices.DeleteFunc(details, func(d detail) bool { return d.text == "" })
}

// otherPlaces tells of a cause that shows in several.
func (one *problem) otherPlaces() []detail {
	if one.Unchecked && len(one.Others) > 0 {
		return []detail{{"cause", one.Cause}}
	}
	var places []detail
	seen := map[string]bool{one.Pos.String() + ": " + one.Message: true}
	for _, other := range one.Others {
		if text := other.Pos.String() + ": " + other.Message; !seen[text] {
			seen[text] = true
			places = append(places, detail{"also", text})
		}
	}
	if len(places) == 0 {
		return nil
	}
	const most = 5
	cause := detail{"cause", fmt.Sprintf("%s, reported in %d places", one.Cause, len(places)+1)}
	if len(places) > most+1 {
		places = append(places[:most], detail{"also", fmt.Sprintf("%d more; -o json lists them all", len(places)-most)})
	}
	return append([]detail{cause}, places...)
}

// prose returns a problem's message and details, for a format that has its own
// place for the position.
func (one *problem) prose() string {
	lines := strings.Split(strings.TrimSpace(one.Message), "\n")
	for _, d := range one.details() {
		lines = append(lines, strings.Split(d.label+": "+d.text, "\n")...)
	}
	for i, line := range lines {
		lines[i] = visible(line)
	}
	return strings.Join(lines, "\n")
}

// snippet prints a finding's line, or the part of it around the column.
func (p *printer) snippet(f result.Finding, tone color) {
	if f.Snippet == "" || f.Line == 0 {
		return
	}
	line := []rune(strings.ReplaceAll(strings.TrimRight(f.Snippet, "\r\n"), "\t", " "))
	gutter := fmt.Sprintf("  %d |", f.Line)
	at := min(max(f.Column-1, 0), len(line))
	room := max(cmp.Or(p.Width, 160)-len(gutter)-3, 20)
	start := max(min(at-room/2, len(line)-room), 0)
	end := min(start+room, len(line))
	before, after := string(line[start:at]), string(line[at:end])
	marked := token(after)
	if start > 0 {
		before = "…" + before
	}
	if end < len(line) {
		after += "…"
	}
	p.line(span{faint, gutter}, span{normal, " " + before + after})
	if f.Column > 0 {
		p.line(span{faint, fmt.Sprintf("%*s", len(gutter), "|")}, span{normal, strings.Repeat(" ", 1+cells(before))},
			span{tone, "^" + strings.Repeat("~", max(cells(marked)-1, 0))})
	}
}

// token returns the expression, quoted string, key or plain value that text begins with.
func token(text string) string {
	for _, ends := range [][2]string{{"${", "}"}, {"$(", ")"}, {`"`, `"`}, {"'", "'"}} {
		if rest, opens := strings.CutPrefix(text, ends[0]); opens {
			if inner, _, closes := strings.Cut(rest, ends[1]); closes {
				return ends[0] + inner + ends[1]
			}
		}
	}
	text += " "
	for _, end := range []string{": ", " #", ", ", "} ", "] "} {
		text, _, _ = strings.Cut(text, end)
	}
	return strings.TrimRight(text, " ")
}
