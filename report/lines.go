package report

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A diffLine is a line of a structural diff. Its op is '+', '-', ' ' for context,
// or '@' for the path of the lines below.
type diffLine struct {
	op   byte
	text string
}

func opColor(op byte) color {
	switch op {
	case '+':
		return green
	case '-':
		return red
	case '@':
		return cyan
	}
	return normal
}

// linesOf returns the structural diff of a change, which every format but the
// unified one shows.
func linesOf(c result.Change) (lines []diffLine) {
	switch c.Status {
	case result.Added:
		return marked('+', yamlOf(c.New))
	case result.Removed:
		return marked('-', yamlOf(c.Old))
	}
	for _, f := range c.Fields {
		before, wasText := f.Old.(string)
		after, isText := f.New.(string)
		if f.Status == result.Reordered {
			lines = append(lines, diffLine{'@', f.Path + " (order)"}, diffLine{'-', fmt.Sprint(f.Old)},
				diffLine{'+', fmt.Sprint(f.New)})
			continue
		}
		lines = append(lines, diffLine{'@', f.Path})
		if wasText && isText && strings.Contains(before+after, "\n") {
			lines = append(lines, byLine(before, after)...)
			continue
		}
		if f.Status != result.Added {
			lines = append(lines, marked('-', valueText(f.Old))...)
		}
		if f.Status != result.Removed {
			lines = append(lines, marked('+', valueText(f.New))...)
		}
	}
	return lines
}

func marked(op byte, text string) (lines []diffLine) {
	for line := range strings.Lines(text) {
		lines = append(lines, diffLine{op, strings.TrimSuffix(line, "\n")})
	}
	return lines
}

func yamlOf(o *object.Object) string {
	if o == nil {
		return ""
	}
	return valueText(o.Fields())
}

// valueText writes a value as YAML, whose quotes tell "1" from 1.
func valueText(value any) string {
	encoded, err := object.EncodeYAML(value)
	if err != nil {
		// YAML refuses some control characters that JSON, which it came from, allows.
		encoded, _ = object.EncodeJSON(value)
		return string(encoded) + "\n"
	}
	if text, isText := value.(string); isText && strings.Count(string(encoded), "\n") > 1 {
		return text // It is easier to read than its folded or block form.
	}
	return string(encoded)
}

func byLine(before, after string) (lines []diffLine) {
	const context = 2
	// The edits come from the same text, so they fit it.
	unified, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), context)
	ops := map[udiff.OpKind]byte{udiff.Insert: '+', udiff.Delete: '-', udiff.Equal: ' '}
	endDiffers := strings.HasSuffix(before, "\n") != strings.HasSuffix(after, "\n")
	for i, hunk := range unified.Hunks {
		if i > 0 || hunk.FromLine > 1 {
			lines = append(lines, diffLine{' ', fmt.Sprintf("… line %d", hunk.ToLine)})
		}
		for _, line := range hunk.Lines {
			text, ended := strings.CutSuffix(line.Content, "\n")
			if !ended && endDiffers {
				text += " (no newline at the end)"
			}
			lines = append(lines, diffLine{ops[line.Kind], text})
		}
	}
	return lines
}
