package engine

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/resourceset"
	"github.com/preflux/preflux/object"
)

// Data is what a ConfigMap or Secret holds, as far as the repository says.
type Data struct {
	// Values holds a placeholder where only the key is known. It is not to be
	// modified.
	Values       map[string][]byte
	Placeholders object.Placeholders
	// Open says that there may be other keys.
	Open bool
	// By is the object that provides the data, or zero if none does.
	By object.ID

	from     Placed // zero if the data is only declared
	isSecret bool
	supplied bool
}

// data reads a ConfigMap or Secret.
func (v *view) data(id object.ID) Data {
	placed := watch(v, func(s *state) Placed { return s.place("").objects[id] })
	if placed.Object == nil {
		return v.declaredData(id)
	}
	o, supplied := v.readable(placed), v.state.supplied[id]
	data := Data{
		Values: v.content(o), Placeholders: o.Placeholders, By: id,
		from: placed, isSecret: id.Kind == "Secret", supplied: supplied != nil,
	}
	if supplied != nil && supplied != placed.Object {
		// Applying an object leaves alone the keys that others put there.
		merged := maps.Clone(v.content(supplied))
		for key, value := range data.Values {
			if _, known := merged[key]; !known || !o.Placeholders.In(string(value)) {
				merged[key] = value
			}
		}
		data.Values = merged
	}
	// An empty object that asks a replicator to fill it.
	data.Open = len(data.Values) == 0 && (placed.Contains(replicateFrom) || placed.Contains(reflects))
	// A ResourceSet's copy of one whose keys are not known.
	if o.Placeholders.Is(string(data.Values[resourceset.UnknownKeys])) {
		data.Values, data.Open = maps.Clone(data.Values), true
		delete(data.Values, resourceset.UnknownKeys)
	}
	return data
}

// known returns the values that hold no placeholder.
func (d Data) known() map[string][]byte {
	known := maps.Clone(d.Values)
	maps.DeleteFunc(known, func(_ string, value []byte) bool { return d.Placeholders.In(string(value)) })
	return known
}

// secretType returns the type of a Secret, or "" if that is not known. Whoever
// supplies one need give only its data.
func (d Data) secretType() string {
	switch {
	case d.from.Object == nil:
		return ""
	case d.from.Owner == nil:
		return object.String(d.from.Fields(), "type")
	}
	stated := cmp.Or(object.String(d.from.Owner.Result.Readable(d.from.Object).Fields(), "type"), "Opaque")
	// A copy without a type has its original's, which only the cluster knows.
	if d.Placeholders.In(stated) || strings.HasPrefix(stated, "ENC[") ||
		!d.from.Contains(`"type":`) && d.from.Contains(flux.OperatorGroup+"/copyFrom") {
		return ""
	}
	return stated
}

// use notes that some of the data goes into the render.
func (v *view) use(data Data) {
	if data.from.Owner != nil {
		v.inherit(data.from.Owner)
	}
	v.result.Private = v.result.Private || data.supplied
}

// need reads a ConfigMap or Secret that a field of the unit names.
func (v *view) need(id object.ID, field object.Path, optional bool) Data {
	return v.read(Need{ID: id, Of: v.id, Field: field, Optional: optional})
}

// read reads what is needed, and notes the need.
func (v *view) read(need Need) Data {
	data := v.data(need.ID)
	if data.By == (object.ID{}) && v.placeholders.In(need.ID.Name) {
		return Data{Open: true, By: need.ID}
	}
	need.By = data.By
	v.result.Needs = append(v.result.Needs, need)
	return v.withEarlierUnknowns(need.ID, data)
}

func (r *Run) content(o *object.Object) map[string][]byte {
	return r.store.contents.Get(o.Digest(), func() map[string][]byte { return Content(o) })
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
			isEncoded := o.Kind == "Secret" && section == "data"
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && isEncoded {
				values[key] = decoded
			}
		}
	}
	return values
}

// needKubeConfig notes the need of a unit that applies to another cluster.
func (v *view) needKubeConfig() {
	if _, name, remote := strings.Cut(v.definition.Target, "/"); remote && !v.definition.Suspended {
		kind, field := "Secret", "secretRef"
		if v.definition.Manifest.Contains(`"kubeConfig":{"configMapRef"`) {
			kind, field = "ConfigMap", "configMapRef"
		}
		v.need(object.ID{Kind: kind, Namespace: v.id.Namespace, Name: name},
			object.Path{"spec", "kubeConfig", field, "name"}, false)
	}
}
