package helm

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/plainyaml"
	"github.com/preflux/preflux/object"
)

// Between a template and the API server, Flux parses and prints each document
// six times or more, with two YAML libraries. For an ordinary document that
// comes to reading it once as YAML 1.2. Any other makes the real journey.

// fileAnnotation is where Helm keeps a document's template during post-rendering.
const fileAnnotation = "postrenderer.helm.sh/postrender-filename"

// A document is one object of a chart, on its way to the result.
type document struct {
	owner *loaded
	file  string // within owner

	node    *kyaml.RNode // kept only for post-renderers
	fields  map[string]any
	schemas object.Schemas

	raw          bool // Flux does not post-render it
	postRendered bool // spec.postRenderers changed it
}

// splitDocuments cuts text at each line that begins with three dashes, as Helm
// does, and gives each part with the number of lines before it.
func splitDocuments(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for line := 0; text != ""; {
			end := 0
			if !strings.HasPrefix(text, "---") {
				end = strings.Index(text, "\n---") + 1
				if end == 0 {
					end = len(text)
				}
			}
			part := text[:end]
			if strings.TrimSpace(part) != "" && !yield(line, part) {
				return
			}
			line += strings.Count(part, "\n")
			// Dashes that follow at once do not begin a line.
			text = strings.TrimPrefix(text[end:], "---")
			if strings.HasPrefix(text, "---") {
				text = " " + text
			}
		}
	}
}

// splitOutput is splitDocuments for a template's output, where the first dashes
// may be indented.
func splitOutput(text string) iter.Seq2[int, string] {
	trimmed := strings.TrimLeftFunc(text, unicode.IsSpace)
	skipped := strings.Count(text[:len(text)-len(trimmed)], "\n")
	return func(yield func(int, string) bool) {
		splitDocuments(trimmed)(func(line int, part string) bool { return yield(skipped+line, part) })
	}
}

// readPlain is like readOrdinary, but faster and without a node. It takes fewer documents.
func readPlain(text string) (map[string]any, bool) {
	value, ok := plainyaml.Read(text, plainyaml.RoundTrip)
	if !ok {
		return nil, false
	}
	return ordinaryFields(value)
}

// readOrdinary returns the object in text, or false if the document is not
// ordinary. An empty document gives no object.
func readOrdinary(text string) (node *yaml.Node, fields map[string]any, ok bool) {
	if strings.Contains(text, "\r") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	node = new(yaml.Node)
	if err := yaml.NewDecoder(strings.NewReader(text)).Decode(node); err != nil {
		return nil, nil, errors.Is(err, io.EOF)
	}
	fields, ok = ordinaryObject(node.Content[0])
	return node, fields, ok
}

func ordinaryObject(node *yaml.Node) (map[string]any, bool) {
	value, ok := ordinary(node, false, 0)
	if !ok {
		return nil, false
	}
	return ordinaryFields(value)
}

func ordinaryFields(value any) (map[string]any, bool) {
	fields, _ := value.(map[string]any)
	kind, metadata := object.String(fields, "kind"), object.Map(fields, "metadata")
	if kind == "" || strings.HasSuffix(kind, "List") || object.String(metadata, "name") == "" {
		return nil, false
	}
	for _, name := range []string{"labels", "annotations"} {
		if _, isMap := metadata[name].(map[string]any); !isMap && metadata[name] != nil {
			return nil, false
		}
	}
	annotations := object.Map(metadata, "annotations")
	for key := range annotations {
		// kustomize keeps its own notes under such names.
		if strings.Contains(key, "config.k") {
			return nil, false
		}
	}
	delete(annotations, fileAnnotation)
	if len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	return fields, true
}

// ordinary converts a node, unless it holds something that the round trips
// might change or refuse.
func ordinary(node *yaml.Node, inFlow bool, depth int) (_ any, ok bool) {
	const deepest = 100
	if node.Anchor != "" || node.Style&yaml.TaggedStyle != 0 || depth > deepest {
		return nil, false
	}
	inFlow = inFlow || node.Style&yaml.FlowStyle != 0
	switch node.Kind {
	case yaml.ScalarNode:
		return ordinaryScalar(node, inFlow)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			if items[i], ok = ordinary(item, inFlow, depth+1); !ok || items[i] == nil {
				return nil, false
			}
		}
		return items, true
	case yaml.MappingNode:
		fields := make(map[string]any, len(node.Content)/2)
		for i := 0; i < len(node.Content); i += 2 {
			key := node.Content[i]
			if !isOrdinaryKey(key) {
				return nil, false
			}
			if fields[key.Value], ok = ordinary(node.Content[i+1], inFlow, depth+1); !ok {
				return nil, false
			}
		}
		return fields, len(fields) == len(node.Content)/2
	default:
		return nil, false
	}
}

