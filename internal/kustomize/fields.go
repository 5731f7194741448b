package kustomize

import (
	"strconv"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// Fields returns a built object as JSON-shaped fields, as Flux comes to see it.
//
// Flux gets there through the node's MarshalJSON, which prints YAML and parses
// it again. That is a large part of a build, and changes nothing for ordinary
// nodes, so those are converted directly.
func Fields(node *kyaml.RNode) (map[string]any, error) {
	if value, ok := ordinary(node.YNode()); ok {
		if fields, ok := value.(map[string]any); ok {
			return fields, nil
		}
	}
	data, err := node.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var fields map[string]any
	err = kjson.Unmarshal(data, &fields)
	return fields, err
}

func ordinary(node *kyaml.Node) (any, bool) {
	switch node.Kind {
	case kyaml.MappingNode:
		fields := make(map[string]any, len(node.Content)/2)
		for i := 0; i+1 < len(node.Content); i += 2 {
			key, _ := ordinary(node.Content[i])
			name, isString := key.(string)
			value, ok := ordinary(node.Content[i+1])
			if _, duplicate := fields[name]; duplicate || !isString || !ok {
				return nil, false
			}
			fields[name] = value
		}
		return fields, true
	case kyaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			var ok bool
			if items[i], ok = ordinary(item); !ok {
				return nil, false
			}
		}
		return items, true
	case kyaml.ScalarNode:
		return ordinaryScalar(node)
	}
	return nil, false
}

func ordinaryScalar(node *kyaml.Node) (any, bool) {
	text := node.Value
	switch tag := node.ShortTag(); {
	case tag == kyaml.NodeTagString:
		// The printer alters folded blocks, and blocks that begin with white space.
		altered := strings.Contains(text, "\n") &&
			(node.Style&kyaml.FoldedStyle != 0 || strings.ContainsAny(text[:1], " \t\n"))
		// A node that kustomize made has no tag, and is typed by its text when read again.
		return text, !altered && (node.Tag != "" || node.Style != 0 || text != "" && text != "<<")
	case node.Style != 0:
		return nil, false
	case tag == kyaml.NodeTagBool:
		return text == "true", text == "true" || text == "false"
	case tag == kyaml.NodeTagInt:
		number, err := strconv.ParseInt(text, 10, 64)
		return number, err == nil && strconv.FormatInt(number, 10) == text
	case tag == kyaml.NodeTagNull:
		return nil, text == "null" || text == "~"
	}
	return nil, false
}
