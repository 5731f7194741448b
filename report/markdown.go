package report

import (
	"fmt"
	"html"
	"slices"
	"sort"
	"strings"

	"github.com/preflux/preflux/result"
)

// Marker begins a comment, so that a later run can find and replace it.
const Marker = "<!-- preflux -->"

// The forges count a comment's characters, of which there are no more than bytes.
const (
	githubLimit = 65_536
	gitlabLimit = 1_000_000
)

const (
	longestName    = 300
	longestProblem = 3000
	shortestDiff   = 500 // below this, an object is better left out
	reserve        = 600 // for the paragraph that says what was cut
)

// Escaping does not stop a forge from linking @names, #numbers and URLs, so
// users' text goes only into code spans and code blocks.

func fenceFor(text string, least int) string {
	longest, run := 0, 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return strings.Repeat("`", max(least, longest+1))
}

func code(text string) string {
	text = clip(visible(text), longestName)
	fence := fenceFor(text, 1)
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

func codeBlock(language, text string) string {
	fence := fenceFor(text, 3)
	return fence + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence + "\n"
}

// A draft is a comment that is being fitted into a limit.
type draft struct {
	strings.Builder
	limit int
	cut   []string
}

func (d *draft) room() int { return d.limit - reserve - d.Len() }

// comment returns a review as one Markdown comment of at most limit bytes.
func comment(r review, limit int) string {
	d := &draft{limit: limit}
	d.WriteString(Marker + "\n### Preflux: " + r.summary() + "\n")
	if r.base != "" {
		d.WriteString("\nCompared with " + code(r.base) + ".\n")
	}
	where := func(clusters []string) string {
		if !r.several {
			return ""
		}
		return " in " + code(some(clusters))
	}

	for _, topic := range r.topics {
		var entries []string
		for _, one := range topic.problems {
			entry := codeBlock("text", clip(printed(func(p *printer) { p.problem(one) }), longestProblem))
			if link := r.link(one.Finding); link != "" && len(link) < longestProblem {
				entry = "[" + code(result.Pos{File: one.File, Line: one.Line}.String()) + "](" + link + ")\n" + entry
			}
			entries = append(entries, entry)
		}
		for _, item := range topic.items {
			entry := "- " + code(item.subject) + where(item.clusters)
			if item.reason != "" {
				entry += " is " + item.label + ": " + code(item.reason)
			}
			entries = append(entries, entry+"\n")
		}
		d.section(topic.title, entries, 3)
	}
	var removed, images []string
	for _, change := range r.changes {
		if c := change.item; c.Effect == result.Delete {
			removed = append(removed, "- "+code(c.Object())+" from "+code(c.Unit)+where(change.clusters)+"\n")
		}
	}
	for _, image := range r.images {
		images = append(images, "- "+imageChange(image.item, code)+" for "+code(image.item.Unit)+where(image.clusters)+
			"\n")
	}
	d.section("Deleted", removed, 4)
	d.section("Images", images, 4)
	d.diffs(r)
	if len(d.cut) > 0 {
		d.WriteString("\n> [!NOTE]\n> To fit one comment, this leaves out " + strings.Join(d.cut, "; ") +
			". Run `preflux diff` to see everything.\n")
	}
	return d.String()
}

// imageChange names a repository once, and cuts digests to the length that tools show.
func imageChange(c result.ImageChange, quote func(string) string) string {
	short := func(image string) string {
		if name, digest, pinned := strings.Cut(image, "@sha256:"); pinned && len(digest) > 12 {
			return name + "@" + digest[:12]
		}
		return image
	}
	switch repository := result.ImageRepository(c.New); {
	case c.Old == "":
		return quote(short(c.New)) + " added"
	case c.New == "":
		return quote(short(c.Old)) + " removed"
	default:
		version := func(image string) string {
			if rest, same := strings.CutPrefix(short(image), repository); same && rest != "" {
				return quote(strings.TrimPrefix(rest, ":"))
			}
			return quote(short(image))
		}
		return quote(repository) + " " + version(c.Old) + " → " + version(c.New)
	}
}

// section adds as many items as fit in a fraction of the room that is left.
func (d *draft) section(title string, items []string, fraction int) {
	if len(items) == 0 {
		return
	}
	d.WriteString("\n#### " + title + "\n\n")
	end := d.Len() + d.room()/fraction
	for i, item := range items {
		if d.Len()+len(item) > end {
			d.cut = append(d.cut, fmt.Sprintf("%d of the entries of %s", len(items)-i, title))
			return
		}
		d.WriteString(item)
	}
}

// A fold is one object's diff.
type fold struct{ summary, body string }

// markup returns the fold with at most size bytes of its body.
func (f fold) markup(size int, open bool) string {
	body, tag := f.body, "<details>"
	if len(body) > size {
		body = clip(body, size)
		if end := strings.LastIndexByte(body, '\n'); end > size/2 {
			body = body[:end]
		}
		body += fmt.Sprintf("\n@@ cut: %s in all @@", count(strings.Count(f.body, "\n"), "line"))
	}
	if open {
		tag = "<details open>"
	}
	return tag + "<summary>" + f.summary + "</summary>\n\n" + codeBlock("diff", body) + "\n</details>\n"
}

func foldOf(r review, change shared[reviewed]) fold {
	c := change.item
	inline := func(text string) string {
		return "<code>" + html.EscapeString(clip(visible(text), longestName)) + "</code>"
	}
	return fold{
		summary: string(c.Effect) + " " + inline(c.Object()) + " of " +
			inline(c.Unit+r.where(change.clusters)+placeNote(c.Change)),
		body: printed(func(p *printer) {
			if note := effectNote(c.Change); note != string(c.Effect) {
				p.text("# " + note)
			}
			if c.sameAs != "" {
				p.text("# the same change as in " + c.sameAs)
				return
			}
			for _, line := range c.lines {
				if line.op == '@' {
					p.text("@@ " + line.text + " @@")
				} else {
					p.text(string(line.op) + " " + line.text)
				}
			}
		}),
	}
}

// diffs adds the objects' diffs. It shortens the longest ones first, so that a
// large CRD does not crowd out the line that matters.
func (d *draft) diffs(r review) {
	if len(r.changes) == 0 {
		return
	}
	d.WriteString("\n#### Changes\n\n")
	var folds []fold
	room := d.room()
	for _, change := range r.changes {
		f := foldOf(r, change)
		room -= len(f.markup(shortestDiff, true))
		if room < 0 {
			break
		}
		folds = append(folds, f)
	}
	overflows := func(size int) bool {
		total := 0
		return slices.ContainsFunc(folds, func(f fold) bool {
			total += len(f.markup(size, true))
			return total > d.room()
		})
	}
	size := shortestDiff + sort.Search(d.limit, func(more int) bool { return overflows(shortestDiff + more + 1) })

	const few, short = 5, 2000
	shortened := 0
	for _, f := range folds {
		d.WriteString(f.markup(size, len(folds) <= few && len(f.body) <= short))
		if len(f.body) > size {
			shortened++
		}
	}
	if shortened > 0 {
		d.cut = append(d.cut, "the end of "+count(shortened, "long diff"))
	}
	if left := len(r.changes) - len(folds); left > 0 {
		d.cut = append(d.cut, "the diff of "+count(left, "object"))
	}
}
