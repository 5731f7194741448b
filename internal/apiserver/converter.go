package apiserver

import (
	"sync"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/preflux/preflux/object"
)

var builtinConverter = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(scheme.Scheme)
})

// TypeConverter returns what tells server-side apply how the lists and maps of an object's
// kind merge. crd is as for [Server.Validate].
func TypeConverter(o, crd *object.Object) managedfields.TypeConverter {
	if scheme.Scheme.Recognizes(kindOf(o)) && !o.IsCRD() {
		return builtinConverter()
	}
	if described := customShape(o.APIVersion, o.Kind, crd); described != nil {
		if converter, err := customConverter(o, described.custom.whole); err == nil {
			return converter
		}
	}
	return managedfields.NewDeducedTypeConverter()
}

func customConverter(o *object.Object, whole *customKind) (managedfields.TypeConverter, error) {
	schema, err := structural.NewStructural(whole.props)
	if err != nil {
		return nil, err
	}
	kind, openAPI := kindOf(o), schema.ToKubeOpenAPI()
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
