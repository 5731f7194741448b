package check

import (
	"regexp"
	"strings"

	"github.com/preflux/preflux/internal/diag"
)

var ignoreComment = regexp.MustCompile(`#\s*preflux:\s*ignore\s+([\w, -]+)`)

func (c *checker) silenced(f diag.Finding) bool {
	return c.isCommentedOut(f) || c.Silenced != nil && c.Silenced(f)
}

func (c *checker) isCommentedOut(f diag.Finding) bool {
	line, above := c.tracer.Line(f.Pos), c.tracer.Line(diag.Pos{File: f.File, Line: f.Line - 1})
	var commented string
	switch {
	case ignores(line, f.Rule):
		commented = line + "\n"
	case strings.HasPrefix(strings.TrimSpace(above), "#") && ignores(above, f.Rule):
		commented = above + "\n" + line + "\n"
	default:
		return false
	}
	if c.Trusted == nil {
		return true
	}
	// The line may have moved, but neither it nor its comment may have changed, and
	// there may be no more copies of them.
	trusted, _ := c.Trusted.ReadFile(f.File) // A new file has no comment that counts.
	count := func(text string) int {
		return strings.Count("\n"+strings.ReplaceAll(text, "\r\n", "\n")+"\n", "\n"+commented)
	}
	return count(string(trusted)) >= count(strings.Join(c.tracer.Lines(f.File), "\n"))
}

// ignores reports whether a line has a comment that names a rule. The first word
// that is no rule's name begins the reason.
func ignores(line, rule string) bool {
	for _, match := range ignoreComment.FindAllStringSubmatch(line, -1) {
		for word := range strings.FieldsSeq(strings.ReplaceAll(match[1], ",", " ")) {
			if word == rule {
				return true
			}
			if diag.Rules[word] == "" {
				break
			}
		}
	}
	return false
}