func isOrdinaryKey(key *yaml.Node) bool {
	isText := key.Kind == yaml.ScalarNode && key.Tag == "!!str"
	isMarked := key.Anchor != "" || key.Style&yaml.TaggedStyle != 0
	isOneLine := key.Value != "" && !strings.Contains(key.Value, "\n")
	return isText && !isMarked && isOneLine && plainyaml.KeySurvives(key.Value)
}

func ordinaryScalar(node *yaml.Node, inFlow bool) (any, bool) {
	text := node.Value
	switch node.Tag {
	case "!!str":
		if strings.Contains(text, "\n") {
			// The libraries do not print these as they read them.
			leads := text[0] == '\n' || text[0] == ' ' || text[0] == '\t'
			refolds := node.Style&yaml.FoldedStyle != 0 &&
				(strings.Contains(text, "\n ") || strings.Contains(text, "\n\t") || strings.HasSuffix(text, "\n\n"))
			if leads || refolds {
				return nil, false
			}
		}
		return text, plainyaml.Survives(text)
	case "!!null":
		return nil, !inFlow || text != ""
	case "!!bool":
		return text[0]|0x20 == 't', true
	case "!!int", "!!float":
		if number, err := strconv.ParseInt(text, 0, 64); err == nil {
			return number, true
		}
		// Both versions of YAML read numbers alike.
		number, err := object.DecodeYAML([]byte(text))
		switch number := number.(type) {
		case int64:
			return number, err == nil
		case float64:
			return number, err == nil && number < 1<<53 && number > -1<<53
		}
	}
	return nil, false
}

// readUnusual takes a document as far as the first post-renderer does: lists are
// opened, and anchors are resolved. It also returns the nodes as Helm has them
// before it prints them for that.
func readUnusual(text string, limits limit.Limits) (nodes, unprinted []*kyaml.RNode, err error) {
	if err := limits.CheckYAML("its output", []byte(text)); err != nil {
		return nil, nil, err
	}
	if unprinted, err = kio.ParseAll(text); err != nil {
		return nil, nil, err
	}
	for _, node := range unprinted {
		if node.YNode().Kind != yaml.MappingNode {
			return nil, nil, errors.New("a document is not a Kubernetes object")
		}
		if err := node.PipeE(kyaml.SetAnnotation(fileAnnotation, "file")); err != nil {
			return nil, nil, err
		}
	}
	merged, err := kio.StringAll(unprinted)
	if err != nil {
		return nil, nil, err
	}
	nodes, err = resource.NewFactory(nil).RNodesFromBytes([]byte(merged))
	return nodes, unprinted, err
}

// reprint returns a node as the next post-renderer, or Helm, reads it.
func reprint(node *kyaml.RNode) (*kyaml.RNode, error) {
	text, err := (&resource.Resource{RNode: *node}).AsYAML()
	if err != nil {
		return nil, err
	}
	return kyaml.Parse(string(text))
}

// fieldsOf takes a node from the last post-renderer to the API server.
func fieldsOf(node *kyaml.RNode) (map[string]any, error) {
	if fields, ok := ordinaryObject(node.YNode()); ok {
		return fields, nil
	}
	node, err := reprint(node)
	if err != nil {
		return nil, err
	}
	if err := node.PipeE(kyaml.ClearAnnotation(fileAnnotation)); err != nil {
		return nil, err
	}
	text, err := kio.StringAll([]*kyaml.RNode{node})
	if err != nil {
		return nil, err
	}
	return decodeObject(text)
}

// decodeObject reads a document as Kubernetes does. An empty one gives nil.
func decodeObject(text string) (map[string]any, error) {
	value, err := object.DecodeYAML([]byte(text))
	fields, isMap := value.(map[string]any)
	if err == nil && !isMap && value != nil {
		err = errors.New("a document is not a Kubernetes object")
	}
	return fields, err
}

// errorf returns a failure of this document.
func (d *document) errorf(format string, args ...any) *Error {
	return d.owner.errorIn(Manifest, d.file, 0, "%s: %s", d.owner.name(d.file), fmt.Sprintf(format, args...))
}

func (d *document) id() object.ID {
	return object.ID{
		Group: object.GroupOf(object.String(d.fields, "apiVersion")), Kind: object.String(d.fields, "kind"),
		Namespace: object.String(d.fields, "metadata", "namespace"), Name: object.String(d.fields, "metadata", "name"),
	}
}

func (d *document) isCRD() bool {
	id := d.id()
	return id.Group == "apiextensions.k8s.io" && id.Kind == "CustomResourceDefinition"
}
