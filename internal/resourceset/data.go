package resourceset

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

// The annotations by which an object takes data from a ConfigMap or Secret.
const (
	copyFrom       = group + "/copyFrom"
	kubeConfigFrom = group + "/convertKubeConfigFrom"
	checksumFrom   = group + "/checksumFrom"
)

// UnknownKeys is the key that, in a copy, stands for those which only the cluster
// knows. Its value is a placeholder.
const UnknownKeys = "unknown-keys"

// A Cluster has the ConfigMaps and Secrets that a set reads and does not make.
type Cluster struct {
	Lookup func(object.ID) (data Data, found bool)
	// HideSecrets puts a placeholder for every checksum of a Secret, so that comparing
	// with a render without it shows which they are.
	HideSecrets bool
}

// Data is what a ConfigMap or Secret holds.
type Data struct {
	Values       map[string][]byte
	Binary       map[string]any // a ConfigMap's binaryData, in base64
	Type         string         // a Secret's, if that is known
	Placeholders object.Placeholders
	Open         bool // there may be other keys
}

// A Read is a ConfigMap or Secret that the object from a template reads.
type Read struct {
	ID    object.ID
	Field object.Path
}

// A dataReader reads ConfigMaps and Secrets, the ResourceSet's own first.
type dataReader struct {
	Cluster
	own    map[object.ID]*unstructured.Unstructured
	result *Result
	limits limit.Limits
	// spent counts the bytes read, as each of many objects can name a large Secret.
	spent int64
}

func holdsData(o *unstructured.Unstructured) bool {
	return o.GetAPIVersion() == "v1" && (o.GetKind() == "ConfigMap" || o.GetKind() == "Secret")
}

// fillAll does what the objects' annotations ask for, in the operator's order: a
// checksum covers what was copied.
func fillAll(objects []made, cluster Cluster, result *Result, limits limit.Limits) error {
	r := &dataReader{
		Cluster: cluster, own: map[object.ID]*unstructured.Unstructured{}, result: result, limits: limits,
	}
	for _, o := range objects {
		if holdsData(o.Unstructured) {
			r.own[object.ID{Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}] = o.Unstructured
		}
	}
	for _, step := range []struct {
		name string
		fill func(made) error
	}{{"copyFrom", r.copy}, {"convertKubeConfigFrom", r.convertKubeConfig}, {"checksumFrom", r.addChecksums}} {
		for _, o := range objects {
			err := step.fill(o)
			if pastLimit(err) {
				return err
			}
			if err != nil {
				message := fmt.Sprintf("%s %s: %s: %v", o.GetKind(), o.GetName(), step.name, err)
				return &Error{Field: o.origin, Message: message}
			}
		}
	}
	return nil
}

// parseReference reads a NAMESPACE/NAME.
func parseReference(kind, reference string) (object.ID, error) {
	namespace, name, _ := strings.Cut(reference, "/")
	if namespace == "" || name == "" || strings.Contains(name, "/") {
		return object.ID{}, fmt.Errorf("%q is not of the form NAMESPACE/NAME", reference)
	}
	return object.ID{Kind: kind, Namespace: namespace, Name: name}, nil
}

// readApplied is read for what the operator takes from the cluster alone.
func (r *dataReader) readApplied(by made, kind, reference string) (Data, error) {
	if r.result.placeholders.Is(reference) {
		return Data{Open: true}, nil
	}
	id, err := parseReference(kind, reference)
	if err != nil {
		return Data{}, err
	}
	if r.own[id] != nil {
		r.result.ReadsOwn = append(r.result.ReadsOwn, Read{ID: id, Field: by.origin})
	}
	return r.read(id)
}

func (r *dataReader) read(id object.ID) (Data, error) {
	var data Data
	if own := r.own[id]; own != nil {
		data = dataOf(own)
	} else {
		var found bool
		data, found = r.Lookup(id)
		if !found && !r.result.placeholders.In(id.String()) {
			return Data{}, fmt.Errorf("%s %s/%s does not exist", id.Kind, id.Namespace, id.Name)
		}
		data.Open = data.Open || !found
		r.result.placeholders = r.result.placeholders.With(data.Placeholders...)
	}
	for key, value := range data.Values {
		r.spent += int64(len(key) + len(value))
	}
	for key, value := range data.Binary {
		r.spent += int64(len(key) + len(object.String(value)))
	}
	if r.spent > r.limits.RenderMemory/6 { // A copy is held as data, in base64 and as JSON.
		return Data{}, &limit.Error{
			What: "the objects of the ResourceSet take more than " + limit.Bytes(r.limits.RenderMemory) + " of memory",
			Flag: "max-render-memory",
		}
	}
	return data, nil
}

