package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/result"
)

// A review is a comparison in the order in which people should read it. What several clusters
// share is there once.
type review struct {
	base    string
	links   result.Links
	several bool // clusters have to be named
	// topics come before the changes, the weightiest first.
	topics      []topic
	changes     []shared[reviewed]
	images      []shared[result.ImageChange]
	assumptions []result.Assumption

	problems   []*problem
	uncompared int
	restarts   int
}

// A topic is one kind of thing that a reviewer has to know.
type topic struct {
	title    string
	problems []*problem
	items    []item
}

// An item is a line about one unit or object.
type item struct {
	label, subject, reason string
	clusters               []string
}

func (i item) detail() string {
	if i.reason == "" {
		return ""
	}
	return ": " + i.reason
}

// reviewed is a change with its diff.
type reviewed struct {
	result.Change
	lines  []diffLine
	digest [sha256.Size]byte // of the lines
	// sameAs names an earlier object that has the same diff, if many have it.
	sameAs string
}

// shared is an item with the clusters that have it.
type shared[T any] struct {
	item     T
	clusters []string
}

func share[T any](items []T, describe func(T) (cluster string, key any)) (merged []shared[T]) {
	places := map[any]int{}
	for _, item := range items {
		cluster, key := describe(item)
		at, seen := places[key]
		if !seen {
			at = len(merged)
			places[key] = len(merged)
			merged = append(merged, shared[T]{item: item})
		}
		merged[at].clusters = include(merged[at].clusters, cluster)
	}
	return merged
}

func reviewOf(comparison *result.Comparison) review {
	r := review{
		base: comparison.Base, links: comparison.Links, several: hasSeveralClusters(comparison),
		changes: sharedChanges(comparison.Changes), assumptions: comparison.Assumptions,
		images: share(comparison.Images, func(c result.ImageChange) (string, any) {
			return c.Cluster, [...]string{c.Unit, c.Old, c.New}
		}),
	}
	r.problems = problemsOf(comparison.Findings, r.several)
	fails, loses := topic{title: "Fails"}, topic{title: "Loses data"}
	unapplied, others, restarts := topic{title: "Not applied"}, topic{title: "Warnings"}, topic{title: "Restarts"}
	for _, one := range r.problems {
		into := &others
		switch {
		case one.Rule == "prune":
			into = &loses
		case one.Rule == "not-applied":
			into = &unapplied
		case one.Severity == result.Error:
			into = &fails
		}
		into.problems = append(into.problems, one)
	}
	fails.items = uncomparedItems(comparison.Uncompared)
	r.uncompared = len(fails.items)
	fails.items = append(fails.items, alreadyFailing(comparison.Clusters)...)
	for _, change := range r.changes {
		if change.item.Restarts {
			restarts.items = append(restarts.items, item{"restarts", change.item.Object(), "", change.clusters})
		}
	}
	r.restarts = len(restarts.items)
	r.topics = slices.DeleteFunc([]topic{fails, loses, unapplied, others, restarts}, func(t topic) bool {
		return len(t.problems)+len(t.items) == 0
	})
	return r
}

func hasSeveralClusters(comparison *result.Comparison) bool {
	clusters := map[string]bool{}
	for _, change := range comparison.Changes {
		clusters[change.Cluster] = true
	}
	for _, unit := range comparison.Uncompared {
		clusters[unit.Cluster] = true
	}
	return comparison.Several || len(clusters) > 1
}

// manyObjects is how many have to share a diff for it to be shown only once.
const manyObjects = 3

// sharedChanges merges the changes that read the same, though the objects may differ in
// fields that stay.
func sharedChanges(changes []result.Change) []shared[reviewed] {
	all := make([]reviewed, len(changes))
	for i, change := range changes {
		all[i] = reviewed{Change: change, lines: linesOf(change)}
		hash := sha256.New()
		for _, line := range all[i].lines {
			_, _ = fmt.Fprintf(hash, "%c%q", line.op, line.text) // A hash does not fail.
		}
		hash.Sum(all[i].digest[:0])
	}
	merged := share(all, func(c reviewed) (string, any) {
		return c.Cluster, [...]any{c.Unit, c.MovedFrom, c.Target, c.Object(), c.Status, c.Effect, c.Reason, c.digest}
	})

	alike := map[[sha256.Size]byte][]*reviewed{}
	for i := range merged {
		if c := &merged[i].item; c.Status == result.Changed {
			alike[c.digest] = append(alike[c.digest], c)
		}
	}
	for _, group := range alike {
		for _, c := range group[1:] {
			if len(group) >= manyObjects {
				c.sameAs = group[0].Object()
			}
		}
	}
	return merged
}

func uncomparedItems(units []result.Uncompared) (items []item) {
	for _, u := range share(units, func(u result.Uncompared) (string, any) {
		return u.Cluster, [...]string{u.Unit, u.Side, u.Reason}
	}) {
		items = append(items, item{"not compared", u.item.Unit, excuse(u.item), u.clusters})
	}
	return items
}

func alreadyFailing(clusters []result.Cluster) (items []item) {
	var failing [][2]string
	for _, cluster := range clusters {
		for _, unit := range cluster.Units {
			if unit.AlreadyFailing {
				failing = append(failing, [2]string{cluster.Name, unit.ID()})
			}
		}
	}
	for _, u := range share(failing, func(u [2]string) (string, any) { return u[0], u[1] }) {
		const reason = "it fails on the base too, so Flux cannot apply this change yet; run preflux test to see why"
		items = append(items, item{"already failing", u.item[1], reason, u.clusters})
	}
	return items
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
	if objects[result.Unchanged] > 0 {
		parts = append(parts, fmt.Sprintf("%d more affected", objects[result.Unchanged]))
	}
	parts = include([]string{cmp.Or(strings.Join(parts, ", "), "no changes")},
		counts(tally{r.restarts, "restart"}), severities(r.problems))
	if r.uncompared > 0 {
		parts = append(parts, count(r.uncompared, "unit")+" not compared")
	}
	return strings.Join(parts, "; ")
}

// link returns the URL of a finding's line, or "". Without the repository's address, it is
// relative to the top of the repository.
func (r review) link(f result.Finding) string {
	if f.File == "" {
		return ""
	}
	link := r.links.Head
	if f.OnBase {
		link = r.links.Base
	}
	if !isWebPage(link) {
		link = ""
	}
	for i, part := range strings.Split(f.File, "/") {
		if i > 0 {
			link += "/"
		}
		// This also escapes the colon of a scheme, and the brackets that would end a link.
		link += strings.ReplaceAll(url.QueryEscape(part), "+", "%20")
	}
	if f.Line > 0 {
		link += fmt.Sprint("#L", f.Line)
	}
	return link
}

var webPage = regexp.MustCompile(`^https?://[\w.:/~%-]+$`)

// isWebPage reports whether an address can stand in a link as it is.
func isWebPage(address string) bool { return webPage.MatchString(address) }
