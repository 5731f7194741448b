package limit

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// endless is where counts stop, so that they cannot overflow.
const endless = 1 << 50

// A Size is the extent of some YAML, with its aliases expanded.
type Size struct {
	Nodes int64
	Bytes int64 // of text, with one column of indentation for each level
	Depth int
}

// Plus returns the size of both, side by side.
func (s Size) Plus(other Size) Size {
	return Size{
		Nodes: min(s.Nodes+other.Nodes, endless),
		Bytes: min(s.Bytes+other.Bytes, endless),
		Depth: max(s.Depth, other.Depth),
	}
}

// Times returns the size of so many copies.
func (s Size) Times(copies int64) Size {
	times := func(count int64) int64 { return int64(min(float64(count)*float64(copies), endless)) }
	return Size{Nodes: times(s.Nodes), Bytes: times(s.Bytes), Depth: s.Depth}
}

// Below returns the size of the same YAML when it stands so many levels deeper.
func (s Size) Below(levels int) Size {
	indentation := s.Times(int64(levels)).Nodes
	return Size{Nodes: s.Nodes, Bytes: min(s.Bytes+indentation, endless), Depth: s.Depth + levels}
}

// CheckSize refuses a file or an object that is past a limit.
func (l Limits) CheckSize(name string, size Size) error {
	switch {
	case size.Nodes > int64(l.Nodes):
		return &Error{What: fmt.Sprintf("%s expands to more than %d nodes", name, l.Nodes), Flag: "max-nodes"}
	case size.Depth > l.Nesting:
		return &Error{What: fmt.Sprintf("%s nests more than %d levels", name, l.Nesting), Flag: "max-nesting"}
	case size.Bytes > l.FileSize:
		return &Error{What: fmt.Sprintf("%s expands to more than %s", name, Bytes(l.FileSize)), Flag: "max-file-size"}
	}
	return nil
}

// SizeOf measures a node.
func SizeOf(node *yaml.Node) Size {
	if node == nil {
		return Size{}
	}
	return new(gauge).measure(node)
}

// A gauge measures nodes as if their aliases were expanded.
type gauge struct {
	anchors map[*yaml.Node]Size
}

func (g *gauge) measure(node *yaml.Node) Size {
	if node.Kind == yaml.AliasNode {
		if size, found := g.anchors[node.Alias]; found {
			return size
		}
		return Size{Nodes: endless} // It is inside its own anchor.
	}
	text := len(node.Value) + len(node.HeadComment) + len(node.LineComment) + len(node.FootComment)
	if node.Style&yaml.TaggedStyle != 0 {
		text += len(node.Tag)
	}
	size := Size{Nodes: 1, Bytes: int64(text)}
	if len(node.Content) > 0 {
		var inner Size
		for _, child := range node.Content {
			inner = inner.Plus(g.measure(child))
		}
		size = size.Plus(inner.Below(1))
	}
	if node.Anchor != "" {
		if g.anchors == nil {
			g.anchors = map[*yaml.Node]Size{}
		}
		g.anchors[node] = size
	}
	return size
}
