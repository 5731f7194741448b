package report

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// A color is the parameters of an ANSI escape sequence.
type color string

const (
	normal  color = ""
	bold    color = "1"
	faint   color = "2"
	red     color = "31"
	green   color = "32"
	yellow  color = "33"
	cyan    color = "36"
	alarm   color = "1;31"
	caution color = "1;33"
)

// A span is text in one color.
type span struct {
	color color
	text  string
}

// A printer writes lines of text. It keeps the first write error for flush.
type printer struct {
	Style
	out *bufio.Writer
}

// printTo runs write with a printer, and returns the first write error.
func printTo(w io.Writer, style Style, write func(*printer)) error {
	p := &printer{style, bufio.NewWriterSize(w, 64<<10)}
	write(p)
	return p.out.Flush()
}

// printed returns what write prints, without color.
func printed(write func(*printer)) string {
	var text strings.Builder
	p := &printer{out: bufio.NewWriterSize(&text, 256)}
	write(p)
	_ = p.out.Flush() // A builder does not fail.
	return text.String()
}

// raw writes text that is safe already.
func (p *printer) raw(texts ...string) {
	for _, text := range texts {
		_, _ = p.out.WriteString(text) // The error stays for Flush.
	}
}

// line writes one line, whatever the spans hold.
func (p *printer) line(spans ...span) {
	p.spans(spans...)
	p.raw("\n")
}

func (p *printer) spans(spans ...span) {
	blank := true
	for _, s := range spans {
		text := visible(s.text)
		if rest := strings.TrimLeftFunc(text, unicode.IsSpace); blank && rest != "" {
			// GitHub's runner obeys a line that begins like this, however indented.
			blank = false
			if len(rest) > 2 && rest[:2] == "::" && unicode.IsLetter(rune(rest[2])) {
				text = text[:len(text)-len(rest)] + `\` + rest
			}
		}
		if p.Color && s.color != normal && text != "" {
			p.raw("\x1b[", string(s.color), "m", text, "\x1b[0m")
		} else {
			p.raw(text)
		}
	}
}

func (p *printer) text(text string) { p.line(span{normal, text}) }

// steers reports whether a character acts on the display rather than shows in it.
func steers(r rune) bool {
	return r != '\t' && unicode.IsControl(r) ||
		r > 0xff && (r == '\u2028' || r == '\u2029' || unicode.Is(unicode.Bidi_Control, r))
}

// visible writes control characters, newlines included, as Go's escapes.
func visible(text string) string {
	// This begins a command to a CI runner anywhere in a line.
	for _, command := range []string{"##[", "##vso["} {
		if strings.Contains(text, command) {
			text = strings.ReplaceAll(text, command, strings.TrimSuffix(command, "[")+`\[`)
		}
	}
	if utf8.ValidString(text) && !strings.ContainsFunc(text, steers) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if steers(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// cells returns how wide a terminal draws text.
func cells(text string) (total int) {
	for _, r := range visible(text) {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			total += 2
		case r < 0x300 || !unicode.In(r, unicode.Mn, unicode.Cf):
			total++
		}
	}
	return total
}

// clip cuts text to a number of bytes, and marks the cut.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size-len("…")], "") + "…"
}

// table aligns rows under a heading. It leaves out a column that is all empty.
func (p *printer) table(heading []string, rows [][]span) {
	if len(rows) == 0 {
		return
	}
	widths := make([]int, len(heading))
	top := make([]span, len(heading))
	for i, title := range heading {
		top[i] = span{bold, title}
		for _, row := range rows {
			if row[i].text != "" {
				widths[i] = max(widths[i], cells(row[i].text), len(title))
			}
		}
	}
	for _, row := range append([][]span{top}, rows...) {
		var spans []span
		gap := 0
		for i, cell := range row {
			if widths[i] == 0 {
				continue
			}
			if cell.text != "" {
				spans = append(spans, span{normal, fmt.Sprintf("%*s", gap, "")}, cell)
				gap = 0
			}
			gap += widths[i] - cells(cell.text) + 2
		}
		p.line(spans...)
	}
}

// Printable returns a text whose lines are safe to show on a terminal or in a CI log.
func Printable(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = visible(line)
	}
	return strings.Join(lines, "\n")
}
