package config

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The YAML library's own strict mode names Go types and suggests nothing, so
// the nodes are held to the types here before it decodes them.

func errorAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d:%d: %w", FileName, node.Line, node.Column, fmt.Errorf(format, args...))
}

func resolve(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// entries yields a map's own keys and values, as they are written.
func entries(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

// lookup returns the value of one of a map's own keys, or nil.
func lookup(node *yaml.Node, name string) *yaml.Node {
	for key, value := range entries(node) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

func checkVersion(top *yaml.Node) error {
	node, version := lookup(top, "version"), 0
	switch {
	case node == nil || isNull(node):
		return nil
	case node.ShortTag() != "!!int" || node.Decode(&version) != nil || version < 1:
		return errorAt(node, "version must be the number %d", Version)
	case version > Version:
		return errorAt(node, "version %d is newer than this Preflux, which reads version %d; upgrade Preflux", version,
			Version)
	}
	return nil
}

// fieldsOf returns the fields of a struct by their keys.
func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if !field.Anonymous {
			fields[field.Tag.Get("yaml")] = field
		}
	}
	return fields
}

// checkNode holds a node to a type. what names the node, and tag is its field's.
func checkNode(node *yaml.Node, t reflect.Type, what string, tag reflect.StructTag) error {
	node = resolve(node)
	if tag.Get("check") == "appliedAs" {
		return checkAppliedAs(node)
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		if err := checkMap(node, t, what, tag); err != nil {
			return err
		}
		return checkComplete(node, t)
	case reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			return errorAt(node, "%s must be a list", what)
		}
		for _, item := range node.Content {
			if err := checkNode(item, t.Elem(), "an item of "+what, tag); err != nil {
				return err
			}
		}
	case reflect.Bool:
		if isNull(node) || node.Decode(new(bool)) != nil {
			return errorAt(node, "%s must be true or false, without quotes", what)
		}
	case reflect.String:
		if node.Kind != yaml.ScalarNode || node.ShortTag() == "!!binary" {
			return errorAt(node, "%s must be a string", what)
		}
		if isNull(node) || node.Value == "" {
			return errorAt(node, "%s is empty", what)
		}
		if err := checkValue(tag.Get("check"), node.Value); err != nil {
			return errorAt(node, "%w", err)
		}
	case reflect.Int:
		if node.Decode(new(int)) != nil {
			return errorAt(node, "%s must be a number", what)
		}
	}
	return nil
}

func checkMap(node *yaml.Node, t reflect.Type, what string, tag reflect.StructTag) error {
	if node.Kind != yaml.MappingNode {
		return errorAt(node, "%s must be a map of keys and values", what)
	}
	seen := map[string]int{}
	for key, value := range entries(node) {
		name := resolve(key).Value
		if line, repeated := seen[name]; repeated {
			return errorAt(key, "%q is already set on line %d", name, line)
		}
		seen[name] = key.Line
		var err error
		switch {
		case key.ShortTag() == "!!merge":
			err = checkMerged(resolve(value), t, tag)
		case t.Kind() == reflect.Map:
			err = cmp.Or(checkNode(key, t.Key(), "a key of "+what, reflect.StructTag(`check:"`+tag.Get("keys")+`"`)),
				checkNode(value, t.Elem(), fmt.Sprintf("%q", name), tag))
		default:
			if field, known := fieldsOf(t)[name]; !known {
				err = errorAt(key, "%s", unknownKey(name, t))
			} else if !isNull(value) {
				err = checkNode(value, field.Type, name, field.Tag)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkMerged(node *yaml.Node, t reflect.Type, tag reflect.StructTag) error {
	merged := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		merged = node.Content
	}
	for _, part := range merged {
		if err := checkMap(resolve(part), t, "what << merges", tag); err != nil {
			return err
		}
	}
	return nil
}

func unknownKey(name string, t reflect.Type) string {
	const byWhom = "cannot be set in this file, which anyone who opens a pull request can change; pass "
	switch strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(name)) {
	case "decrypt":
		return name + " " + byWhom + "--decrypt"
	case "showsecrets":
		return name + " " + byWhom + "--show-secrets"
	case "allowunknown":
		return name + " " + byWhom + "--allow-unknown"
	case "allowunchecked":
		return name + " " + byWhom + "--allow-unchecked"
	case "untrusted":
		return name + " " + byWhom + "--untrusted"
	case "cachedir":
		return name + " " + byWhom + "--cache-dir"
	}
	if _, atTop := fieldsOf(reflect.TypeFor[File]())[name]; atTop {
		return name + " belongs at the top level of the file"
	}
	return fmt.Sprintf("unknown key %q%s", name, suggestion(name, slices.Sorted(maps.Keys(fieldsOf(t)))))
}

// checkComplete checks how the keys of an entry go together.
func checkComplete(node *yaml.Node, t reflect.Type) error {
	value := reflect.New(t).Interface()
	entry, hasRules := value.(interface{ fault() string })
	if !hasRules {
		return nil
	}
	if err := node.Decode(value); err != nil {
		return errorAt(node, "%w", err)
	}
	if fault := entry.fault(); fault != "" {
		return errorAt(node, "%s", fault)
	}
	return nil
}

func (e External) fault() string {
	switch {
	case e.Kind == "" || e.Name == "":
		return "an external object needs a kind and a name"
	case e.Kind == "Namespace" && e.Namespace != "":
		return "a Namespace has a name but no namespace"
	case e.Kind != "Namespace" && e.Namespace == "":
		return "an external " + e.Kind + " needs a namespace"
	case e.Keys != nil && e.Kind != "ConfigMap" && e.Kind != "Secret":
		return "only a ConfigMap or Secret has keys"
	}
	return ""
}

func (i Ignore) fault() string {
	if i.Rule == "" {
		return "an item of ignore needs a rule"
	}
	return ""
}

func (c Cluster) fault() string {
	if c.Path == "" {
		return "a cluster needs a path"
	}
	if c.Name != "" && strings.Contains(c.Path, "*") {
		return "a path with * stands for several clusters, so it takes no name"
	}
	return ""
}

func checkDistinct(clusters []Cluster, list *yaml.Node) error {
	seen := map[string]bool{}
	for i, cluster := range clusters {
		name := cmp.Or(cluster.Name, cluster.Path)
		if seen[name] && list != nil {
			return errorAt(resolve(list).Content[i], "there is already a cluster named %q", name)
		}
		seen[name] = true
	}
	return nil
}
