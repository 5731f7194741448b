package kustomize

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/object"
)

// For a strategic merge, kustomize visits every field of the object, looks for a schema in its comments,
// and parses each string again. Without a schema for a list and without a $patch directive, all that comes
// to merging maps and replacing the rest, as is done here. It leaves the same nodes, down to their styles.
// That takes a fifth off the time of a fleet that patches each of its HelmReleases.

// widestMerge bounds the maps whose keys are searched one by one.
const widestMerge = 2 * 200

// isPlainMerge reports whether [mergeValues] does what kustomize would. Either node may be nil.
func isPlainMerge(into, from *kyaml.Node, hasSchema bool) bool {
	var kind kyaml.Kind
	for _, node := range []*kyaml.Node{into, from} {
		switch {
		case node == nil:
		case kyaml.IsYNodeTaggedNull(node) && node.Kind == kyaml.ScalarNode:
		case kyaml.IsYNodeTaggedNull(node) || kind != 0 && kind != node.Kind:
			return false
		default:
			kind = node.Kind
		}
		hasSchema = hasSchema || node != nil && (mayCommentOnSchema(node) || isKindWithSchema(node))
	}
	switch kind {
	case 0, kyaml.ScalarNode:
		return true
	case kyaml.SequenceNode:
		return !hasSchema // A schema may say that it is merged by a key.
	case kyaml.MappingNode:
		return hasPlainKeys(into) && hasPlainKeys(from) && arePlainMerges(into, from, hasSchema)
	}
	return false
}

func arePlainMerges(into, from *kyaml.Node, hasSchema bool) bool {
	for _, node := range []*kyaml.Node{into, from} {
		for i := 0; node != nil && i < len(node.Content); i += 2 {
			intoKey, intoValue := entryOf(into, node.Content[i].Value)
			if node == from && intoKey != nil {
				continue // It has had its turn.
			}
			fromKey, fromValue := entryOf(from, node.Content[i].Value)
			isDescribed := hasSchema || mayCommentOnSchema(intoKey) || mayCommentOnSchema(fromKey)
			if !isPlainMerge(intoValue, fromValue, isDescribed) {
				return false
			}
		}
	}
	return true
}

func hasPlainKeys(node *kyaml.Node) bool {
	if node == nil {
		return true
	}
	if len(node.Content) > widestMerge || len(node.Content)%2 != 0 {
		return false
	}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		first, _ := entryOf(node, key.Value)
		if key.Kind != kyaml.ScalarNode || key.Value == "" || key.Value == "$patch" || first != key {
			return false
		}
	}
	return true
}

// mayCommentOnSchema is for kustomize's way to give a field a schema, as JSON in a comment.
func mayCommentOnSchema(node *kyaml.Node) bool {
	return node != nil && (strings.Contains(node.HeadComment, "{") || strings.Contains(node.LineComment, "{"))
}

// isKindWithSchema is for a map at any depth: kustomize takes an object reference for the object.
func isKindWithSchema(node *kyaml.Node) bool {
	_, apiVersion := entryOf(node, kyaml.APIVersionField)
	_, kind := entryOf(node, kyaml.KindField)
	return apiVersion != nil && kind != nil && mayHaveSchema(apiVersion.Value) &&
		openapi.SchemaForResourceType(kyaml.TypeMeta{APIVersion: apiVersion.Value, Kind: kind.Value}) != nil
}

// mayHaveSchema spares a build that patches only custom resources from parsing kustomize's built-in schema.
func mayHaveSchema(apiVersion string) bool {
	group := object.GroupOf(apiVersion)
	return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io") || hasOwnSchema.Load()
}

