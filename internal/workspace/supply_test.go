package workspace

import (
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/option"
)

func TestSuppliedFiles(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a, namespace: b}\n"
	const list = "apiVersion: v1\nkind: List\nitems: []\n"
	for text, want := range map[string]string{
		secret + "stringData: {k: abc}\n":    `"data":{"k":"YWJj"}`,
		secret + "data:\n  k: !!int hunter2": "s.yaml:5: not valid YAML: the value does not fit its tag !!int",
		list + list:                          "s.yaml:4: a key is given a second time",
		`{} `:                                "is not a Kubernetes object",
		`[] {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "\ud83d\ude80"}}`: "🚀",
	} {
		objects, err := readObjects([]option.File{{Name: "s.yaml", Data: []byte(text)}}, limit.Default())
		got := ""
		if err != nil {
			got = err.Error()
		} else if len(objects) == 1 {
			got = string(objects[0].JSON())
		}
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\ngot %s, want %s", text, got, want)
		}
	}
}

func TestASuppliedDefinitionKeepsItsSchema(t *testing.T) {
	description := strings.Repeat("long ", 2000)
	text := `{"kind": "List", "items": [{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
"metadata": {"name": "pools.example.com", "managedFields": [{}]}, "spec": {"versions": [{"name": "v1",
"schema": {"openAPIV3Schema": {"type": "object", "description": "` + description + `"}}}]}}]}`
	objects, err := readObjects([]option.File{{Name: "s.json", Data: []byte(text)}}, limit.Default())
	if err != nil || len(objects) != 1 {
		t.Fatal(objects, err)
	}
	if !objects[0].DefersSchema(0) {
		t.Error("the schema was decoded at once")
	}
	if whole := string(objects[0].JSON()); !strings.Contains(whole, description) || strings.Contains(whole, "managed") {
		t.Errorf("got %.300s", whole)
	}
}
