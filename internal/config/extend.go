package config

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/preflux/preflux/internal/limit"
)

// Extend returns an existing file with the external objects that it lacks. It
// only inserts text, so comments and layout stay as they are.
func Extend(existing []byte, clusters []Cluster) ([]byte, error) {
	file, top, err := parse(existing, limit.Default())
	if err != nil {
		return nil, err
	}
	var unlisted []Cluster
	var missing bool
	for _, cluster := range clusters {
		cluster.Path = path.Clean(cluster.Path)
		i := file.indexOf(cluster)
		declared := file.External
		if i >= 0 {
			declared = slices.Concat(declared, file.Clusters[i].External)
		}
		cluster.External = slices.DeleteFunc(slices.Clone(cluster.External), func(e External) bool {
			return slices.ContainsFunc(declared, e.sameObject)
		})
		lacks := len(cluster.External)+len(cluster.APIVersions) > 0
		missing = missing || lacks
		// A new list names every cluster, since it replaces discovery.
		if i < 0 {
			if lacks || !slices.ContainsFunc(file.Clusters, func(c Cluster) bool { return !c.IsGlob() }) {
				unlisted = append(unlisted, cluster)
			}
			continue
		}
		addTo := func(key string, items list) {
			var entry *yaml.Node
			if listed := lookup(top, "clusters"); listed != nil && listed.Kind == yaml.SequenceNode {
				entry = listed.Content[i]
			}
			existing, top, err = add(existing, entry, key, items, file)
		}
		if len(cluster.External) > 0 {
			file.Clusters[i].External = slices.Concat(cluster.External, file.Clusters[i].External)
			addTo("external", externalList(cluster.External))
		}
		if len(cluster.APIVersions) > 0 && err == nil {
			file.Clusters[i].APIVersions = slices.Concat(cluster.APIVersions, file.Clusters[i].APIVersions)
			addTo("apiVersions", textList(cluster.APIVersions))
		}
		if err != nil {
			return nil, fmt.Errorf("cluster %s: %w", cluster.Path, err)
		}
	}
	if !missing || len(unlisted) == 0 {
		return existing, nil
	}
	added, _, err := parse(Template(unlisted), limit.Default())
	if err != nil {
		return nil, err
	}
	file.Clusters = slices.Concat(added.Clusters, file.Clusters)
	existing, _, err = add(existing, top, "clusters", clusterList(unlisted), file)
	return existing, err
}

// indexOf finds a cluster by its path, and by its name if several share the path.
func (f *File) indexOf(cluster Cluster) int {
	if i := slices.IndexFunc(f.Clusters, func(c Cluster) bool {
		return c.Path == cluster.Path && c.Name == cluster.Name
	}); i >= 0 {
		return i
	}
	return slices.IndexFunc(f.Clusters, func(c Cluster) bool { return c.Path == cluster.Path })
}

func (e External) sameObject(other External) bool {
	return e.Kind == other.Kind && e.Namespace == other.Namespace && e.Name == other.Name
}

// add puts items at the start of the list that a map has under key. The result
// must read as want, which it does not if an anchor shares the list.
func add(data []byte, owner *yaml.Node, key string, items list, want *File) ([]byte, *yaml.Node, error) {
	edited := insert(data, owner, key, items)
	got, top, err := parse(edited, limit.Default())
	if err != nil || !reflect.DeepEqual(got, want) {
		return nil, nil, fmt.Errorf("%s cannot be extended without changing its other entries; add this to %s "+
			"by hand:\n%s",
			FileName, key, strings.Join(indent(items.block, 2), "\n"))
	}
	return edited, top, nil
}

func insert(data []byte, owner *yaml.Node, key string, items list) []byte {
	const byteOrderMark = "\uFEFF"
	if rest, marked := bytes.CutPrefix(data, []byte(byteOrderMark)); marked {
		return append([]byte(byteOrderMark), insert(rest, owner, key, items)...)
	}
	t := text{lines: slices.Collect(strings.Lines(string(data))), newline: "\n"}
	if bytes.Contains(data, []byte("\r\n")) {
		t.newline = "\r\n"
	}
	if owner == nil {
		return t.addLines(len(t.lines), items.entry(key))
	}
	for name, value := range entries(owner) {
		switch {
		case name.Value != key:
		case value.Style&yaml.FlowStyle != 0:
			return t.addFlow(value, "[", strings.Join(items.flow, ", "))
		case value.Kind == yaml.SequenceNode:
			return t.addLines(name.Line, indent(items.block, t.dashColumn(value.Content[0])))
		default:
			return t.addLines(name.Line, indent(items.block, name.Column+1))
		}
	}
	switch after := lookup(owner, "path"); {
	case owner.Kind != yaml.MappingNode:
		return data
	case owner.Style&yaml.FlowStyle != 0:
		return t.addFlow(owner, "{", items.flowEntry(key))
	case key == "external" && after != nil:
		return t.addLines(after.Line, indent(items.entry(key), owner.Content[0].Column-1))
	default:
		after = cmp.Or(lookup(owner, "version"), &yaml.Node{Line: owner.Content[0].Line - 1})
		return t.addLines(after.Line, indent(items.entry(key), owner.Content[0].Column-1))
	}
}

// A text is a file's lines, each with its ending.
type text struct {
	lines   []string
	newline string
}

// addLines inserts lines after the one with the given number.
func (t text) addLines(after int, lines []string) []byte {
	after = min(after, len(t.lines))
	before := strings.Join(t.lines[:after], "")
	if before != "" && !strings.HasSuffix(before, "\n") {
		before += t.newline
	}
	return []byte(before + strings.Join(lines, t.newline) + t.newline + strings.Join(t.lines[after:], ""))
}

// addFlow inserts items after the bracket that opens a node.
func (t text) addFlow(node *yaml.Node, bracket, items string) []byte {
	line := min(node.Line-1, len(t.lines))
	rest := []rune(strings.Join(t.lines[line:], ""))
	column := min(node.Column-1, len(rest))
	if len(node.Content) > 0 {
		items += ", "
	}
	return []byte(strings.Join(t.lines[:line], "") + string(rest[:column]) +
		strings.Replace(string(rest[column:]), bracket, bracket+items, 1))
}

// dashColumn returns the indentation of the dash before an item of a list.
func (t text) dashColumn(item *yaml.Node) int {
	for _, line := range slices.Backward(t.lines[:min(item.Line, len(t.lines))]) {
		if trimmed := strings.TrimLeft(line, " "); strings.HasPrefix(trimmed, "-") {
			return len(line) - len(trimmed)
		}
	}
	return 0
}
