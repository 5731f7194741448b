package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/result"
)

var ignoreComment = regexp.MustCompile(`#\s*preflux:\s*ignore\s+([\w, -]+)`)

func (p *Pass) silenced(f result.Finding) bool {
	return p.isCommentedOut(f) || p.Silenced != nil && p.Silenced(f)
}

func (p *Pass) isCommentedOut(f result.Finding) bool {
	line := p.tracer.Line(f.Pos)
	above := p.tracer.Line(result.Pos{File: f.File, Line: f.Line - 1})
	var commented string
	switch {
	case p.ignores(line, f.Rule):
		commented = line + "\n"
	case strings.HasPrefix(strings.TrimSpace(above), "#") && p.ignores(above, f.Rule):
		commented = above + "\n" + line + "\n"
	default:
		return false
	}
	if p.Trusted == nil {
		return true
	}
	// The line may have moved, but neither it nor its comment may have changed, and
	// there may be no more copies of them.
	trusted, _ := p.Trusted.ReadFile(f.File) // A new file has no comment that counts.
	count := func(text string) int {
		return strings.Count("\n"+strings.ReplaceAll(text, "\r\n", "\n")+"\n", "\n"+commented)
	}
	return count(string(trusted)) >= count(strings.Join(p.tracer.Lines(f.File), "\n"))
}

// ignores reports whether a line has a comment that names a rule. The first word
// that is no rule's name begins the reason.
func (p *Pass) ignores(line, rule string) bool {
	for _, match := range ignoreComment.FindAllStringSubmatch(line, -1) {
		for word := range strings.FieldsSeq(strings.ReplaceAll(match[1], ",", " ")) {
			if word == rule {
				return true
			}
			if !slices.ContainsFunc(p.rules, func(known *Rule) bool { return known.Name == word }) {
				break
			}
		}
	}
	return false
}
