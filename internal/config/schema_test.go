package config

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/object"
)

const schemaFile = "../../docs/preflux.schema.json"

func TestSchemaMatchesTypes(t *testing.T) {
	var root map[string]any
	if err := json.Unmarshal([]byte(read(t, schemaFile)), &root); err != nil {
		t.Fatal(err)
	}
	var compare func(at string, schema map[string]any, goType reflect.Type, tag reflect.StructTag)
	compare = func(at string, schema map[string]any, goType reflect.Type, tag reflect.StructTag) {
		if ref := object.String(schema, "$ref"); ref != "" {
			schema = object.Map(root, strings.Split(ref, "/")[1:]...)
		}
		want := map[reflect.Kind]string{
			reflect.Struct: "object", reflect.Map: "object", reflect.Slice: "array", reflect.String: "string",
			reflect.Bool: "boolean", reflect.Int: "integer",
		}[goType.Kind()]
		if schema["type"] != want && !slices.Contains(object.List(schema, "type"), any(want)) {
			t.Errorf("%s has the type %v, want %s", at, schema["type"], want)
		}
		switch goType.Kind() {
		case reflect.Struct:
			fields, properties := fieldsOf(goType), object.Map(schema, "properties")
			if got, want := slices.Sorted(maps.Keys(properties)), slices.Sorted(maps.Keys(fields)); !slices.Equal(got,
				want) || schema["additionalProperties"] != false {
				t.Errorf("%s has the keys %v, want only %v", at, got, want)
			}
			for key, field := range fields {
				compare(at+"."+key, object.Map(properties, key), field.Type, field.Tag)
			}
		case reflect.Map:
			if goType.Elem().Kind() != reflect.Interface {
				compare(at+".*", object.Map(schema, "additionalProperties"), goType.Elem(), tag)
			}
		case reflect.Slice:
			compare(at+"[]", object.Map(schema, "items"), goType.Elem(), tag)
		case reflect.String:
			_, want := choices(tag.Get("check"))
			if got := object.List(schema, "enum"); !slices.EqualFunc(got, want, func(a any, b string) bool {
				return a == b
			}) {
				t.Errorf("%s has the values %v, want %v", at, got, want)
			}
		}
	}
	compare("", root, reflect.TypeFor[File](), "")
}

func TestExamplesFitSchema(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	manual := read(t, "../../docs/configuration.md")
	examples := []string{read(t, "testdata/version1.yaml"), string(Template([]Cluster{{Path: "."}}))}
	for _, match := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		examples = append(examples, match[1])
	}
	for _, example := range examples {
		mustLoad(t, example)
		var value any
		if err := yaml.Unmarshal([]byte(example), &value); err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(value); err != nil {
			t.Error(err)
		}
	}
	for _, goType := range []reflect.Type{
		reflect.TypeFor[File](), reflect.TypeFor[Cluster](), reflect.TypeFor[External](), reflect.TypeFor[Ignore](),
	} {
		for key := range fieldsOf(goType) {
			if !strings.Contains(manual, "`"+key+"`") {
				t.Errorf("the manual does not mention %s", key)
			}
		}
	}
}
