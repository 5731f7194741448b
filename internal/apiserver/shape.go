package apiserver

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/preflux/preflux/object"
)

// A form is the sort of JSON value that a field takes.
type form int

const (
	anyForm form = iota
	stringForm
	bytesForm // base64
	timeForm
	integerForm
	numberForm
	booleanForm
	intOrStringForm
	quantityForm
	listForm
	mapForm
)

// A shape is what server-side apply knows of a field, whether from a Go type or
// from a CustomResourceDefinition. It stands in for client-go's type converter,
// which parses the schema of every kind before it checks one.
type shape struct {
	form   form
	fields map[string]*shape // declared in a map
	item   *shape            // a list's items, or a map's other values; nil if it takes no others

	unique   bool           // a list refuses duplicates
	keys     []string       // what tells its items apart; none for a set
	defaults map[string]any // of the keys

	name string // of a Go type, such as core/v1.Container

	// Of a custom resource.
	custom *customField
}

var anyShape = &shape{}

// child returns the shape of a field or item, or nil if it is not declared.
func (s *shape) child(step string) *shape {
	if s.form == anyForm {
		return s
	}
	if field, declared := s.fields[step]; declared {
		return field
	}
	return s.item
}

// at returns the shape of what a path leads to, which is anything if it is not declared.
func (s *shape) at(steps object.Path) *shape {
	for _, step := range steps {
		s = s.child(step)
		if s == nil {
			return anyShape
		}
	}
	return s
}

// A listMarker names a field, as in core/v1.Container.env, and the keys of its items.
type listMarker struct{ field, keys string }

// goShapes holds the shapes of the Go types that were asked for so far.
var goShapes struct {
	sync.Mutex
	byType map[reflect.Type]*shape
}

// builtinType returns the Go type of a built-in kind, or nil.
func builtinType(apiVersion, kind string) reflect.Type {
	if apiVersion == "apiextensions.k8s.io/v1" && kind == "CustomResourceDefinition" {
		return reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()
	}
	if apiVersion == "apiregistration.k8s.io/v1" && kind == "APIService" {
		return reflect.TypeFor[apiregistrationv1.APIService]()
	}
	return scheme.Scheme.AllKnownTypes()[schema.FromAPIVersionAndKind(apiVersion, kind)]
}

// shapeOf returns the shape of one of Kubernetes' Go types.
func shapeOf(t reflect.Type) *shape {
	goShapes.Lock()
	defer goShapes.Unlock()
	if goShapes.byType == nil {
		goShapes.byType = map[reflect.Type]*shape{
			reflect.TypeFor[[]byte]():                          {form: bytesForm},
			reflect.TypeFor[metav1.Time]():                     {form: timeForm},
			reflect.TypeFor[metav1.MicroTime]():                {form: timeForm},
			reflect.TypeFor[intstr.IntOrString]():              {form: intOrStringForm},
			reflect.TypeFor[resource.Quantity]():               {form: quantityForm},
			reflect.TypeFor[apiextensionsv1.JSONSchemaProps](): anyShape,
		}
	}
	return describe(t)
}

// describe is [shapeOf], with the lock held.
func describe(t reflect.Type) *shape {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if known := goShapes.byType[t]; known != nil {
		return known
	}
	s := &shape{name: markerName(t)}
	goShapes.byType[t] = s
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return s
	}
	switch t.Kind() {
	case reflect.String:
		s.form = stringForm
	case reflect.Int32, reflect.Int64:
		s.form = integerForm
	case reflect.Bool:
		s.form = booleanForm
	case reflect.Slice:
		s.form, s.item = listForm, describe(t.Elem())
	case reflect.Map:
		s.form, s.item = mapForm, describe(t.Elem())
	case reflect.Struct:
		s.form, s.fields = mapForm, map[string]*shape{}
		describeFields(t, s.fields)
		if len(s.fields) == 0 {
			s.item = anyShape
		}
	}
	return s
}

func describeFields(t reflect.Type, fields map[string]*shape) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		described := describe(field.Type)
		if name == "" {
			maps.Copy(fields, described.fields)
			continue
		}
		if described.form == listForm {
			marker := markerName(t) + "." + name
			if i := slices.IndexFunc(listMarkers, func(m listMarker) bool { return m.field == marker }); i >= 0 {
				described = &shape{
					form: listForm, item: described.item, unique: true,
					keys: strings.Fields(listMarkers[i].keys), defaults: map[string]any{"protocol": "TCP", "name": ""},
				}
			}
		}
		fields[name] = described
	}
}

func markerName(t reflect.Type) string {
	return path.Base(path.Dir(t.PkgPath())) + "/" + path.Base(t.PkgPath()) + "." + t.Name()
}
