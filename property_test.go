package preflux_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/internal/testserver"
)

// Packaged charts that learn of each other only through the cluster, so that a
// change to one release reaches another.
var packaged = []files{
	{
		"Chart.yaml": "apiVersion: v2\nname: operator\nversion: 1.0.0\n",
		"templates/all.yaml": configMap("default", "operator", `mode: "{{ .Values.mode }}"`) + `{{ if .Values.crd }}---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
{{ end }}`,
	},
	{
		"Chart.yaml": "apiVersion: v2\nname: asker\nversion: 1.0.0\n",
		"templates/all.yaml": configMap("default", "asker",
			`widgets: "{{ .Capabilities.APIVersions.Has "example.com/v1" }}", mode: "{{ .Values.mode }}"`),
	},
	{
		"Chart.yaml": "apiVersion: v2\nname: looker\nversion: 1.0.0\n",
		"templates/all.yaml": configMap("default", "looker",
			`saw: "{{ dig "data" "mode" "" (lookup "v1" "ConfigMap" "default" "operator") }}"`),
	},
	{
		"Chart.yaml":         "apiVersion: v2\nname: emitter\nversion: 1.0.0\n",
		"templates/all.yaml": kustomization("emitted", "./emitted", ""),
	},
}

func packagedRelease(name, values string) string {
	return release(name, "{chart: "+name+", sourceRef: {kind: HelmRepository, name: charts, namespace: flux-system}}",
		values)
}

// entangled returns a small fleet with the packaged charts, and options that
// reach their repository.
func entangled(t *testing.T) (files, preflux.Options) {
	f, network := fleet(1, 4), testserver.NewNetwork(t)
	var charts []testserver.Chart
	for _, chart := range packaged {
		charts = append(charts, must(testserver.Package(chart)))
		name := charts[len(charts)-1].Name
		f["local/"+name+".yaml"] = packagedRelease(name, "mode: m0")
	}
	network.HTTP("charts.test:80", testserver.HelmRepository("", charts...))
	f["shared/charts.yaml"] = "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\n" +
		"metadata: {name: charts, namespace: flux-system}\nspec: {interval: 1h, url: 'http://charts.test'}\n"
	f["emitted/config.yaml"] = configMap("default", "emitted", "step: s0")
	return f, preflux.Options{Dial: network.Dial, NoStrip: true, AllowUnknown: true}
}

// mutate edits, adds, renames or deletes a file.
func mutate(f files, random *rand.Rand, step int) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool {
		return !strings.HasPrefix(name, "apps/")
	})
	name := names[random.IntN(len(names))]
	switch random.IntN(10) {
	case 0:
		f["shared/settings.yaml"] = configMap("flux-system", "shared", fmt.Sprint("TAG: v", step))
	case 1:
		f[fmt.Sprintf("%s/added-%d.yaml", path.Dir(name), step)] = configMap("default", fmt.Sprint("added-", step),
			`tag: "${TAG}"`)
	case 2:
		f[fmt.Sprintf("apps/app-%d/moved-%d.yaml", random.IntN(4), step)] = f[name]
		fallthrough
	case 3:
		f[path.Dir(name)+"/empty.yaml"] = ""
		if path.Base(name) != "empty.yaml" {
			delete(f, name)
		}
	case 4:
		f["local/operator.yaml"] = packagedRelease("operator",
			fmt.Sprintf("mode: m0, crd: %t", !strings.Contains(f["local/operator.yaml"], "crd: true")))
	case 5:
		f["local/operator.yaml"] = strings.Replace(f["local/operator.yaml"], "mode: m", "mode: m1", 1)
	case 6:
		f["local/asker.yaml"] = packagedRelease("asker", fmt.Sprint("mode: m", step))
	case 7:
		f["emitted/config.yaml"] = configMap("default", "emitted", fmt.Sprint("step: s", step))
	case 8:
		f[fmt.Sprintf("charts/app/templates/added-%d.yaml", step)] = configMap("default",
			fmt.Sprintf(`"{{ .Release.Name }}-%d"`, step), "")
	case 9:
		f[".sourceignore"] = name + "\n"
		f[path.Dir(name)+"/kept.yml"] = ""
	}
}

