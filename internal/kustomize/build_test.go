package kustomize

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/objecttest"
	"github.com/preflux/preflux/internal/tree"
)

func check(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t rapid.TB, dir string, files map[string]string) {
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}

func pod(name string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata:\n  name: " + name +
		"\nspec:\n  containers:\n  - {name: a, image: app}\n"
}

func repository(t *rapid.T) map[string]string {
	files := map[string]string{
		"app/a.yaml": objecttest.Pick(t, pod("a"), pod("a"),
			"\ufeff"+strings.ReplaceAll(pod("a"), "\n", "\r\n"), "---\n# nothing\n"),
		"base/kustomization.yaml": "resources: [pod.yaml]\n", "base/pod.yaml": pod("base"),
		"part/kustomization.yaml": "kind: Component\ncommonAnnotations: {part: 'on'}\n",
	}
	for i, name := range []string{
		"b.yml", "a/c.yaml", "a-b/d.yaml", ".hidden/e.yaml", "f.json", "g.YAML", "dir.yaml/h.yaml", "own/i.yaml",
	} {
		if objecttest.Pick(t, false, true) {
			files["app/"+name] = pod(fmt.Sprint("p", i))
		}
	}
	switch objecttest.Pick(t, "root", "root", "nested", "none", "stray") {
	case "root":
		files["app/"+objecttest.Pick(t, "kustomization.yaml", "kustomization.yml", "Kustomization")] =
			objecttest.Pick(t, "resources: [a.yaml, ../base]\n", "resources: [a.yaml]\n", "bases: [../base]\n", "",
				"resources: [gone.yaml]\n") +
				objecttest.Join(t, 3, "namespace: own\n", "namePrefix: own-\n", "unknown: 1\n",
					"images: [{name: app, newName: b, newTag: 1.10}]\n",
					"sortOptions: {order: legacy}\n", "configMapGenerator: [{name: c, literals: [a=b]}]\n",
					"commonLabels: {a: yes}\n",
					"buildMetadata: [managedByLabel]\n", "components: [../part]\n",
					"patches: [{target: {kind: Pod}, patch: '[{op: add, path: /spec/a, value: 1}]'}]\n")
	case "nested":
		files["app/own/kustomization.yml"] = "resources: [../../base]\n" + objecttest.Pick(t, "", "unknown: 1\n")
	case "stray":
		files["app/values.yaml"] = objecttest.Pick(t, "a: b\n", "[", "", pod("a"))
	}
	return files
}

func TestBuildMatchesFlux(t *testing.T) {
	top, built := t.TempDir(), 0
	// Flux resets kyaml's schema, which the other tests expect to be loaded.
	t.Cleanup(func() { openapi.Schema() })
	objecttest.Check(t, 50, func(t *rapid.T) {
		root, err := os.MkdirTemp(top, "")
		check(t, err)
		files := repository(t)
		write(t, root, files)
		text := "interval: 1m\n" + objecttest.Join(t, 4, "targetNamespace: web\n", "namePrefix: a-\n",
			"nameSuffix: -z\n", "components: [../part]\n",
			"components: [gone, ../part]\nignoreMissingComponents: true\n",
			"images: [{name: app, newTag: '2'}, {name: app, newName: c}]\n",
			"images: [{name: app, digest: 'sha256:0'}]\n", "buildMetadata: [originAnnotations]\n",
			"buildMetadata: [transformerAnnotations]\n",
			"patches: [{target: {name: a|base}, patch: '[{op: add, path: /spec/a, value: 2}]'}]\n")
		var spec kustomizev1.KustomizationSpec
		var fields map[string]any
		check(t, errors.Join(yaml.Unmarshal([]byte(text), &spec), yaml.Unmarshal([]byte(text), &fields)))

		var got, want []byte
		out, err := Build(Input{
			Tree: tree.Dir(root, limit.Default()), Dir: "app", Spec: &spec, Limits: limit.Default(),
		})
		if err == nil {
			got, err = out.Resources.AsYaml()
		}
		want, wantErr := throughFlux(root, fields)
		if diff := cmp.Diff(string(want), string(got)); diff != "" || (err == nil) != (wantErr == nil) {
			t.Fatalf("ours: %v\nFlux: %v\n-Flux +ours:\n%s\nwith %q and %q", err, wantErr, diff, text, files)
		}
		if err == nil {
			built++
		}
	})
	if built < 10 {
		t.Errorf("only %d repositories were built", built)
	}
}

