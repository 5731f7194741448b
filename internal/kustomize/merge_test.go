package kustomize

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

// A writer makes up YAML in which an object and its patch often meet.
type writer struct{ *rand.Rand }

func (w writer) oneOf(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w writer) rarely(text string) string {
	if w.IntN(40) > 0 {
		return ""
	}
	return text
}

func (w writer) fields(indent string, depth int) string {
	var text strings.Builder
	comment := func() string {
		return w.oneOf("", "", "", " # note") +
			w.rarely(` # {"type":"array","x-kubernetes-patch-strategy":"merge","x-kubernetes-patch-merge-key":"name"}`)
	}
	keys := []string{"map", "b-map", "list", "text", "'quoted'", "on", "1"}
	for _, i := range w.Perm(len(keys))[:1+w.IntN(4)] {
		key, shape := keys[i], keys[i]
		if w.rarely("another shape") != "" {
			shape = w.oneOf(keys...)
		}
		text.WriteString(w.rarely(indent+"# above\n") + indent + key + ":")
		switch isMap := strings.HasSuffix(shape, "map"); {
		case w.IntN(6) == 0:
			text.WriteString(w.oneOf("", " null", " ~") + comment() + "\n")
		case isMap && depth > 0 && w.IntN(4) > 0:
			text.WriteString(comment() + "\n" + w.fields(indent+"  ", depth-1))
		case isMap:
			text.WriteString(w.oneOf(" {}", " {text: yes, list: [], map: }", " {map: null}") + comment() + "\n")
		case shape == "list":
			text.WriteString(w.oneOf(" []", " [on]", " [{name: a, b: null}]", " [{name: b}]") + comment() + "\n")
		default:
			block := "|\n" + indent + "  two\n" + indent + "  lines\n" + indent
			text.WriteString(" " + w.oneOf("word", "yes", "'yes'", `"1"`, "1", "1_0", "0o7", "1m", "./a", "${A}", "n",
				"a b", "2001-01-01", "1:20", "!!str 3", "''", block) + comment() + "\n")
		}
	}
	containers := "spec: {containers: [{name: " + w.oneOf("a", "b") + "}]}\n"
	return text.String() + w.rarely(indent+"$patch: "+w.oneOf("delete", "replace", "other")+"\n") +
		w.rarely(indent+"apiVersion: v1\n"+indent+"kind: Pod\n"+indent+containers)
}

func (w writer) object(name string) string {
	return "apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: " + name + "\n" +
		w.oneOf("", "", "  labels: {a: 'on', b: c}\n", "  annotations:\n", "  annotations: {a: yes}\n") +
		w.rarely("  namespace: other\n") + w.fields("", 2)
}

func TestMergingNodesMatchesKustomize(t *testing.T) {
	const count = 3000
	w, plain := writer{rand.New(rand.NewPCG(1, 2))}, 0
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	for range count {
		objectText, patchText := w.object("a"), w.object("b")
		target, err := factory.FromBytes([]byte(objectText))
		check(t, err)
		patch, err := factory.FromBytes([]byte(patchText))
		check(t, err)
		if isPlainMerge(target.YNode(), patch.YNode(), false) {
			plain++
		}
		want := target.DeepCopy()
		wantErr, gotErr := want.ApplySmPatch(patch.DeepCopy()), mergeObject(target, patch)
		if fmt.Sprint(gotErr) != fmt.Sprint(wantErr) || describeNode(target.YNode()) != describeNode(want.YNode()) {
			t.Fatalf("%s\npatched with\n%s\ngives %v, and with kustomize %v:\n%s", objectText, patchText,
				gotErr, wantErr, cmp.Diff(describeNode(want.YNode()), describeNode(target.YNode())))
		}
	}
	if plain < count/2 {
		t.Errorf("only %d of %d merges took the shortcut", plain, count)
	}
}

func describeNode(node *kyaml.Node) string {
	if node == nil {
		return ""
	}
	text := fmt.Sprintf("%d %d %q %q %q %d\n", node.Kind, node.Style, node.Tag, node.Value,
		[]string{node.HeadComment, node.LineComment, node.FootComment}, len(node.Content))
	for _, child := range node.Content {
		text += describeNode(child)
	}
	return text
}

func TestBuildsWithMergePatchesMatchKustomize(t *testing.T) {
	w := writer{rand.New(rand.NewPCG(3, 4))}
	for range 300 {
		patch := w.oneOf(w.object("a"), w.object("b"), w.object("a")+"---\n"+w.object("b"), w.object("absent"),
			pod("p"), "# nothing", "[{op: add, path: /a, value: b}]", "{")
		entry := w.oneOf("path: patch.yaml", fmt.Sprintf("patch: %q", patch)) +
			w.rarely(", options: {allowNameChange: true}") +
			w.oneOf("", ", target: {kind: Thing}", ", target: {name: a}", ", target: {}", ", target: {name: '('}")
		files := map[string]string{
			"objects.yaml": w.object("a") + "---\n" + w.object("b") + "---\n" + pod("p"), "patch.yaml": patch,
			"kustomization.yaml": "{resources: [objects.yaml], sortOptions: {order: fifo}, patches: [{" + entry + "}]}",
		}
		compareWithKustomize(t, files)
	}
}