// entryOf returns a field of a map, or nils.
func entryOf(node *kyaml.Node, name string) (key, value *kyaml.Node) {
	if node == nil || node.Kind != kyaml.MappingNode {
		return nil, nil
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == name {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}

// mergeValues returns what a field becomes, or nil if it is removed. Either node may be nil.
func mergeValues(into, from *kyaml.Node) *kyaml.Node {
	value := cmp.Or(from, into)
	switch {
	case kyaml.IsYNodeTaggedNull(value):
		if from != nil || into.Value == "" {
			return nil
		}
		// A null stays only if it is spelt out, and the patch does not name it.
		return &kyaml.Node{Kind: kyaml.ScalarNode, Tag: kyaml.NodeTagNull, Value: into.Value}
	case value.Kind == kyaml.MappingNode && (into == nil || kyaml.IsYNodeTaggedNull(into)):
		mergeMaps(from, from) // That drops its nulls.
	case value.Kind == kyaml.MappingNode:
		mergeMaps(into, from)
		return into
	case into != nil && from != nil:
		takeLooks(into, from)
	}
	isUnquoted := kyaml.IsYNodeString(value) && value.Style == 0
	if isUnquoted && !isPlainlyText(value.Value) && kyaml.IsYaml1_1NonString(value) {
		value.Style = kyaml.DoubleQuotedStyle
	}
	return value
}

// mergeMaps keeps the order of the keys, and appends new ones in alphabetical order. from may be nil.
func mergeMaps(into, from *kyaml.Node) {
	var added []*kyaml.Node
	if from != nil {
		takeLooks(into, from)
		for i := 0; i < len(from.Content); i += 2 {
			if key, _ := entryOf(into, from.Content[i].Value); key == nil {
				added = append(added, from.Content[i])
			}
		}
	}
	mergeExisting(into, from)
	slices.SortFunc(added, func(a, b *kyaml.Node) int { return strings.Compare(a.Value, b.Value) })
	for _, key := range added {
		_, patch := entryOf(from, key.Value)
		if value := mergeValues(nil, patch); value != nil {
			name := &kyaml.Node{Kind: kyaml.ScalarNode, Value: key.Value, Style: key.Style}
			into.Content = append(into.Content, name, value)
		}
	}
}

// mergeExisting merges the fields that a map already has. Like kustomize, it overwrites their nodes, in
// alphabetical order. That shows, because a label that a base has added is one node in all its places:
// a patch of the object's own label also changes its selector.
func mergeExisting(into, from *kyaml.Node) {
	fields := slices.Clone(into.Content)
	order := make([]int, 0, 16) // Most maps are small enough for this to stay on the stack.
	for i := 0; i < len(fields); i += 2 {
		order = append(order, i)
	}
	if from != nil {
		slices.SortFunc(order, func(a, b int) int { return strings.Compare(fields[a].Value, fields[b].Value) })
	}
	for _, i := range order {
		before := fields[i+1]
		_, patch := entryOf(from, fields[i].Value)
		if value := mergeValues(before, patch); value != nil {
			value.Style = before.Style
			*before = *value
		} else {
			fields[i], fields[i+1] = nil, nil
		}
	}
	into.Content = slices.DeleteFunc(fields, func(node *kyaml.Node) bool { return node == nil })
}

// takeLooks gives a node the comments of its patch, and the style too if it is an empty map or list.
func takeLooks(into, from *kyaml.Node) {
	into.HeadComment = cmp.Or(from.HeadComment, into.HeadComment)
	into.LineComment = cmp.Or(from.LineComment, into.LineComment)
	into.FootComment = cmp.Or(from.FootComment, into.FootComment)
	if into.Kind != kyaml.ScalarNode && len(into.Content) == 0 {
		into.Style = from.Style
	}
}

// isPlainlyText is true for most strings that YAML 1.1 reads as strings, and for no others.
func isPlainlyText(text string) bool {
	const longestWord = len("false")
	isOneWord := !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
	if text == "" || !isOneWord || strings.HasSuffix(text, ":") {
		return false
	}
	first := text[0] | 0x20
	if 'a' <= first && first <= 'z' {
		return len(text) > longestWord || !strings.ContainsRune("fnoty", rune(first))
	}
	return text[0] == '$' || text[0] == '/' || strings.HasPrefix(text, "./")
}
