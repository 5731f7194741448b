package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"

	gocmp "github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/chart/common"
	valuesutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // helm-controller uses it
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

// This file installs a chart with no shortcut, as the measure for the other tests.

func stockAPIs() []string { return []string{"apps/v1", "apps/v1/Deployment", "v1"} }

// stockOutputs loads, validates and renders a chart with Helm alone.
func stockOutputs(archive []byte, spec string) (map[string]string, error) {
	chart, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	release := releaseOf(spec)
	values := release.GetValues()
	if err := chartutil.ProcessDependencies(chart, values); err != nil {
		return nil, err
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = common.KubeVersion{Version: "v1.34.3", Major: "1", Minor: "34"}
	capabilities.APIVersions = stockAPIs()
	options := common.ReleaseOptions{Name: "web", Namespace: "apps", Revision: 1, IsInstall: true}
	top, err := valuesutil.ToRenderValuesWithSchemaValidation(chart, values, options, capabilities,
		release.GetInstall().DisableSchemaValidation)
	if err != nil {
		return nil, err
	}
	return engine.Render(chart, top)
}

func stockDocuments(text string) (documents []string) {
	split := releaseutil.SplitManifests(text)
	keys := slices.Collect(maps.Keys(split))
	sort.Sort(releaseutil.BySplitManifestsOrder(keys))
	for _, key := range keys {
		documents = append(documents, split[key])
	}
	return documents
}

// stockPostRender takes outputs through the post-renderers, printing and parsing at each step.
func stockPostRender(outputs map[string]string, spec string) ([]*kyaml.RNode, error) {
	var nodes []*kyaml.RNode
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		for _, text := range stockDocuments(outputs[name]) {
			parsed, err := kio.ParseAll(text)
			for _, node := range parsed {
				err = errors.Join(err, node.PipeE(kyaml.SetAnnotation(fileAnnotation, name)))
			}
			nodes = append(nodes, parsed...)
			if err != nil {
				return nil, err
			}
		}
	}
	merged, err := kio.StringAll(nodes)
	if err != nil {
		return nil, err
	}
	stream := []byte(merged)
	for _, renderer := range releaseOf(spec).Spec.PostRenderers {
		disk := filesys.MakeFsInMemory()
		root := map[string]any{
			"resources": []string{"all.yaml"}, "patches": renderer.Kustomize.Patches,
			"images": renderer.Kustomize.Images,
		}
		must(0, errors.Join(disk.WriteFile("all.yaml", stream),
			disk.WriteFile("kustomization.yaml", must(yaml.Marshal(root)))))
		resources, err := krusty.MakeKustomizer(&krusty.Options{PluginConfig: types.DisabledPluginConfig()}).
			Run(disk, ".")
		if err == nil {
			stream, err = resources.AsYaml()
		}
		if err != nil {
			return nil, err
		}
	}
	resources, err := resmap.NewFactory(provider.NewDefaultDepProvider().GetResourceFactory()).
		NewResMapFromBytes(stream)
	if err != nil {
		return nil, err
	}
	labels := builtins.LabelTransformerPlugin{
		Labels:     map[string]string{"helm.toolkit.fluxcd.io/name": "web", "helm.toolkit.fluxcd.io/namespace": "apps"},
		FieldSpecs: []types.FieldSpec{{Path: "metadata/labels", CreateIfNotPresent: true}},
	}
	if err = labels.Transform(resources); err == nil {
		stream, err = resources.AsYaml()
	}
	if err != nil {
		return nil, err
	}
	return kio.ParseAll(string(stream))
}

// stockObjects returns the objects, less hooks, by kind and name.
func stockObjects(archive []byte, spec string) (map[string]any, error) {
	outputs, err := stockOutputs(archive, spec)
	if err != nil {
		return nil, err
	}
	nodes, err := stockPostRender(outputs, spec)
	objects := map[string]any{}
	for _, node := range nodes {
		must(0, node.PipeE(kyaml.ClearAnnotation(fileAnnotation)))
		text, printErr := kio.StringAll([]*kyaml.RNode{node})
		data, parseErr := yaml.YAMLToJSON([]byte(text))
		var fields map[string]any
		if err := cmp.Or(printErr, parseErr, kjson.Unmarshal(data, &fields)); err != nil {
			return nil, err
		}
		if _, isHook := object.Get(fields, "metadata", "annotations", hookAnnotation); !isHook {
			addObject(objects, fields)
		}
	}
	return objects, err
}

// addObject leaves out what Helm does after post-rendering, which the recordings cover.
func addObject(objects, fields map[string]any) {
	metadata := object.Map(fields, "metadata")
	for _, name := range []string{"labels", "annotations"} {
		entries := map[string]any{}
		for key, value := range object.Map(metadata, name) {
			if key != "app.kubernetes.io/managed-by" && !strings.HasPrefix(key, "meta.helm.sh/") {
				entries[key] = cmp.Or(value, "")
			}
		}
		metadata[name] = entries
	}
	delete(metadata, "namespace")
	key := object.String(fields, "kind") + "/" + object.String(metadata, "name")
	if objects[key] != nil {
		key += strconv.Itoa(len(objects))
	}
	objects[key] = fields
}

// matchesStock renders a chart twice, so that the second render meets what the first
// kept, then from a directory, and then with the stock executor.
func matchesStock(t rapid.TB, chart files, spec string) (renders bool) {
	t.Helper()
	want, wantErr := stockObjects(chart.archive(), spec)
	renderer := NewRenderer(limit.Default())
	for i, source := range []Chart{chart.packaged(), chart.packaged(), chart.inTree(), chart.packaged()} {
		request := requestFor(source, spec)
		request.StockEngine = i == 3
		request.Cluster = &fakeCluster{apis: stockAPIs()}
		result, err := renderer.Render(context.Background(), request)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("ours: %v\nHelm: %v\nwith %s and %q", err, wantErr, spec, chart)
		}
		if err != nil {
			continue
		}
		got := map[string]any{}
		for _, o := range result.Objects {
			addObject(got, o.Fields())
		}
		if diff := gocmp.Diff(want, got); diff != "" {
			t.Fatalf("-Helm +ours:\n%s\nwith %s and %q", diff, spec, chart)
		}
	}
	return wantErr == nil
}
