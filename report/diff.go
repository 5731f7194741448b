package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// Diff prints what merging changes. An empty result prints nothing, but as json
// or html. The "diff" format has the changes alone, so that tools can read it.
func Diff(w io.Writer, format string, comparison *result.Comparison, style Style) error {
	format, err := resolve("diff", format)
	switch {
	case err != nil:
		return err
	case format == "json":
		return writeData(w, format, comparison)
	case format == "html":
		return page(w, comparison)
	case len(comparison.Changes)+len(comparison.Images)+len(comparison.Findings)+len(comparison.Uncompared) == 0:
		return nil
	}
	return printTo(w, style, func(p *printer) {
		switch format {
		case "diff":
			for _, change := range comparison.Changes {
				p.unifiedChange(change)
			}
		case "gitlab":
			p.raw(comment(reviewOf(comparison), gitlabLimit))
		case "github", "markdown":
			p.raw(comment(reviewOf(comparison), githubLimit))
		default:
			p.review(reviewOf(comparison), format == "brief")
		}
	})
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

// A review is a result in which what several clusters share is there once.
type review struct {
	base       string
	several    bool // clusters have to be named
	changes    []shared[result.Change]
	images     []shared[result.ImageChange]
	uncompared []shared[result.Uncompared]
	problems   []*problem
}

// shared is an item with the clusters that have it.
type shared[T any] struct {
	item     T
	clusters []string
}

func share[T any](
	items []T, describe func(T) (cluster string, key any), clusters map[string]bool,
) (merged []shared[T]) {
	places := map[any]int{}
	for _, item := range items {
		cluster, key := describe(item)
		at, seen := places[key]
		if !seen {
			at = len(merged)
			places[key] = len(merged)
			merged = append(merged, shared[T]{item: item})
		}
		merged[at].clusters, clusters[cluster] = include(merged[at].clusters, cluster), true
	}
	return merged
}

func reviewOf(comparison *result.Comparison) review {
	digest := func(o *object.Object) any {
		if o == nil {
			return nil
		}
		return o.Digest()
	}
	clusters := map[string]bool{}
	r := review{
		base: comparison.Base,
		changes: share(comparison.Changes, func(c result.Change) (string, any) {
			return c.Cluster, [...]any{c.Unit, c.MovedFrom, c.Target, c.Object(), digest(c.Old), digest(c.New)}
		}, clusters),
		images: share(comparison.Images, func(c result.ImageChange) (string, any) {
			return c.Cluster, [...]string{c.Unit, c.Old, c.New}
		}, clusters),
		uncompared: share(comparison.Uncompared, func(u result.Uncompared) (string, any) {
			return u.Cluster, [...]string{u.Unit, u.Side, u.Reason}
		}, clusters),
	}
	r.several = len(clusters) > 1 || comparison.Several
	r.problems = problemsOf(comparison.Findings, r.several)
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
	objects := map[result.ChangeStatus]int{}
	for _, change := range r.changes {
		objects[change.item.Status]++
	}
	var parts []string
	for _, status := range []result.ChangeStatus{result.Added, result.Changed, result.Removed} {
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
	return strings.TrimSuffix(fmt.Sprintf("its %s does not render: %s", u.Side, u.Reason), ": ")
}

func sign(status result.ChangeStatus) span {
	switch status {
	case result.Added:
		return span{green, "+"}
	case result.Removed:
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
		p.line(span{mark.color, "  " + mark.text + " " + c.Object()}, span{faint, placeNote(c)})
		if brief {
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
		p.line(span{caution, "not compared:"}, span{
			normal, " " + u.item.Unit + r.where(u.clusters) + ": " + excuse(u.item),
		})
	}
	if len(r.uncompared) > 0 {
		p.line()
	}
	p.problems(r.problems)
	if len(r.problems) > 0 {
		p.line()
	}
	p.text(r.summary())
}