func dataOf(o *unstructured.Unstructured) Data {
	data := Data{Values: map[string][]byte{}, Binary: object.Map(o.Object, "binaryData")}
	for key, value := range object.Map(o.Object, "data") {
		data.Values[key] = []byte(object.String(value))
		if o.GetKind() == "Secret" {
			// Validation reports bad base64.
			data.Values[key], _ = base64.StdEncoding.DecodeString(object.String(value))
		}
	}
	if o.GetKind() == "Secret" {
		data.Type = cmp.Or(object.String(o.Object, "type"), "Opaque")
	}
	return data
}

// keysOfType returns the keys that the API server demands of a Secret.
func keysOfType(secretType string) []string {
	switch secretType {
	case "kubernetes.io/dockerconfigjson":
		return []string{".dockerconfigjson"}
	case "kubernetes.io/dockercfg":
		return []string{".dockercfg"}
	case "kubernetes.io/tls":
		return []string{"tls.crt", "tls.key"}
	case "kubernetes.io/basic-auth":
		return []string{"username", "password"}
	case "kubernetes.io/ssh-auth":
		return []string{"ssh-privatekey"}
	}
	return nil
}

// copy replaces a ConfigMap's data, and adds to a Secret's.
func (r *dataReader) copy(o made) error {
	reference, set := o.GetAnnotations()[copyFrom]
	if !set || !holdsData(o.Unstructured) {
		return nil
	}
	source, err := r.readApplied(o, o.GetKind(), reference)
	if err != nil {
		return err
	}
	if o.Object["type"] == nil && source.Type != "" {
		o.Object["type"] = source.Type
	}
	values := map[string][]byte{}
	if source.Open {
		values[UnknownKeys] = []byte(r.result.placeholder(path.Base(reference)))
		for _, key := range keysOfType(object.String(o.Object, "type")) {
			values[key] = []byte(r.result.placeholder(key))
		}
	}
	maps.Copy(values, source.Values)

	data := map[string]any{}
	encode := func(value []byte) string { return string(value) }
	if o.GetKind() == "Secret" {
		maps.Copy(data, object.Map(o.Object, "data"))
		encode = base64.StdEncoding.EncodeToString
	}
	for key, value := range values {
		data[key] = encode(value)
	}
	delete(o.Object, "data")
	if len(data) > 0 {
		o.Object["data"] = data
	}
	if len(source.Binary) > 0 {
		o.Object["binaryData"] = maps.Clone(source.Binary)
	}
	return nil
}

// convertKubeConfig gives a ConfigMap the address and authority of the cluster in
// a Secret's kubeconfig, unless it has them. The reference may end in :KEY.
func (r *dataReader) convertKubeConfig(o made) error {
	reference, set := o.GetAnnotations()[kubeConfigFrom]
	if !set || !holdsData(o.Unstructured) || o.GetKind() != "ConfigMap" {
		return nil
	}
	reference, key, _ := strings.Cut(reference, ":")
	source, err := r.readApplied(o, "Secret", reference)
	if err != nil {
		return err
	}
	text, found := source.Values[cmp.Or(key, "kubeconfig")]
	if !found {
		text, found = source.Values[cmp.Or(key, "value")]
	}
	var address, authority string
	switch {
	case !found && !source.Open:
		return fmt.Errorf("the Secret %s has no key %s", reference, cmp.Or(key, "kubeconfig or value"))
	case !found || r.result.placeholders.In(string(text)):
		address, authority = r.result.placeholder("address"), r.result.placeholder("ca.crt")
	default:
		config, _ := object.DecodeYAML(text) // Its error would quote the Secret.
		cluster := object.Map(config, "clusters", "0", "cluster")
		decoded, err := base64.StdEncoding.DecodeString(object.String(cluster, "certificate-authority-data"))
		address, authority = object.String(cluster, "server"), string(decoded)
		if err != nil || address == "" {
			return fmt.Errorf("the Secret %s does not hold a kubeconfig", reference)
		}
	}
	data := map[string]any{"address": address, "ca.crt": authority}
	maps.Copy(data, object.Map(o.Object, "data"))
	o.Object["data"] = data
	return nil
}