func TestCacheAndDiffAgreeWithFreshBuilds(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			repository, fresh := entangled(t)
			random := rand.New(rand.NewPCG(seed, 0))
			dirs := []string{filepath.Join(t.TempDir(), "a"), filepath.Join(t.TempDir(), "b")}
			cached := fresh
			fresh.NoCache, cached.CacheDir = true, t.TempDir()
			repository[".preflux.yaml"] = ""
			var before map[string][]map[string]any
			for step := range 16 {
				fresh.Path = repository.write(t, dirs[step%2])
				cached.Path = fresh.Path
				built := must(preflux.Render(t.Context(), fresh))
				if built.Failed {
					t.Fatalf("step %d: %s", step, printed(&built.Report))
				}
				after := objectsOf(built)
				if diff := cmp.Diff(after, objectsOf(must(preflux.Render(t.Context(), cached)))); diff != "" {
					t.Fatalf("step %d: objects (-fresh +cached):\n%s", step, diff)
				}
				if diff := cmp.Diff(must(preflux.Test(t.Context(), fresh)),
					must(preflux.Test(t.Context(), cached))); diff != "" {
					t.Fatalf("step %d: report (-fresh +cached):\n%s", step, diff)
				}
				for _, options := range []preflux.Options{fresh, cached} {
					options.PathOrig = dirs[1-step%2]
					if step > 0 {
						checkDiff(t, before, after, must(preflux.Diff(t.Context(), options)))
					}
				}
				before = after
				mutate(repository, random, step+2)
			}
		})
	}
}

func checkDiff(t rapid.TB, before, after map[string][]map[string]any, got *preflux.Difference) {
	t.Helper()
	want, found := map[string]string{}, map[string]string{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if !cmp.Equal(before[name], after[name]) {
			want[name] = string(must(json.Marshal(append(after[name], nil)[0])))
		}
	}
	for _, change := range got.Changes {
		found[change.Kind+"/"+change.Namespace+"/"+change.Name] = string(must(json.Marshal(change.New)))
	}
	if diff := cmp.Diff(want, found); diff != "" {
		t.Fatalf("changes (-two builds +diff):\n%s", diff)
	}
}

func TestOneReleaseRendersAsInTheWhole(t *testing.T) {
	repository, options := entangled(t)
	repository["local/operator.yaml"] = packagedRelease("operator", "mode: m0, crd: true")
	options.Path, options.NoCache = repository.write(t, t.TempDir()), true
	for name, want := range map[string]map[string]any{
		"asker": {"widgets": "true", "mode": "m0"}, "looker": {"saw": "m0"},
	} {
		options.Select.Name = name
		built := objectsOf(must(preflux.Render(t.Context(), options)))
		if diff := cmp.Diff(want, built["ConfigMap/default/"+name][0]["data"]); diff != "" || len(built) != 1 {
			t.Errorf("%s has %d objects, and (-want +got):\n%s", name, len(built), diff)
		}
	}
}

