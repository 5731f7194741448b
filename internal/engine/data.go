package engine

import (
	"encoding/base64"
	"fmt"
	"maps"
	"strings"

	"github.com/preflux/preflux/internal/object"
)

// Data is what a ConfigMap or Secret holds, as far as the repository says.
type Data struct {
	// Values holds a stand-in where only the key is known. It is not to be
	// modified.
	Values map[string][]byte
	// Open says that there may be other keys.
	Open bool
	// By is the object that provides the data, or zero if none does.
	By object.ID

	owner   *Unit
	private bool
}

// data reads a ConfigMap or Secret. It leaves passing on the data's secrecy to
// the caller, who knows whether any of it is used.
func (v *view) data(id object.ID) Data {
	placed := watch(v, func(s *state) Placed { return s.place("").objects[id] })
	supplied := v.state.supplied[id]
	if placed.Object == nil {
		return v.declaredData(id)
	}
	data := Data{Values: v.content(placed.Object), By: id, owner: placed.Owner, private: supplied != nil}
	if supplied != nil && supplied != placed.Object {
		// Applying an object leaves alone the keys that others put there.
		merged := maps.Clone(v.content(supplied))
		for key, value := range data.Values {
			if _, known := merged[key]; !known || !object.HasStandIn(string(value)) {
				merged[key] = value
			}
		}
		data.Values = merged
	}
	// An empty object that asks a replicator to fill it.
	data.Open = len(data.Values) == 0 && (placed.Contains(replicateFrom) || placed.Contains(reflects))
	return data
}

// use passes the secrecy of data on to the unit.
func (v *view) use(data Data) {
	if data.owner != nil {
		v.inherit(data.owner)
	}
	v.outcome.Private = v.outcome.Private || data.private
}

// need reads a ConfigMap or Secret that a field of the unit names.
func (v *view) need(kind, name string, field object.Path, optional bool) Data {
	id := object.ID{Kind: kind, Namespace: v.id.Namespace, Name: name}
	data := v.data(id)
	if data.By == (object.ID{}) && object.HasStandIn(name) {
		return Data{Open: true, By: id}
	}
	v.outcome.Needs = append(v.outcome.Needs, Need{ID: id, Of: v.id, Field: field, Optional: optional, By: data.By})
	return data
}

func (e *Engine) content(o *object.Object) map[string][]byte {
	return e.contents.Get(o, func() map[string][]byte { return Content(o) })
}

// Content returns the data of a ConfigMap or Secret.
func Content(o *object.Object) map[string][]byte {
	fields := o.Fields()
	values := map[string][]byte{}
	for _, section := range []string{"data", "stringData"} {
		for key, value := range object.Map(fields, section) {
			text, isString := value.(string)
			if !isString && value != nil {
				text = fmt.Sprint(value)
			}
			values[key] = []byte(text)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && o.Kind == "Secret" && section == "data" {
				values[key] = decoded
			}
		}
	}
	return values
}

// credentials gives a fetcher the Secrets of a namespace whose values are all
// known.
func (v *view) credentials(namespace string) func(name string) (map[string][]byte, bool) {
	return func(name string) (map[string][]byte, bool) {
		data := v.data(object.ID{Kind: "Secret", Namespace: namespace, Name: name})
		for _, value := range data.Values {
			if object.HasStandIn(string(value)) {
				return nil, false
			}
		}
		return data.Values, len(data.Values) > 0
	}
}

// needKubeConfig notes the need of a unit that applies to another cluster.
func (v *view) needKubeConfig() {
	if _, name, remote := strings.Cut(v.definition.Target, "/"); remote && !v.definition.Suspended {
		kind, field := "Secret", "secretRef"
		if v.definition.Manifest.Contains(`"kubeConfig":{"configMapRef"`) {
			kind, field = "ConfigMap", "configMapRef"
		}
		v.need(kind, name, object.Path{"spec", "kubeConfig", field, "name"}, false)
	}
}
