package kustomize

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/objecttest"
	"github.com/preflux/preflux/internal/tree"
)

type texts = map[string]string

const (
	widget  = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n"
	root    = "app/kustomization.yaml"
	ownFile = "resources: [w.yaml]\n"
)

var small = limit.Limits{Nodes: 20_000, FileSize: 1 << 20, RenderMemory: 64 << 20, RenderTime: time.Second}

func buildOfTexts(files texts, spec *kustomizev1.KustomizationSpec, limits limit.Limits) (*Output, error) {
	data := map[string][]byte{"app/w.yaml": []byte(widget + "spec: {text: abc, list: [{a: b}, {a: b}]}\n")}
	for name, text := range files {
		data[name] = []byte(text)
	}
	return Build(Input{Tree: tree.Files(data), Dir: "app", Spec: spec, Limits: limits})
}

// each joins count copies of a format, whose # stands for the copy's number.
func each(count int, format string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.NewReplacer("#+", strconv.Itoa(i+1), "#", strconv.Itoa(i)).Replace(format))
	}
	return all.String()
}

func aliases(levels int) string {
	return widget + "spec:\n  a0: &a0 x\n" + each(levels, "  a#+: &a#+ [*a#, *a#]\n")
}

func copies(count int) string { return each(count, "- {op: copy, from: /spec, path: /spec/c#}\n") }

func plugin(kind, fields string) string {
	return "apiVersion: builtin\nkind: " + kind + "\nmetadata: {name: p}\n" + fields + "\n"
}

func widgets(count int) string {
	return each(count, "---\napiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w#}\nspec: {}\n")
}

