package resourceset

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/preflux/preflux/object"
)

// The annotations by which an object takes data from a ConfigMap or Secret.
const (
	copyFrom       = group + "/copyFrom"
	kubeConfigFrom = group + "/convertKubeConfigFrom"
	checksumFrom   = group + "/checksumFrom"
)

// A dataReader reads ConfigMaps and Secrets, the ResourceSet's own first.
type dataReader struct {
	own    map[object.ID]*unstructured.Unstructured
	lookup Lookup
	result *Result
}

func newDataReader(objects []made, lookup Lookup, result *Result) dataReader {
	r := dataReader{own: map[object.ID]*unstructured.Unstructured{}, lookup: lookup, result: result}
	for _, o := range objects {
		if o.GetAPIVersion() == "v1" {
			r.own[object.ID{Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}] = o.Unstructured
		}
	}
	return r
}

// read returns the data of the object that a NAMESPACE/NAME names.
func (r dataReader) read(kind, reference string) (map[string][]byte, error) {
	namespace, name, _ := strings.Cut(reference, "/")
	if namespace == "" || name == "" || strings.Contains(name, "/") {
		return nil, fmt.Errorf("%q is not of the form NAMESPACE/NAME", reference)
	}
	data := map[string][]byte{}
	if own := r.own[object.ID{Kind: kind, Namespace: namespace, Name: name}]; own != nil {
		for key, value := range object.Map(own.Object, "data") {
			data[key] = []byte(object.String(value))
			if kind == "Secret" {
				data[key], _ = base64.StdEncoding.DecodeString(object.String(value)) // Validation reports bad base64.
			}
		}
		return data, nil
	}
	data, placeholders, found := r.lookup(kind, namespace, name)
	r.result.placeholders = r.result.placeholders.With(placeholders...)
	if !found && !r.result.placeholders.In(reference) {
		return nil, fmt.Errorf("%s %s does not exist", kind, reference)
	}
	return data, nil
}

// fill does what an object's annotations ask for.
func (r dataReader) fill(o *unstructured.Unstructured) error {
	annotations, kind := o.GetAnnotations(), o.GetKind()
	holdsData := o.GetAPIVersion() == "v1" && (kind == "ConfigMap" || kind == "Secret")
	if reference, set := annotations[copyFrom]; set && holdsData {
		if err := r.copy(o, reference); err != nil {
			return fmt.Errorf("copyFrom: %w", err)
		}
	}
	if reference, set := annotations[kubeConfigFrom]; set && holdsData && kind == "ConfigMap" {
		if err := r.convertKubeConfig(o, reference); err != nil {
			return fmt.Errorf("convertKubeConfigFrom: %w", err)
		}
	}
	var asking []object.Path
	object.Leaves(o.Object, func(path object.Path, leaf any) {
		if object.String(leaf) != "" &&
			slices.Equal(path[max(len(path)-3, 0):], object.Path{"metadata", "annotations", checksumFrom}) {
			asking = append(asking, slices.Clone(path))
		}
	})
	for _, path := range asking {
		if err := r.checkReferences(object.String(o.Object, path...)); err != nil {
			return fmt.Errorf("checksumFrom: %w", err)
		}
		// The real checksum would let a reader test guesses of a Secret's value.
		object.Set(o.Object, path[:len(path)-1].Child(group+"/checksum"), r.result.placeholder("checksum"))
	}
	return nil
}

// checkReferences looks for each KIND/NAMESPACE/NAME in a list with commas.
func (r dataReader) checkReferences(list string) error {
	for reference := range strings.SplitSeq(list, ",") {
		reference = strings.TrimSpace(reference)
		if reference == "" || r.result.placeholders.Is(reference) {
			continue
		}
		parts := strings.Split(reference, "/")
		if len(parts) != 3 || slices.Contains(parts, "") {
			return fmt.Errorf("%q is not of the form KIND/NAMESPACE/NAME", reference)
		}
		if parts[0] != "ConfigMap" && parts[0] != "Secret" {
			return fmt.Errorf("the kind in %q must be ConfigMap or Secret", reference)
		}
		if _, err := r.read(parts[0], parts[1]+"/"+parts[2]); err != nil {
			return err
		}
	}
	return nil
}

func (r dataReader) copy(o *unstructured.Unstructured, reference string) error {
	source, err := r.read(o.GetKind(), reference)
	if err != nil || len(source) == 0 {
		return err
	}
	data := map[string]any{}
	for key, value := range source {
		data[key] = string(value)
		if o.GetKind() == "Secret" {
			data[key] = base64.StdEncoding.EncodeToString(value)
		}
	}
	o.Object["data"] = data
	return nil
}

// convertKubeConfig gives a ConfigMap the address and authority of the cluster in
// a Secret's kubeconfig, unless it has them. The reference may end in :KEY.
func (r dataReader) convertKubeConfig(o *unstructured.Unstructured, reference string) error {
	reference, key, _ := strings.Cut(reference, ":")
	source, err := r.read("Secret", reference)
	if err != nil {
		return err
	}
	text := cmp.Or(string(source[cmp.Or(key, "kubeconfig")]), string(source[cmp.Or(key, "value")]))
	address := r.result.placeholder("address")
	authority := []byte(r.result.placeholder("ca.crt"))
	// Without the key, the Secret may be one whose keys only the cluster knows.
	if text != "" && !r.result.placeholders.In(text) {
		config, _ := object.DecodeYAML([]byte(text)) // Its error would quote the Secret.
		cluster := object.Map(config, "clusters", "0", "cluster")
		address = object.String(cluster, "server")
		if authority, err = base64.StdEncoding.DecodeString(object.String(cluster,
			"certificate-authority-data")); err != nil || address == "" {
			return errors.New("the Secret " + reference + " does not hold a kubeconfig")
		}
	}
	data := map[string]any{"address": address, "ca.crt": string(authority)}
	for key, value := range object.Map(o.Object, "data") {
		data[key] = value
	}
	o.Object["data"] = data
	return nil
}
