package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/preflux/preflux/internal/diff"
	"github.com/preflux/preflux/internal/object"
)

// Diff prints what merging changes. An empty result prints nothing, but as json
// or html. The "diff" format has the changes alone, so that tools can read it.
func Diff(w io.Writer, format string, result *diff.Result, style Style) error {
	format, err := resolve("diff", format)
	switch {
	case err != nil:
		return err
	case format == "json":
		return writeData(w, format, result)
	case format == "html":
		return page(w, result)
	case len(result.Changes)+len(result.Images)+len(result.Findings)+len(result.Uncompared) == 0:
		return nil
	}
	return printTo(w, style, func(p *printer) {
		switch format {
		case "diff":
			for _, change := range result.Changes {
				p.unifiedChange(change)
			}
		case "gitlab":
			p.raw(comment(reviewOf(result), gitlabLimit))
		case "github", "markdown":
			p.raw(comment(reviewOf(result), githubLimit))
		default:
			p.review(reviewOf(result), format == "brief")
		}
	})
}

// DiffImages prints the images that merging begins to use, each once.
func DiffImages(w io.Writer, format string, result *diff.Result) error {
	format, err := resolve("diff images", format)
	if err != nil {
		return err
	}
	var images []string
	for _, change := range result.Images {
		if change.New != "" {
			images = append(images, change.New)
		}
	}
	list := listNames(images)
	return list.write(w, format, Style{})
}

// A review is a result in which what several clusters share is there once.
type review struct {
	base       string
	several    bool // clusters have to be named
	changes    []shared[diff.Change]
	images     []shared[diff.ImageChange]
	uncompared []shared[diff.Uncompared]
	problems   []*problem
}

// shared is an item with the clusters that have it.
type shared[T any] struct {
	item     T
	clusters []string
}

func share[T any](items []T, describe func(T) (cluster string, key any), clusters map[string]bool) (merged []shared[T]) {
	places := map[any]int{}
	for _, item := range items {
		cluster, key := describe(item)
		at, seen := places[key]
		if !seen {
			at, places[key], merged = len(merged), len(merged), append(merged, shared[T]{item: item})
		}
		merged[at].clusters, clusters[cluster] = include(merged[at].clusters, cluster), true
	}
	return merged
}

func reviewOf(result *diff.Result) review {
	digest := func(o *object.Object) any {
		if o == nil {
			return nil
		}
		return o.Digest()
	}
	clusters := map[string]bool{}
	r := review{
		base: result.Base,
		changes: share(result.Changes, func(c diff.Change) (string, any) {
			return c.Cluster, [...]any{c.Unit, c.MovedFrom, c.Target, c.Object(), digest(c.Old), digest(c.New)}
		}, clusters),
		images:     share(result.Images, func(c diff.ImageChange) (string, any) { return c.Cluster, [...]string{c.Unit, c.Old, c.New} }, clusters),
		uncompared: share(result.Uncompared, func(u diff.Uncompared) (string, any) { return u.Cluster, [...]string{u.Unit, u.Side, u.Reason} }, clusters),
	}
	r.several = len(clusters) > 1 || result.Several
	r.problems = problemsOf(result.Findings, r.several)
	return r
}

// where names clusters, if that tells the reader anything.
func (r review) where(clusters []string) string {
	if !r.several {
		return ""
	}
	return " in " + some(clusters)
}

// summary counts what a review holds, in words of our own.
func (r review) summary() string {
	objects := map[diff.Status]int{}
	for _, change := range r.changes {
		objects[change.item.Status]++
	}
	var parts []string
	for _, status := range []diff.Status{diff.Added, diff.Changed, diff.Removed} {
		if objects[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", objects[status], status))
		}
	}
	parts = include([]string{cmp.Or(strings.Join(parts, ", "), "no changes")}, severities(r.problems))
	if len(r.uncompared) > 0 {
		parts = append(parts, count(len(r.uncompared), "unit")+" not compared")
	}
	return strings.Join(parts, "; ")
}

// aside says what is unusual about a change's place.
func aside(c diff.Change) (text string) {
	if c.Target != "" {
		text += " on " + c.Target
	}
	if c.MovedFrom != "" {
		text += " (moved from " + c.MovedFrom + ")"
	}
	return text
}

func excuse(u diff.Uncompared) string {
	return strings.TrimSuffix(fmt.Sprintf("its %s does not render: %s", u.Side, u.Reason), ": ")
}

func sign(status diff.Status) span {
	switch status {
	case diff.Added:
		return span{green, "+"}
	case diff.Removed:
		return span{red, "-"}
	default:
		return span{yellow, "~"}
	}
}

// review prints what matters most last, where a terminal leaves it in view.
func (p *printer) review(r review, brief bool) {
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
		mark := sign(c.Status)
		if p.line(span{mark.color, "  " + mark.text + " " + c.Object()}, span{faint, aside(c)}); brief {
			continue
		}
		for _, line := range linesOf(c) {
			if line.op == '@' {
				p.line(span{cyan, "      " + line.text})
			} else {
				p.line(span{opColor(line.op), "        " + string(line.op) + " " + line.text})
			}
		}
	}
	if len(r.changes) > 0 {
		p.line()
	}
	for _, u := range r.uncompared {
		p.line(span{caution, "not compared:"}, span{normal, " " + u.item.Unit + r.where(u.clusters) + ": " + excuse(u.item)})
	}
	if len(r.uncompared) > 0 {
		p.line()
	}
	if p.problems(r.problems); len(r.problems) > 0 {
		p.line()
	}
	p.text(r.summary())
}
