package apiserver

import (
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/preflux/preflux/object"
)

var builtinConverter = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(scheme.Scheme)
})

// PrepareUpdates does now what the first update of a built-in kind would: it parses the schemas of them all,
// which takes a tenth of a second.
func PrepareUpdates() { builtinConverter() }

// TypeConverter returns what tells server-side apply how the lists and maps of an object's
// kind merge. crd is as for [Server.Validate].
func TypeConverter(o, crd *object.Object) managedfields.TypeConverter {
	if scheme.Scheme.Recognizes(kindOf(o)) && !o.IsCRD() {
		return builtinConverter()
	}
	if described := customShape(o.APIVersion, o.Kind, crd); described != nil {
		if converter, err := described.custom.whole.converter(); err == nil {
			return converter
		}
	}
	return managedfields.NewDeducedTypeConverter()
}

func customConverter(
	apiVersion, name string, props *apiextensions.JSONSchemaProps,
) (managedfields.TypeConverter, error) {
	described, err := structural.NewStructural(props)
	if err != nil {
		return nil, err
	}
	kind, openAPI := schema.FromAPIVersionAndKind(apiVersion, name), described.ToKubeOpenAPI()
	openAPI.AddExtension("x-kubernetes-group-version-kind", []any{
		map[string]any{"group": kind.Group, "version": kind.Version, "kind": kind.Kind},
	})
	anything := spec.Schema{}
	anything.AddExtension("x-kubernetes-preserve-unknown-fields", true)
	for _, name := range []string{"apiVersion", "kind", "metadata"} {
		openAPI.SetProperty(name, anything)
	}
	return managedfields.NewTypeConverter(map[string]*spec.Schema{kind.String(): openAPI}, true)
}
