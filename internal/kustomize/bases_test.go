package kustomize

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/objecttest"
)

// layerSettings are what a drawn kustomization may have beside its resources. Most build.
var layerSettings = []string{
	"namespace: web\n", "namePrefix: p-\n", "nameSuffix: -s\n", "commonLabels: {a: b}\n",
	"commonAnnotations: {a: b}\n", "images: [{name: app, newTag: '1'}]\n", "components: [../part]\n",
	"patches: [{target: {kind: Pod}, path: ../patch.yaml}]\n",
	"patches: [{target: {name: inner}, patch: '{kind: A, metadata: {name: a}, $patch: delete}'}]\n",
	"patches: [{target: {kind: Pod}, patch: '- {op: add, path: /spec/a, value: 1}'}]\n",
	"configMapGenerator: [{name: c, behavior: merge, literals: [b=c]}]\n",
	"secretGenerator: [{name: s, files: [../middle/kustomization.yaml]}]\n",
	"configurations: [../fields.yaml]\n", "buildMetadata: [originAnnotations]\n",
	"transformers: [../plugin.yaml]\n", "validators: [../plugin.yaml]\n",
	"vars: [{name: V, objref: {apiVersion: v1, kind: ConfigMap, name: c}}]\n",
	"replacements: [{source: {kind: ConfigMap}, targets: [{select: {kind: Pod}, fieldPaths: [spec.thing]}]}]\n",
}

// drawFleet draws a repository in which top and inner/below are overlays of middle, and that of inner.
func drawFleet(t *rapid.T) map[string]string {
	settings := func() string { return objecttest.Join(t, 2, layerSettings...) }
	letter := func() string { return objecttest.Pick(t, "a", "b") }
	user := func(name string) string {
		return "apiVersion: v1\nkind: Pod\nmetadata:\n  name: " +
			objecttest.Pick(t, name, name, name, "&name "+name+"\n  labels: {name: *name}") +
			"\nspec:\n  thing: c\n  volumes: [{name: v, configMap: {name: c}}]\n" +
			"  containers: [{name: a, image: app, args: [$(V)]}]\n"
	}
	return map[string]string{
		"inner/pod.yaml": user("inner"), "middle/pod.yaml": user("middle"), "top/pod.yaml": user("top"),
		"inner/kustomization.yaml": "resources: [pod.yaml]\n" + settings() +
			"configMapGenerator: [{name: c, literals: [a=b]}]\n",
		"middle/kustomization.yaml":      "resources: [pod.yaml, ../inner]\n" + settings() + "replicas: []\n",
		"top/kustomization.yaml":         "resources: [../middle, pod.yaml]\n" + settings(),
		"inner/below/kustomization.yaml": "resources: [../../middle]\n",
		"part/kustomization.yaml":        "kind: Component\ncommonAnnotations: {part: " + letter() + "}",
		"patch.yaml":                     "{kind: A, metadata: {name: a}, spec: {b: " + letter() + "}}",
		"fields.yaml":                    "nameReference: [{kind: ConfigMap, fieldSpecs: [{path: spec/thing}]}]\n",
		"plugin.yaml":                    plugin("PrefixTransformer", "prefix: x-\nfieldSpecs: [{path: a}]"),
	}
}

// address matches the pointers that some of kustomize's errors print.
var address = regexp.MustCompile(`0x[0-9a-f]+`)

// describeBuild returns all that the engine takes from a build.
func describeBuild(out *Output, err error) []string {
	described := append([]string{address.ReplaceAllString(fmt.Sprint(err), "")}, out.Files...)
	for _, layer := range out.Layers {
		described = append(described, layer.File)
	}
	if err == nil {
		text, _ := out.Resources.AsYaml()
		described = append(described, string(text))
	}
	return described
}

// keptMark is the line that a test gives to kept objects, to see which are used.
const keptMark = -1

func markKept(bases *Bases, files map[string]string) {
	for name, text := range files {
		if base, found := bases.byFile.Find(baseKey{name: name, text: text}); found {
			for _, r := range base.objects {
				r.YNode().Line = keptMark
			}
		}
	}
}