func compareWithKustomize(t *testing.T, files map[string]string) {
	t.Helper()
	printed := func(resources resmap.ResMap, err error) string {
		if err != nil {
			return strings.ReplaceAll(err.Error(), mountPoint+"/", "")
		}
		text, err := resources.AsYaml()
		return fmt.Sprint(string(text), err)
	}
	stock := filesys.MakeFsInMemory()
	for name, text := range files {
		check(t, stock.WriteFile("/source/"+name, []byte(text)))
	}
	want := printed(krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(stock, "/source"))
	out, err := Build(Input{Tree: inMemory(files), Dir: "."})
	if got := printed(out.Resources, err); got != want {
		t.Fatalf("%q gives\n%s\nand with kustomize\n%s", files, got, want)
	}
}

func TestPatchesOfAddedLabelsMatchKustomize(t *testing.T) {
	w := writer{rand.New(rand.NewPCG(7, 8))}
	const head = "apiVersion: v1, kind: Service, "
	for range 200 {
		label := func() string { return w.oneOf("{}", "{app: a}", "{app: b}", "{app: null}", "{app: 'yes', c: d}") }
		metadata, spec := "metadata: {name: a, labels: "+label()+"}", "spec: {selector: "+label()+"}"
		patch := "{" + head + w.oneOf(metadata, metadata+", "+spec) + "}"
		files := map[string]string{
			"base/service.yaml": "{" + head + w.oneOf("metadata: {name: a}, spec: {}", "spec: {}, metadata: {name: a}") +
				"}",
			"base/kustomization.yaml": "{resources: [service.yaml], commonLabels: {app: c}}",
			"kustomization.yaml": fmt.Sprintf("{resources: [base], patches: [{patch: %q%s}]}", patch,
				w.oneOf("", ", target: {kind: Service}")),
		}
		compareWithKustomize(t, files)
	}
}

func TestAGeneratorGetsTheRootWithItsPatches(t *testing.T) {
	const patch = "{apiVersion: v1, kind: ConfigMap, metadata: {name: own, labels: {a: b}}}"
	out, err := Build(Input{
		Tree: inMemory(map[string]string{
			"kustomization.yaml": "configMapGenerator: [{name: own, files: [kustomization.yaml]}]",
		}),
		Dir: ".", Spec: &kustomizev1.KustomizationSpec{Patches: []fluxkustomize.Patch{{Patch: patch}}},
	})
	check(t, err)
	text := out.Resources.Resources()[0].GetDataMap()["kustomization.yaml"]
	var read types.Kustomization
	check(t, read.Unmarshal([]byte(text)))
	if len(read.Patches) != 1 || read.Patches[0].Patch != patch {
		t.Errorf("the ConfigMap holds\n%s", text)
	}
}

func TestSharedPatchesAreBounded(t *testing.T) {
	patches, limits := NewPatches(limit.Limits{RenderMemory: 16 << 20}), limit.Limits{}.OrDefault()
	for i := range 50 {
		text := fmt.Sprintf("{kind: A, metadata: {name: a%d}, list: [%s]}", i, strings.Repeat("a, ", 1000))
		if len(patches.parse(text, limits)) != 1 {
			t.Fatal("the patch is not parsed")
		}
	}
	if kept := patches.byText.Len(); kept == 0 || kept > 10 {
		t.Errorf("%d patches of 400 kB or more are kept", kept)
	}
}

func TestPlainlyTextIsText(t *testing.T) {
	w := writer{rand.New(rand.NewPCG(5, 6))}
	for range 20_000 {
		var text string
		for range 1 + w.IntN(3) {
			text += w.oneOf("a", "y", "No", "false", "null", "./", "/", "$", "{", "}", ":",
				"#", "1", "e", ".", "-", " ", "@")
		}
		if isPlainlyText(text) && kyaml.IsValueNonString(text) {
			t.Fatalf("%q is not text", text)
		}
	}
}

func TestEveryBuiltInKindMayHaveASchema(t *testing.T) {
	defer lockSchema(false, true)()
	kinds := 0
	for _, definition := range openapi.Schema().Definitions {
		for _, kind := range object.List(definition.Extensions["x-kubernetes-group-version-kind"]) {
			kinds++
			if apiVersion := object.String(kind, "group") + "/v1"; !mayHaveSchema(apiVersion) {
				t.Errorf("%s has one", apiVersion)
			}
		}
	}
	if kinds < 100 {
		t.Errorf("only %d kinds were found", kinds)
	}
}

func TestABuildsOwnSchemaMergesTheListsOfACustomResource(t *testing.T) {
	const thing = "{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}, items: [{name: %s}]}"
	out, err := Build(Input{Dir: ".", Tree: inMemory(map[string]string{
		"thing.yaml": fmt.Sprintf(thing, "first"),
		"kustomization.yaml": "resources: [thing.yaml]\nopenapi: {path: schema.json}\n" +
			"patches: [{patch: '" + fmt.Sprintf(thing, "second") + "'}]",
		"schema.json": `{"definitions": {"Thing": {"type": "object",
			"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Thing"}],
			"properties": {"items": {"type": "array", "items": {"type": "object"},
				"x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}`,
	})})
	if err != nil {
		t.Fatal(err)
	}
	if fields, _ := out.Fields(out.Resources.Resources()[0]); len(object.List(fields, "items")) != 2 {
		t.Errorf("the list is replaced: %v", fields)
	}
}