// TestGrowthIsRefused builds each case at a size of 2, which must pass, and at its own.
func TestGrowthIsRefused(t *testing.T) {
	q := strconv.Quote
	top := func(fields string) texts { return texts{root: ownFile + fields} }
	with := func(files, more texts) texts {
		maps.Copy(files, more)
		return files
	}
	targeted := func(patch string) string { return "patches: [{target: {kind: Widget}, patch: " + q(patch) + "}]\n" }
	replace := func(source, options, paths string) string {
		return "- source: {kind: Widget, name: w, fieldPath: " + source + "}\n" +
			"  targets: [{select: {kind: Widget}, options: {" + options + "}, fieldPaths: [" + paths + "]}]\n"
	}
	vars := "vars: [{name: V, objref: {apiVersion: example.com/v1, kind: Widget, name: w}, fieldref: {fieldPath: " +
		"spec.value}}]\n"
	for name, test := range map[string]struct {
		flag  string
		size  int
		files func(n int) texts
	}{
		"aliases in patches": {"max-nodes", 40, func(n int) texts { return top(targeted(aliases(n))) }},
		"aliases in a patch that parses only when trimmed": {"max-nodes", 40, func(n int) texts {
			return top(targeted("\t" + aliases(n)))
		}},
		"aliases in patchesStrategicMerge": {"max-nodes", 40, func(n int) texts {
			return top("patchesStrategicMerge: [" + q(aliases(n)) + "]")
		}},
		"aliases in an inline generator": {"max-nodes", 40, func(n int) texts {
			return top("generators: [" + q(plugin("ConfigMapGenerator", strings.TrimPrefix(aliases(n), widget))) + "]")
		}},
		"aliases in a transformer's patch": {"max-nodes", 40, func(n int) texts {
			return with(top("transformers: [t.yaml]"), texts{
				"app/t.yaml": plugin("PatchTransformer", "PATCH: "+q(aliases(n))),
			})
		}},
		"aliases in a patch that a kustomization puts together": {"max-nodes", 40, func(n int) texts {
			return with(top("transformers: [../t]"), texts{
				"t/t.yaml": plugin("PatchStrategicMergeTransformer", ""),
				"t/kustomization.yaml": "resources: [t.yaml]\npatches: [{target: {name: p}, patch: " +
					q("- {op: add, path: /patches, value: "+q(aliases(n))+"}") + "}]",
			})
		}},
		"aliases of a long text": {"max-file-size", 2000, func(n int) texts {
			return top(targeted(widget + "spec:\n  a: &a " + strings.Repeat("x", 1000) + "\n" + each(n, "  b#: *a\n")))
		}},
		"copies": {"max-nodes", 40, func(n int) texts { return top(targeted(copies(n))) }},
		"copies in a file": {"max-nodes", 40, func(n int) texts {
			return with(top("patchesJson6902: [{target: {kind: Widget, name: w}, path: p.yaml}]"),
				texts{"app/p.yaml": copies(n)})
		}},
		"copies in separate patches": {"max-nodes", 40, func(n int) texts {
			return top("patches:\n" + each(n, "- {target: {kind: Widget}, patch: '[{\"op\": \"copy\", \"from\": "+
				"\"/spec\", \"path\": \"/spec/c#\"}]'}\n"))
		}},
		"copies that are removed again": {"max-nodes", 40, func(n int) texts {
			return top(targeted(copies(n) + "- {op: remove, path: /spec}"))
		}},
		"a large patch for many objects": {"max-render-memory", 200, func(n int) texts {
			return with(top(targeted(widget+"spec: {a: "+strings.Repeat("x", 500*n)+"}")),
				texts{"app/w.yaml": widgets(n)})
		}},
		"many patches for many objects": {"max-render-time", 600, func(n int) texts {
			return with(top("patches:\n"+
				each(n, "- {target: {kind: Widget}, patch: '- {op: add, path: /spec/a, value: #}'}\n")),
				texts{"app/w.yaml": widgets(n)})
		}},
		"a replacement into its source": {"max-nodes", 40, func(n int) texts {
			return top("replacements:\n" + replace("spec", "create: true", each(n, "spec.c#, ")))
		}},
		"a replacement that doubles a text": {"max-file-size", 40, func(n int) texts {
			return top("replacements:\n" + replace("spec.text", "delimiter: '-', index: -1", each(n, "spec.text, ")))
		}},
		"a replacement by wildcards": {"max-nodes", 3000, func(n int) texts {
			return with(top("replacements:\n"+replace("spec.from", "", "spec.to.*")),
				texts{"app/w.yaml": widget + "spec: {from: [" + each(n, "a,") + "], to: [" + each(n, "[],") + "]}"})
		}},
		"aliases in a text that a replacement edits": {"max-nodes", 40, func(n int) texts {
			return with(top("replacements:\n"+replace("metadata.name", "", "spec.text.kind")), texts{
				"app/w.yaml": widget + "spec: {text: " + q(aliases(n)) + "}",
			})
		}},
		"labels at many places": {"max-nodes", 2000, func(n int) texts {
			labels := "labels: [{pairs: {" + each(n, "l#: a, ") +
				"}, fields: [{path: spec/list/labels, create: true}]}]"
			return with(top(labels), texts{"app/w.yaml": widget + "spec: {list: [" + each(n, "{},") + "]}"})
		}},
		"a var that is used often": {"max-file-size", 5000, func(n int) texts {
			return with(top(vars+"configurations: [c.yaml]"), texts{
				"app/c.yaml": "varReference: [{path: spec/text}]",
				"app/w.yaml": widget + "spec: {value: " + each(n, "x") + ", text: " + each(n, "$(V)") + "}",
			})
		}},
		"a var that holds itself, in a base": {"max-file-size", 40, func(n int) texts {
			return texts{
				root: "resources: [../base]", "base/kustomization.yaml": ownFile + vars + "configurations: [c.yaml]",
				"base/c.yaml": "varReference:\n" + each(n, "- {path: spec/text}\n"),
				"base/w.yaml": widget + "spec: {value: $(V)$(V), text: $(V)}",
			}
		}},
		"a file that a generator reads often": {"max-render-memory", 500, func(n int) texts {
			return with(top("configMapGenerator: [{name: c, files: ["+each(n, "k#=f,")+"]}]"),
				texts{"app/f": strings.Repeat("x", 100_000)})
		}},
		"components that multiply": {"max-render-time", 10, func(n int) texts {
			files := top("components: [../0]")
			for i := range n {
				files[fmt.Sprint(i,
					"/kustomization.yaml")] = fmt.Sprintf("kind: Component\ncomponents: [../%d, ../%[1]d, "+
					"../%[1]d, ../%[1]d]", i+1)
			}
			return with(files, texts{
				fmt.Sprint(n, "/kustomization.yaml"): "kind: Component\ncommonAnnotations: {a: b}",
			})
		}},
		"an error deep in components": {"max-render-memory", 40, func(n int) texts {
			files := top("components: [../0]")
			for i := range n + 1 {
				files[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("kind: Component\ncomponents: [../%d]", i+1)
			}
			return with(files, texts{
				fmt.Sprint(n*n-1, "/kustomization.yaml"): "kind: Component\ncommonAnnotations: {a: b}",
			})
		}},
		"bases that double": {"max-nodes", 30, func(n int) texts {
			files := texts{root: "resources: [../0]"}
			for i := range n {
				files[fmt.Sprint(i, "/kustomization.yaml")] = "resources: [a, b]"
				for _, side := range []string{"a", "b"} {
					files[fmt.Sprint(i, "/", side,
						"/kustomization.yaml")] = fmt.Sprintf("namePrefix: %s\nresources: [../../%d]", side, i+1)
				}
			}
			return with(files, texts{
				fmt.Sprint(n, "/kustomization.yaml"): ownFile, fmt.Sprint(n, "/w.yaml"): widgets(20),
			})
		}},
		"too many objects": {"max-nodes", 1001, func(n int) texts {
			return with(top(""), texts{"app/w.yaml": widgets(n)})
		}},
		"definitions that double": {"max-nodes", 40, func(n int) texts {
			return with(top("crds: [c.yaml]"),
				texts{"app/c.yaml": "Widget: {Schema: {properties: {apiVersion: {}, kind: {}, metadata: " +
					"{$ref: d0}}}}\n" +
					each(n, "d#: {Schema: {properties: {a: {$ref: d#+}, b: {$ref: d#+}}}}\n")})
		}},
		"a definition that holds itself": {"max-nesting", 3, func(n int) texts {
			return with(top("crds: [c.yaml]"), texts{
				"app/c.yaml": fmt.Sprintf("d3: {Schema: {properties: {apiVersion: {}, kind: {}, metadata: "+
					"{$ref: d%d}}}}", n),
			})
		}},
		"a schema that is a reference to itself": {"max-nesting", 3, func(n int) texts {
			return with(top("openapi: {path: s.json}"), texts{
				"app/s.json": fmt.Sprintf(`{"definitions": {"d2": {}, "d3": {"$ref": "#/definitions/d%d"}}}`, n),
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := buildOfTexts(test.files(2), &kustomizev1.KustomizationSpec{}, small); err != nil {
				t.Errorf("the small build gives %.300v", err)
			}
			_, err := buildOfTexts(test.files(test.size), &kustomizev1.KustomizationSpec{}, small)
			breach, refused := errors.AsType[*limit.Error](err)
			placed, _ := errors.AsType[*FileError](err)
			if !refused || breach.Flag != test.flag || placed == nil || !strings.Contains(err.Error(), placed.File) {
				t.Errorf("got %.300v, want a file and --%s", err, test.flag)
			}
		})
	}
}

func TestPatchOfTheSpecIsNamed(t *testing.T) {
	spec := &kustomizev1.KustomizationSpec{
		Patches: []fluxkustomize.Patch{{Patch: aliases(1)}, {Patch: widget + "spec: &a {a: *a}"}},
	}
	_, err := buildOfTexts(nil, spec, small)
	placed, _ := errors.AsType[*SpecError](err)
	if placed == nil || placed.Field.String() != "spec.patches[1]" || !errors.As(err, new(*limit.Error)) {
		t.Errorf("got %v", err)
	}
}

func TestLargeBuildHasMoreTime(t *testing.T) {
	files := texts{
		root: "resources: [" + each(25, "../t#,") + "]", "base/kustomization.yaml": ownFile, "base/w.yaml": widgets(20),
		"part/kustomization.yaml": "kind: Component\ncommonAnnotations: {a: b}",
	}
	for i := range 25 {
		files[fmt.Sprintf("t%d/kustomization.yaml",
			i)] = fmt.Sprintf("namespace: t%d\nresources: [../base]\ncomponents: [../part]", i)
	}
	out, err := buildOfTexts(files, nil, limit.Limits{RenderTime: time.Second})
	if err != nil || out.Resources.Size() != 500 {
		t.Errorf("got %v", err)
	}
}

func TestGrowthEarnsASeriesNoTime(t *testing.T) {
	limits := limit.Limits{RenderTime: 5 * time.Millisecond}
	patches := []fluxkustomize.Patch{{Patch: widget + "spec: {b: c}"}}
	objects := func(size int) []*kyaml.RNode {
		return []*kyaml.RNode{kyaml.MustParse(widget + "spec: {a: " + strings.Repeat("x", size) + "}")}
	}
	const large = 500_000
	for first, refused := range map[int]bool{large: false, 1: true} {
		patcher := NewPatcher(limits, 2)
		_, err := patcher.Patch(objects(first), patches, nil)
		check(t, err)
		_, err = patcher.Patch(objects(large), patches, nil)
		if errors.As(err, new(*limit.Error)) != refused {
			t.Errorf("after %d bytes: got %v", first, err)
		}
	}
}

// TestBudgetChangesNoResult holds the steps that the budget takes apart, or adds,
// to a build that kustomize runs alone.
func TestBudgetChangesNoResult(t *testing.T) {
	const objects = `apiVersion: v1
kind: ConfigMap
metadata: {name: a, namespace: one, labels: {tier: web}}
data: {text: a-b, json: '{"k": "v", "l": [1, 2]}', var: $(V)}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: b, annotations: {note: $(V)}}
data: {text: c-d, map: {x: z}, list: [{name: p, v: 1}, {name: q, v: 2}]}
`
	built := 0
	objecttest.Check(t, 300, func(t *rapid.T) {
		path := func() string {
			return objecttest.Pick(t, "metadata.name", "metadata.labels.tier", "data.text", "data.text", "data.text",
				"data", "data.map", "data.new.deep",
				"data.json.k", "data.list.*.v", "'data.list.[name=q].v'")
		}
		options := func() string {
			return objecttest.Pick(t, "{}", "{create: true}", "{create: true}", "{delimiter: '-', create: true}",
				"{delimiter: '-', index: -1}")
		}
		selector := func() string {
			return objecttest.Pick(t, "{kind: ConfigMap}", "{name: b}", "{name: x-a}", "{}",
				"{labelSelector: tier=web}", "{namespace: one}")
		}
		text := "resources: [o.yaml]\n" +
			objecttest.Join(t, 3, "namePrefix: x-\n", "buildMetadata: [transformerAnnotations, originAnnotations]\n",
				"vars: [{name: V, objref: {apiVersion: v1, kind: ConfigMap, name: a}}]\n",
				"patches: [{target: {name: b}, patch: '- {op: copy, from: /data/map, path: /data/other}'}]\n") +
			"replacements:\n"
		for range objecttest.Pick(t, 1, 2) {
			source := fmt.Sprintf("source: {name: %s, fieldPath: %s, options: %s}", objecttest.Pick(t, "a", "b", "b"),
				path(), options())
			text += "- " + objecttest.Pick(t, source, source, source, "sourceValue: ''") + "\n  targets:\n"
			for range objecttest.Pick(t, 1, 2) {
				text += fmt.Sprintf("  - {select: %s, reject: [%s], options: %s, fieldPaths: [%s]}\n",
					selector(), objecttest.Pick(t, "", "", selector()), options(),
					objecttest.Pick(t, "", path(), path()+", "+path()))
			}
		}
		disk := filesys.MakeFsInMemory()
		check(t, errors.Join(disk.WriteFile(root, []byte(text)), disk.WriteFile("app/o.yaml", []byte(objects))))
		var got, want []byte
		out, err := buildOfTexts(texts{root: text, "app/o.yaml": objects}, nil, limit.Default())
		if err == nil {
			got, err = out.Resources.AsYaml()
		}
		alone, wantErr := krusty.MakeKustomizer(&krusty.Options{
			Reorder: krusty.ReorderOptionUnspecified, LoadRestrictions: types.LoadRestrictionsNone,
			PluginConfig: types.DisabledPluginConfig(),
		}).Run(disk, "app")
		if wantErr == nil {
			want, wantErr = alone.AsYaml()
			built++
		}
		if diff := cmp.Diff(string(want), string(got)); diff != "" || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("%s\ngives %v, want %v\n%s", text, err, wantErr, diff)
		}
	})
	if built < 30 {
		t.Errorf("only %d builds succeeded", built)
	}
}