func countMarked(out *Output) (count int) {
	if out.Resources != nil {
		for _, r := range out.Resources.Resources() {
			if r.YNode().Line == keptMark {
				count++
			}
		}
	}
	return count
}

func TestBuildsWithSharedBasesMatchThoseWithout(t *testing.T) {
	reused := 0
	objecttest.Check(t, 100, func(t *rapid.T) {
		files, bases := drawFleet(t), NewBases()
		for range 4 {
			in := Input{Tree: inMemory(files), Dir: objecttest.Pick(t, "top", "top", "top", "middle", "inner/below")}
			in.RootOnly = objecttest.Pick(t, false, false, false, true)
			want := describeBuild(Build(in))
			in.Bases = bases
			out, err := Build(in)
			if diff := cmp.Diff(want, describeBuild(out, err)); diff != "" {
				t.Fatalf("%s of %q; -alone +shared:\n%s", in.Dir, files, diff)
			}
			reused += countMarked(out)
			markKept(bases, files)

			other := drawFleet(t)
			other["inner/kustomization.yml"] = "resources: [pod.yaml]\n"
			name := objecttest.Pick(t, slices.Sorted(maps.Keys(other))...)
			files[name] = other[name]
			if objecttest.Pick(t, false, false, false, false, true) {
				delete(files, name)
			}
		}
	})
	if reused < 30 {
		t.Errorf("only %d objects came from shared bases", reused)
	}
}

func TestBasesThatDependOnTheirOverlayAreBuiltAgain(t *testing.T) {
	const overlay = "resources: [../base]\n"
	const reading = "configMapGenerator: [{name: c, files: [../base/kustomization.yaml]}]"
	const service = "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {}}"
	const relabelling = "patches: [{patch: '{apiVersion: v1, kind: Service, metadata: {name: a, labels: {a: c}}}'}]"
	for name, c := range map[string]struct{ object, base, overlay string }{
		"labels":         {service, "commonLabels: {a: b}\n", overlay + relabelling},
		"origins":        {pod("a"), "namespace: web\n", overlay + "buildMetadata: [originAnnotations]\n"},
		"input":          {pod("a"), "namespace: web\n", reading},
		"input and base": {pod("a"), "namespace: web\n", "resources: [../reader, ../base]\n"},
		"refused":        {pod("a"), "namespace: web\nvalidators: [absent.yaml]\n", overlay},
		"vars": {
			pod("a") + "  - {name: b, args: [$(V)]}\n",
			"namespace: web\nvars: [{name: V, objref: {apiVersion: v1, kind: Pod, name: a}}]\n", overlay,
		},
	} {
		files := inMemory(map[string]string{
			"base/a.yaml": c.object, "base/kustomization.yaml": "resources: [a.yaml]\n" + c.base,
			"reader/kustomization.yaml": reading,
			"first/kustomization.yaml":  overlay, "second/kustomization.yaml": c.overlay,
		})
		bases := NewBases()
		_, _ = Build(Input{Tree: files, Dir: "first", Bases: bases}) // One fails.
		want := describeBuild(Build(Input{Tree: files, Dir: "second"}))
		got := describeBuild(Build(Input{Tree: files, Dir: "second", Bases: bases}))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: -alone +shared:\n%s", name, diff)
		}
	}
}

func TestASharedBaseIsChargedForItsWork(t *testing.T) {
	const manyPatches = "- {target: {kind: Widget}, patch: '- {op: add, path: /a#, value: b}'}\n"
	base := "resources: [all.yaml]\npatches:\n" + each(20, manyPatches)
	files := inMemory(map[string]string{
		"base/all.yaml": widgets(20), "base/kustomization.yaml": base, "a/kustomization.yaml": "resources: [../base]",
	})
	in := Input{Tree: files, Dir: "a", Bases: NewBases()}
	_, err := Build(in)
	check(t, err)
	kept, _ := in.Bases.byFile.Find(baseKey{name: "base/kustomization.yaml", text: base})
	kept.work.time = float64(2 * limit.Default().RenderTime)
	if _, err := Build(in); !errors.As(err, new(*limit.Error)) {
		t.Errorf("got %v, want the limit on time", err)
	}
}
