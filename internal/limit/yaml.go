package limit

import (
	"bytes"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// CheckYAML refuses YAML that nests too deeply or whose aliases expand too
// far. Other faults are left for whoever parses the file to report.
func (l Limits) CheckYAML(name string, data []byte) error {
	aliases := mayAlias(data)
	if !aliases && nestingBound(data) <= l.Nesting {
		return nil
	}
	tooDeep := &Error{What: fmt.Sprintf("%s nests more than %d levels", name, l.Nesting), Flag: "max-nesting"}
	gauge := gauge{known: map[*yaml.Node]extent{}, most: l.Nodes + 1}
	nodes := 0
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			// The parser has a depth limit of its own, and no error type for it.
			if strings.Contains(err.Error(), "exceeded max depth") {
				return tooDeep
			}
			return nil
		}
		size := gauge.measure(&document)
		if nodes += size.nodes; gauge.sawAlias && nodes > l.Nodes {
			return &Error{What: fmt.Sprintf("the aliases in %s expand to more than %d nodes", name, l.Nodes), Flag: "max-nodes"}
		}
		if size.depth-1 > l.Nesting {
			return tooDeep
		}
	}
}

// mayAlias reports whether data has both an anchor and an alias, as far as can
// be told without parsing. UTF-16 hides both, so it always counts.
func mayAlias(data []byte) bool {
	return bytes.IndexByte(data, 0) >= 0 || startsToken(data, '&') && startsToken(data, '*')
}

func startsToken(data []byte, indicator byte) bool {
	for at := 0; ; {
		i := bytes.IndexByte(data[at:], indicator)
		if at += i + 1; i < 0 || at == len(data) {
			return false
		}
		if isNameByte(data[at]) && (at == 1 || !isNameByte(data[at-2])) {
			return true
		}
	}
}

func isNameByte(b byte) bool {
	return b == '_' || b == '-' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// nestingBound returns a depth that data cannot exceed: each level takes a
// bracket, or a column of indentation for at most a map and a list.
func nestingBound(data []byte) int {
	// YAML has more line breaks than one, so indentation is looked for everywhere.
	indent, run := 0, 0
	for _, b := range data {
		if run++; b != ' ' && b != '-' && b != '?' && b != ':' && b != '\t' {
			run = 0
		}
		indent = max(indent, run)
	}
	return 2*(indent+1) + 2*bytes.Count(data, []byte("[")) + bytes.Count(data, []byte("{"))
}

type extent struct{ nodes, depth int }

// A gauge measures documents as if their aliases were expanded.
type gauge struct {
	known    map[*yaml.Node]extent
	most     int
	sawAlias bool
}

func (g *gauge) measure(node *yaml.Node) extent {
	if node.Kind == yaml.AliasNode {
		g.sawAlias = true
		if size, found := g.known[node.Alias]; found {
			return size
		}
		return extent{nodes: g.most} // It is inside its own anchor, so it never ends.
	}
	size := extent{nodes: 1}
	for _, child := range node.Content {
		inner := g.measure(child)
		size = extent{nodes: min(size.nodes+inner.nodes, g.most), depth: max(size.depth, inner.depth+1)}
	}
	if node.Anchor != "" {
		g.known[node] = size
	}
	return size
}
