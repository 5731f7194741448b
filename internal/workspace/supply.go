package workspace

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/option"
)

// readObjects reads manifests as kubectl apply or kubectl get has them. No error
// quotes them, since they are mostly Secrets.
func readObjects(files []option.File, limits limit.Limits) (objects []*object.Object, err error) {
	for _, file := range files {
		if err := limits.CheckFile(file.Name, int64(len(file.Data))); err != nil {
			return nil, err
		}
		if err := limits.CheckYAML(file.Name, file.Data); err != nil {
			return nil, err
		}
		documents, isJSON := jsonDocuments(file.Data)
		if !isJSON {
			if documents, err = yamlDocuments(file); err != nil {
				return nil, err
			}
		}
		for i, document := range documents {
			if objects, err = appendDocument(objects, document); err != nil {
				return nil, fmt.Errorf("%s: document %d %w", file.Name, i+1, err)
			}
		}
	}
	return objects, nil
}

// jsonDocuments reads a stream of JSON, not all of which is YAML.
func jsonDocuments(data []byte) (documents []any, isJSON bool) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	for {
		var text json.RawMessage
		if err := decoder.Decode(&text); err != nil {
			return documents, errors.Is(err, io.EOF)
		}
		var document any
		if kjson.Unmarshal(text, &document) != nil {
			return nil, false
		}
		documents = append(documents, document)
	}
}

// yamlDocuments takes values from the parser that kubectl uses, and lines from the
// one that keeps them.
func yamlDocuments(file option.File) (documents []any, err error) {
	values := yamlv2.NewDecoder(bytes.NewReader(file.Data))
	nodes := yaml.NewDecoder(bytes.NewReader(file.Data))
	for {
		var node yaml.Node
		if err := nodes.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			cause, line := trace.SyntaxError(file.Data)
			return nil, fmt.Errorf("%s:%d: not valid YAML: %s", file.Name, line, cause)
		}
		if line := repeatedKey(node.Content[0]); line > 0 {
			return nil, fmt.Errorf("%s:%d: a key is given a second time; put a line of --- between two "+
				"objects or Lists", file.Name, line)
		}
		var parsed any
		if values.Decode(&parsed) != nil {
			line, cause := undecodable(node.Content[0])
			return nil, fmt.Errorf("%s:%d: not valid YAML: %s", file.Name, line, cause)
		}
		text, _ := yamlv2.Marshal(parsed) // What was just decoded encodes.
		document, err := object.DecodeYAML(text)
		if err != nil {
			return nil, fmt.Errorf("%s: document %d cannot be written as JSON", file.Name, len(documents)+1)
		}
		documents = append(documents, document)
	}
}

// repeatedKey returns the line at which a map has one of its own keys again, or 0.
func repeatedKey(top *yaml.Node) int {
	seen := map[string]bool{}
	for i := 0; top.Kind == yaml.MappingNode && i < len(top.Content); i += 2 {
		key := top.Content[i]
		if seen[key.Value] {
			return key.Line
		}
		seen[key.Value] = true
	}
	return 0
}

// undecodable says what is wrong with a document that parses, but has no value.
// The decoder's own message has no line, and quotes the text.
func undecodable(top *yaml.Node) (line int, cause string) {
	for queue := []*yaml.Node{top}; len(queue) > 0; queue = queue[1:] {
		node := queue[0]
		queue = append(queue, node.Content...)
		if node.Kind == yaml.ScalarNode && node.Decode(new(any)) != nil {
			return node.Line, "the value does not fit its tag " + node.ShortTag()
		}
	}
	return top.Line, "this document has a key that is a map or a list, or merges what is not a map"
}

func appendDocument(objects []*object.Object, value any) ([]*object.Object, error) {
	items, isList := value.([]any)
	if strings.HasSuffix(object.String(value, "kind"), "List") && object.String(value, "metadata", "name") == "" {
		items = object.List(value, "items")
	} else if !isList && value != nil {
		items = []any{value}
	}
	for _, item := range items {
		fields := object.Map(item)
		if object.String(fields, "apiVersion") == "v1" && object.String(fields, "kind") == "Secret" {
			storeStringData(fields)
		}
		o, err := object.New(fields)
		switch {
		case err != nil || o.APIVersion == "" || o.Kind == "" || o.Name == "":
			return nil, errors.New("is not a Kubernetes object: it needs apiVersion, kind and metadata.name")
		case o.Namespace == "" && (o.Is("", "Secret") || o.Is("", "ConfigMap")):
			return nil, fmt.Errorf("has %s without metadata.namespace, so nothing could read it", o.ID())
		}
		objects = append(objects, o)
	}
	return objects, nil
}

// storeStringData moves a Secret's stringData to data, as the API server does.
func storeStringData(secret map[string]any) {
	plain := object.Map(secret, "stringData")
	for key, value := range plain {
		text, isString := value.(string)
		if !isString {
			continue
		}
		if object.Map(secret, "data") == nil {
			secret["data"] = map[string]any{}
		}
		object.Map(secret, "data")[key] = base64.StdEncoding.EncodeToString([]byte(text))
		delete(plain, key)
	}
	if len(plain) == 0 {
		delete(secret, "stringData")
	}
}