func TestFixChangesOnlyWhatItReports(t *testing.T) {
	values := []string{"1.10", "007", "yes", "20220802.5", "1e3", "plain", "v1.2"}
	styles := []string{`%s`, `"%s"`, `'%s'`, `"%s" # a comment`}
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		newline := []string{"\n", "\r\n"}[random.IntN(2)]
		text := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app, namespace: default}\ndata:\n"
		want := map[string]any{}
		variables := ""
		for _, key := range []string{"A", "B", "C"} {
			want[key] = values[random.IntN(len(values))]
			variables += fmt.Sprintf("%s: %q, ", key, want[key])
			text += fmt.Sprintf("  %s: "+styles[random.IntN(len(styles))]+"\n", key, "${"+key+"}")
		}
		text += "  run.sh: |\n    OWN=1\n    echo ${OWN} ${OWN}\n    echo $${OWN} ${OWN}\n"
		want["run.sh"] = "OWN=1\necho ${OWN} ${OWN}\necho ${OWN} ${OWN}\n"
		text = strings.ReplaceAll(text, "\n", newline)
		options := preflux.Options{NoCache: true, Path: files{
			"app/config.yaml":  text,
			"cluster/app.yaml": kustomization("app", "./app", "postBuild: {substitute: {"+variables+"}}"),
		}.write(t, t.TempDir())}

		edits, left, err := preflux.Fix(t.Context(), options)
		if err != nil || len(edits) != 1 || len(left.Findings) > 0 || preflux.Apply(edits) != nil {
			t.Fatalf("seed %d: got %d edits, the error %v and:\n%s", seed, len(edits), err, printed(left))
		}
		before, after := strings.Split(text, newline), strings.Split(edits[0].After, newline)
		for i := range before {
			if reported := slices.ContainsFunc(edits[0].Fixes, func(f preflux.Finding) bool {
				return f.Line == i+1
			}); reported == (before[i] == after[i]) {
				t.Errorf("seed %d: line %d goes from %q to %q, and reported is %t", seed, i+1, before[i], after[i],
					reported)
			}
		}
		if diff := cmp.Diff(want, objectsOf(must(preflux.Render(t.Context(),
			options)))["ConfigMap/default/app"][0]["data"]); diff != "" {
			t.Errorf("seed %d (-want +got):\n%s", seed, diff)
		}
		if again, _, _ := preflux.Fix(t.Context(), options); len(again) > 0 {
			t.Errorf("seed %d: a second fix gives:\n%s", seed, again[0].After)
		}
	}
}

func TestApplyKeepsAnEditMadeMeanwhile(t *testing.T) {
	dir := files{"a": "one", "b": "the user's"}.write(t, t.TempDir())
	err := preflux.Apply([]preflux.Edit{
		{Root: dir, File: "a", Before: "one", After: "two"}, {Root: dir, File: "b", Before: "old", After: "new"},
	})
	if a, b := must(os.ReadFile(filepath.Join(dir, "a"))), must(os.ReadFile(filepath.Join(dir, "b"))); err == nil ||
		string(a) != "one" || string(b) != "the user's" {
		t.Errorf("got the error %v, and the files hold %q and %q", err, a, b)
	}
}

func TestConcurrentCallsAgree(t *testing.T) {
	repository, options := entangled(t)
	options.Path, options.CacheDir = repository.write(t, t.TempDir()), t.TempDir()
	reports := make([]*preflux.Report, 4)
	var group sync.WaitGroup
	for i := range reports {
		group.Go(func() { reports[i] = must(preflux.Test(t.Context(), options)) })
	}
	group.Wait()
	for _, other := range reports {
		if diff := cmp.Diff(reports[0], other); diff != "" || other.Failed {
			t.Errorf("%s%s", diff, printed(other))
		}
	}
}

func TestUntrustedContactsOnlyTheHostsOfTheBase(t *testing.T) {
	repository, options := entangled(t)
	options.PathOrig = repository.write(t, t.TempDir())
	options.NoCache = true
	options.Untrusted = true
	repository["shared/charts.yaml"] = strings.ReplaceAll(repository["shared/charts.yaml"], "charts.test", "other.test")
	repository[".preflux.yaml"] = "ignore: [{rule: source}]\n"
	options.Path = repository.write(t, t.TempDir())
	dial := options.Dial
	options.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != "charts.test:80" {
			t.Errorf("%s is contacted", address)
		}
		return dial(ctx, network, address)
	}
	if got := must(preflux.Test(t.Context(), options)); !got.Incomplete ||
		!strings.Contains(printed(got), "other.test: this run may not contact") {
		t.Errorf("got:\n%s", printed(got))
	}
}
