package apiserver

import (
	"bytes"
	"crypto/sha256"
	"embed"
	jsonv2 "encoding/json/v2"
	"errors"
	"maps"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"

	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/object"
)

//go:embed schemas
var fluxSchemas embed.FS

// A customField is what a CustomResourceDefinition says of a field beyond its shape.
type customField struct {
	schema   *structural.Structural // without CEL rules, so that each field's compile apart
	resource bool                   // it has an apiVersion, a kind and metadata
	rules    apiextensionsv1.ValidationRules
	ruled    bool // it, or a field inside it, has rules
	compiled memo.Map[string, *cel.Validator]

	whole *customKind // of the root only
}

// A customKind is what concerns a custom resource as a whole.
type customKind struct {
	validator validation.SchemaValidator
	// props is the schema whole, with its CEL rules.
	props         *apiextensions.JSONSchemaProps
	converter     func() (managedfields.TypeConverter, error)
	clusterScoped bool
	statusApart   bool // status is a subresource, which an apply does not write
}

type schemaKey struct {
	definition       [sha256.Size]byte // zero for Flux's
	apiVersion, kind string
}

// customShapes is shared by all servers, since no version reads a schema differently. Its
// budget counts kinds.
var customShapes = memo.Map[schemaKey, *shape]{Budget: 1000}

// customShape returns the shape of a custom resource, or nil if there is no
// usable schema for its version.
func customShape(apiVersion, kind string, crd *object.Object) *shape {
	key := schemaKey{apiVersion: apiVersion, kind: kind}
	if crd != nil {
		key.definition = crd.Digest()
	} else if !slices.Contains(fluxAPIs, API{apiVersion, kind, true}) {
		return nil
	}
	found, _ := customShapes.Try(key, func() (*shape, int, error) { return readShape(apiVersion, kind, crd), 1, nil })
	return found
}

func readShape(apiVersion, kind string, crd *object.Object) *shape {
	definition := outlineOf(apiVersion, kind, crd)
	versions := object.List(definition, "spec", "versions")
	i := slices.IndexFunc(versions, func(v any) bool { return object.String(v, "name") == versionOf(apiVersion) })
	if i < 0 {
		return nil
	}
	schema := object.Map(versions[i], "schema", "openAPIV3Schema")
	if schema == nil && crd != nil {
		schema = crd.Schema(i)
	}
	root, err := compile(schema)
	if err != nil {
		return nil
	}
	root.custom.whole.converter = sync.OnceValues(func() (managedfields.TypeConverter, error) {
		return customConverter(apiVersion, kind, root.custom.whole.props)
	})
	root.custom.whole.clusterScoped = object.String(definition, "spec", "scope") == "Cluster"
	root.custom.whole.statusApart = object.Map(versions[i], "subresources", "status") != nil
	return root
}

// outlineOf returns the outline of crd or, if that is nil, Flux's definition of a kind.
func outlineOf(apiVersion, kind string, crd *object.Object) (definition map[string]any) {
	if crd != nil {
		return crd.Outline()
	}
	// A test reads every one of these files.
	data, _ := fluxSchemas.ReadFile("schemas/" + object.GroupOf(apiVersion) + "_" + kind + ".json")
	if object.GroupOf(apiVersion) == "notification.toolkit.fluxcd.io" {
		// Flux Operator, which installs Flux from outside the repository, adds
		// its own kinds to those that an Alert or Receiver may name.
		data = bytes.ReplaceAll(data, []byte(`"ImageUpdateAutomation",`),
			[]byte(`"ImageUpdateAutomation","FluxInstance","ResourceSet","ResourceSetInputProvider",`))
	}
	_ = kjson.Unmarshal(data, &definition)
	return definition
}

// dropDescriptions removes most of a schema's bytes.
func dropDescriptions(schema map[string]any) {
	if schema == nil {
		return
	}
	delete(schema, "description")
	dropDescriptions(object.Map(schema, "items"))
	dropDescriptions(object.Map(schema, "additionalProperties"))
	for _, property := range object.Map(schema, "properties") {
		dropDescriptions(object.Map(property))
	}
}

// compile returns the shape of a whole custom resource.
func compile(openAPI map[string]any) (*shape, error) {
	if openAPI["type"] != "object" {
		return nil, errors.New("not the schema of an object")
	}
	dropDescriptions(openAPI)
	var external apiextensionsv1.JSONSchemaProps
	var props apiextensions.JSONSchemaProps
	data, err := jsonv2.Marshal(openAPI)
	if err != nil {
		return nil, err
	}
	if err := kjson.Unmarshal(data, &external); err != nil {
		return nil, err
	}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &props,
		nil); err != nil {
		return nil, err
	}
	schema, err := structural.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(&props)
	if err != nil {
		return nil, err
	}
	root := describeSchema(schema, true, false)
	root.custom.whole = &customKind{validator: validator, props: &props}
	return root, nil
}

// describeSchema returns the shape of a schema, and moves the CEL rules into it.
// It follows kube-openapi's schemaconv, in which open is inherited: an
// undeclared field anywhere below x-kubernetes-preserve-unknown-fields is
// pruned, not refused.
func describeSchema(schema *structural.Structural, resource, open bool) *shape {
	open = open || schema.XPreserveUnknownFields
	field := &customField{schema: schema, resource: resource || schema.XEmbeddedResource, rules: schema.XValidations}
	schema.XValidations = nil
	if values := schema.ValueValidation; values != nil {
		for _, part := range values.AllOf {
			field.rules = append(field.rules, part.XValidations...)
		}
		values.AllOf = nil
	}
	field.ruled = len(field.rules) > 0
	inner := func(schema *structural.Structural) *shape {
		described := describeSchema(schema, false, open)
		field.ruled = field.ruled || described.custom.ruled
		return described
	}
	s := &shape{custom: field, form: formOf(schema)}
	switch {
	case s.form == listForm && schema.Items == nil:
		s.item = anyShape
	case s.form == listForm:
		s.item, s.keys = inner(schema.Items), schema.XListMapKeys
		s.unique = schema.XListType != nil && *schema.XListType != "atomic"
		s.defaults = map[string]any{}
		for _, key := range s.keys {
			if value := schema.Items.Properties[key].Default.Object; value != nil {
				s.defaults[key] = value
			}
		}
	case s.form == mapForm:
		s.fields = make(map[string]*shape, len(schema.Properties))
		for name, property := range schema.Properties {
			s.fields[name] = inner(&property)
			schema.Properties[name] = property
		}
		switch others := schema.AdditionalProperties; {
		case others != nil && others.Structural != nil:
			s.item = inner(others.Structural)
		case others != nil && others.Bool, others == nil && (open || len(s.fields) == 0 && !field.resource):
			s.item = anyShape
		}
		if field.resource {
			maps.Copy(s.fields, resourceFields())
		}
	}
	return s
}

func formOf(schema *structural.Structural) form {
	switch schema.Type {
	case "string":
		return stringForm
	case "integer":
		return integerForm
	case "number":
		return numberForm
	case "boolean":
		return booleanForm
	case "array":
		return listForm
	case "object":
		return mapForm
	}
	if schema.XIntOrString {
		return intOrStringForm
	}
	return anyForm
}
