package workspace

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/secrecy"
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
		if read, isJSON, err := readJSON(file); isJSON {
			if err != nil {
				return nil, err
			}
			objects = append(objects, read...)
			continue
		}
		if err := limits.CheckYAML(file.Name, file.Data); err != nil {
			return nil, fmt.Errorf("%w; as JSON, from kubectl get -o json, it is read quickly at any size", err)
		}
		documents, err := yamlDocuments(file)
		if err != nil {
			return nil, err
		}
		for i, document := range documents {
			if objects, err = appendDocument(objects, document); err != nil {
				return nil, fmt.Errorf("%s: document %d %w", file.Name, i+1, err)
			}
		}
	}
	return objects, nil
}

// readJSON reads a stream of JSON, not all of which is YAML. It decodes each item of a list
// apart, and no schema, since a cluster's CustomResourceDefinitions are tens of megabytes.
func readJSON(file option.File) (objects []*object.Object, isJSON bool, err error) {
	type item struct {
		document int
		text     jsontext.Value
	}
	var items []item
	lenient := jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	decoder := jsontext.NewDecoder(bytes.NewBuffer(bytes.TrimPrefix(file.Data, []byte("\ufeff"))), lenient)
	for document := 1; ; document++ {
		text, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, false, nil
		}
		var list struct {
			Kind  string           `json:"kind"`
			Items []jsontext.Value `json:"items"`
		}
		if jsonv2.Unmarshal(text, &list, lenient) != nil || !strings.HasSuffix(list.Kind, "List") || list.Items == nil {
			list.Items = []jsontext.Value{text.Clone()}
		}
		for _, text := range list.Items {
			items = append(items, item{document, text})
		}
	}

	read, err := each(items, func(one item) ([]*object.Object, error) {
		objects, err := readItem(one.text)
		if err != nil {
			return nil, fmt.Errorf("%s: document %d %w", file.Name, one.document, err)
		}
		return objects, nil
	})
	return slices.Concat(read...), true, err
}

func readItem(text []byte) ([]*object.Object, error) {
	var value any
	if rest, schemas := object.CutJSONSchemas(text); schemas != nil {
		if kjson.Unmarshal(rest, &value) == nil && schemas.Fit(object.Map(value)) {
			dropBookkeeping(object.Map(value))
			crd, err := schemas.New(object.Map(value))
			return []*object.Object{crd}, err
		}
	}
	if kjson.Unmarshal(text, &value) != nil {
		return nil, errors.New("has a number that is out of range")
	}
	return appendDocument(nil, value)
}

// dropBookkeeping removes the copies that the API server and kubectl keep of an object.
func dropBookkeeping(fields map[string]any) {
	delete(object.Map(fields, "metadata"), "managedFields")
	delete(object.Map(fields, "metadata", "annotations"), secrecy.LastApplied)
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
