package helm

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// A recording is what real Flux did with a repository.
type recording struct {
	Kustomizations map[string]struct{ Objects []map[string]any }
	HelmReleases   map[string]struct {
		Ready                                  bool
		Message                                string
		Objects, Hooks, CRDs, CreatedNamespace []map[string]any
	}
	Sources map[string]struct{ Revision string }
}

// TestRecordings replays each recorded release whose chart is in the repository.
// Other charts need a source, and are replayed by the tests of the whole program.
func TestRecordings(t *testing.T) {
	dirs, _ := filepath.Glob("../../testdata/cases/helm-*")
	if len(dirs) == 0 {
		t.Fatal("no recordings")
	}
	for _, dir := range dirs {
		var recorded recording
		check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "expected.json"))), &recorded))
		cluster := &fakeCluster{apis: []string{
			"v1", "v1/ConfigMap", "apps/v1", "apps/v1/Deployment", "policy/v1/PodDisruptionBudget",
			"apiextensions.k8s.io/v1",
			"apiregistration.k8s.io/v1", "helm.toolkit.fluxcd.io/v2", "source.toolkit.fluxcd.io/v1/GitRepository",
		}}
		for _, unit := range recorded.Kustomizations {
			for _, fields := range unit.Objects {
				cluster.add(fields)
			}
		}
		for _, o := range cluster.objects {
			var release helmv2.HelmRelease
			if o.Kind != "HelmRelease" || o.Decode(&release) != nil || release.Spec.Chart == nil ||
				release.Spec.Chart.Spec.SourceRef == nil || release.Spec.Chart.Spec.SourceRef.Kind != "GitRepository" {
				continue
			}
			t.Run(filepath.Base(dir)+"/"+release.Name, func(t *testing.T) {
				replay(t, dir, &recorded, cluster, &release)
			})
		}
	}
}

func replay(t *testing.T, dir string, recorded *recording, cluster *fakeCluster, release *helmv2.HelmRelease) {
	want := recorded.HelmReleases[release.Namespace+"/"+release.Name]
	spec := release.Spec.Chart.Spec
	if filepath.Base(dir) == "helm-ignored-files" {
		dir = withoutIgnoredFiles(t, dir)
	}
	chart := Chart{
		Tree: tree.Dir(filepath.Join(dir, "repo"), limit.Default()), Path: spec.Chart,
		ValuesFiles: spec.ValuesFiles, IgnoreMissingValuesFiles: spec.IgnoreMissingValuesFiles, ValuesFromRoot: true,
		Revision: recorded.Sources["GitRepository/flux-system/flux-system"].Revision,
		Dependency: func(_, name, _ string) (string, []byte, error) {
			var served map[string]struct{ Base64 []byte }
			check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "served.json"))), &served))
			newest := ""
			for url := range served {
				if strings.Contains(url, "/"+name+"-1.") {
					newest = max(newest, url)
				}
			}
			return "", served[newest].Base64, nil
		},
	}
	if spec.ReconcileStrategy == "Revision" {
		chart.Versioning = ByRevision
	}
	var got *Result
	values, _, err := Values(limit.Default(), release, cluster.data(release.Namespace))
	if err == nil {
		got, err = NewRenderer(limit.Default()).Render(t.Context(), Request{
			Release: release, Chart: chart, Values: values, KubeVersion: "v1.34.3", Cluster: cluster,
			ClusterScoped: builtInScope,
		})
	}
	notOurs := slices.ContainsFunc([]string{
		"server-side apply failed", "resource mapping not found", "dependency '", "unable to get '",
	},
		func(text string) bool { return strings.Contains(want.Message, text) })
	_, isOwn := errors.AsType[*Error](err)
	_, isValues := errors.AsType[*ValuesError](err)
	switch {
	case (want.Ready || notOurs) && err != nil:
		t.Fatalf("Flux renders it, but: %v", err)
	case notOurs:
	case !want.Ready && !isOwn && !isValues:
		t.Fatalf("got error %v, want one like %s", err, want.Message)
	case !want.Ready:
		t.Log(err)
	default:
		var namespaces []*object.Object
		if got.Namespace != nil {
			namespaces = append(namespaces, got.Namespace)
		}
		if diff := cmp.Diff([][]map[string]any{want.Objects, want.Hooks, want.CRDs, want.CreatedNamespace},
			[][]map[string]any{
				asRecorded(got.Objects), asRecorded(got.Hooks), asRecorded(got.CRDs), asRecorded(namespaces),
			}); diff != "" {
			t.Errorf("-Flux +ours:\n%s", diff)
		}
	}
}

// withoutIgnoredFiles copies a case, less what an artifact leaves out.
func withoutIgnoredFiles(t *testing.T, dir string) string {
	copied := t.TempDir()
	check(t, os.CopyFS(copied, os.DirFS(dir)))
	check(t, filepath.WalkDir(copied, func(name string, _ os.DirEntry, err error) error {
		if filepath.Ext(name) == ".png" || filepath.Ext(name) == ".zip" {
			return os.Remove(name)
		}
		return err
	}))
	return copied
}

func asRecorded(objects []*object.Object) (all []map[string]any) {
	for _, o := range slices.SortedFunc(slices.Values(objects), func(a, b *object.Object) int {
		return a.ID().Compare(b.ID())
	}) {
		var fields map[string]any
		if err := json.Unmarshal(o.JSON(), &fields); err != nil {
			panic(err)
		}
		all = append(all, fields)
	}
	return all
}