func throughFlux(root string, spec map[string]any) ([]byte, error) {
	dir := filepath.Join(root, "app")
	if _, err := fluxkustomize.NewGenerator(root, unstructured.Unstructured{Object: map[string]any{"spec": spec}}).
		WriteFile(dir); err != nil {
		return nil, err
	}
	resources, err := fluxkustomize.SecureBuild(root, dir, false)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}

func TestComponentsHaveToBeLocal(t *testing.T) {
	for _, component := range []string{
		"part", "../part", "/part", "git::a", "gh:a/b", "SSH://a.test/b", "https://a.test/b", "git@a.test:b",
		"GitHub.com:a/b", "file:///a", "file://a",
	} {
		err := new(Layer).merge(tree.Files(nil), &kustomizev1.KustomizationSpec{
			Components: []string{component}, IgnoreMissingComponents: true,
		})
		if (err == nil) != fluxkustomize.IsLocalRelativePath(component) {
			t.Errorf("%s: got %v", component, err)
		}
	}
}

func TestFieldsMatchMarshalJSON(t *testing.T) {
	objecttest.Check(t, 2000, func(t *rapid.T) {
		text := objecttest.YAML(t, "", 2)
		node, err := kyaml.Parse(text)
		if err != nil {
			return
		}
		// Transformers add nodes with and without tags.
		added := &kyaml.Node{
			Kind: kyaml.ScalarNode, Value: objecttest.Text(t), Tag: objecttest.Pick(t, kyaml.NodeTagString, ""),
		}
		node.YNode().Content = append(node.YNode().Content, kyaml.NewStringRNode("added").YNode(), added)
		got, err := Fields(node.Copy())
		var want map[string]any
		data, wantErr := node.Copy().MarshalJSON()
		if wantErr == nil {
			wantErr = kjson.Unmarshal(data, &want)
		}
		if (err == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q and %s %q:\ngot  %#v, %v\nwant %#v, %v", text, added.Tag, added.Value, got, err, want, wantErr)
		}
	})
}

func TestBuildStaysInTheTree(t *testing.T) {
	top := t.TempDir()
	write(t, top, map[string]string{
		"out/pod.yaml": pod("outside"), "out/kustomization.yaml": "resources: [pod.yaml]\n",
		"in/out/pod.yaml": pod("inside"), "in/app/x": "",
	})
	if err := os.Symlink(filepath.Join(top, "out"), filepath.Join(top, "in/app/link")); err != nil {
		t.Skip(err)
	}
	for _, form := range []string{
		"resources: [%q]", "configMapGenerator: [{name: a, files: [%q]}]",
		"secretGenerator: [{name: a, files: ['k=%s']}]",
	} {
		for target, inside := range map[string]bool{
			"../out/pod.yaml": true, "../../out/pod.yaml": false, "../../out": false, "link/pod.yaml": false,
			"link": false, filepath.Join(top, "out/pod.yaml"): false,
		} {
			write(t, top, map[string]string{"in/app/kustomization.yaml": fmt.Sprintf(form, target)})
			for _, open := range []func(string, limit.Limits) tree.Tree{tree.Dir, tree.Linked} {
				_, err := Build(Input{
					Tree: open(filepath.Join(top, "in"), limit.Default()), Dir: "app", Limits: limit.Default(),
				})
				if (err == nil) != inside {
					t.Errorf("%s: got %v", fmt.Sprintf(form, target), err)
				}
			}
		}
	}
}

func TestSplitMatchesKustomize(t *testing.T) {
	if _, err := exec.LookPath("kustomize"); err != nil {
		t.Skip(err)
	}
	const role = "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: Admin}\n"
	const custom = "---\napiVersion: a.test/v1\nkind: Demo\nmetadata: {name: a}\n"
	in := func(namespace, name string) string { return "---\n" + pod(name+"\n  namespace: "+namespace) }
	for _, objects := range []string{
		in("x", "a") + role, in("x", "a") + in("z", "a") + role, in("x", "a") + custom, in("default", "a") + custom,
	} {
		dir, out := t.TempDir(), t.TempDir()
		write(t, dir, map[string]string{"kustomization.yaml": "resources: [all.yaml]\n", "all.yaml": objects})
		printed, err := exec.Command("kustomize", "build", dir).Output()
		check(t, errors.Join(err, exec.Command("kustomize", "build", dir, "-o", out).Run()))
		want := map[string][]byte{}
		entries, _ := os.ReadDir(out)
		for _, entry := range entries {
			want[entry.Name()], _ = os.ReadFile(filepath.Join(out, entry.Name()))
		}
		got, err := Split(printed)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v; -kustomize +ours:\n%s", err, diff)
		}
	}
}
