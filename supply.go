package preflux

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v2"

	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/trace"
)

// readObjects reads manifests as kubectl apply or kubectl get has them. No error
// quotes them, since they are mostly Secrets.
func readObjects(files []File, limits Limits) (objects []*object.Object, err error) {
	for _, file := range files {
		if err := errors.Join(limits.CheckFile(file.Name, int64(len(file.Data))), limits.CheckYAML(file.Name, file.Data)); err != nil {
			return nil, err
		}
		decoder := yaml.NewDecoder(bytes.NewReader(file.Data))
		for number := 1; ; number++ {
			var parsed any
			if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				cause, line := trace.SyntaxError(file.Data)
				return nil, fmt.Errorf("%s:%d: not valid YAML: %s", file.Name, line, cause)
			}
			if objects, err = appendDocument(objects, parsed); err != nil {
				return nil, fmt.Errorf("%s: document %d %w", file.Name, number, err)
			}
		}
	}
	return objects, nil
}

func appendDocument(objects []*object.Object, parsed any) ([]*object.Object, error) {
	text, _ := yaml.Marshal(parsed) // What was just decoded encodes.
	value, err := object.DecodeYAML(text)
	if err != nil {
		return nil, errors.New("cannot be written as JSON")
	}
	items, isList := value.([]any)
	if strings.HasSuffix(object.String(value, "kind"), "List") && object.String(value, "metadata", "name") == "" {
		items = object.List(value, "items")
	} else if !isList && value != nil {
		items = []any{value}
	}
	for _, item := range items {
		o, err := object.New(object.Map(item))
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
