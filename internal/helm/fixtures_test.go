package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// files are a chart's files by name. A Chart.yaml is added if there is none.
type files map[string]string

func (f files) whole() files {
	all := files{"Chart.yaml": "apiVersion: v2\nname: demo\nversion: 1.0.0\n"}
	maps.Copy(all, f)
	return all
}

func (f files) inTree() Chart {
	contents := map[string][]byte{}
	for name, text := range f.whole() {
		contents["charts/demo/"+name] = []byte(text)
	}
	return Chart{Tree: tree.Files(contents), Path: "./charts/demo"}
}

func (f files) archive() []byte {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	entries, all := tar.NewWriter(zipped), f.whole()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		must(0, entries.WriteHeader(&tar.Header{Name: "demo/" + name, Size: int64(len(all[name])), Mode: 0o644}))
		must(entries.Write([]byte(all[name])))
	}
	return must(&data, errors.Join(entries.Close(), zipped.Close())).Bytes()
}

func (f files) packaged() Chart {
	data := f.archive()
	return Chart{Archive: func() ([]byte, error) { return data, nil }}
}

// configMap returns a chart of one ConfigMap with the given lines of data.
func configMap(lines ...string) files {
	return files{
		"templates/cm.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: cm\ndata:\n  " +
			strings.Join(lines, "\n  ") + "\n",
	}
}

func (f files) with(name, text string) files {
	f[name] = text
	return f
}

// releaseOf returns the HelmRelease apps/web, whose spec is given as YAML.
func releaseOf(spec string) *helmv2.HelmRelease {
	release := &helmv2.HelmRelease{}
	release.Namespace, release.Name = "apps", "web"
	return must(release, yaml.UnmarshalStrict([]byte(spec), &release.Spec))
}

func requestFor(chart Chart, spec string) Request {
	release := releaseOf(spec)
	return Request{
		Release: release, Chart: chart, Values: release.GetValues(), KubeVersion: "1.34.3", Cluster: &fakeCluster{},
		ClusterScoped: builtInScope,
	}
}

func renderOnce(t testing.TB, request Request) (*Result, error) {
	return NewRenderer(limit.Default()).Render(t.Context(), request)
}

// dataOf renders a chart made by configMap, and returns the data.
func dataOf(t *testing.T, request Request) map[string]any {
	t.Helper()
	result, err := renderOnce(t, request)
	check(t, err)
	return object.Map(result.Objects[0].Fields(), "data")
}

func failureOf(t *testing.T, request Request) *Error {
	t.Helper()
	_, err := renderOnce(t, request)
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v, want an *Error", err)
	}
	return failure
}

func builtInScope(_, kind string) bool {
	return slices.Contains([]string{"ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "Namespace"}, kind)
}

type fakeCluster struct {
	apis      []string
	objects   []*object.Object
	documents map[string]string
	asked     []string
}

func (c *fakeCluster) add(fields map[string]any) {
	o := must(object.New(fields))
	c.objects = append(c.objects, o)
	if o.IsCRD() {
		api := object.String(fields, "spec", "group") + "/" + object.String(fields, "spec", "versions", "0", "name")
		c.apis = append(c.apis, api, api+"/"+object.String(fields, "spec", "names", "kind"))
	}
}

func (c *fakeCluster) HasAPI(api string) bool {
	c.asked = append(c.asked, "has "+api)
	return slices.Contains(c.apis, api)
}

func (c *fakeCluster) APIVersions() []string {
	c.asked = append(c.asked, "list")
	return c.apis
}

func (c *fakeCluster) Lookup(apiVersion, kind, namespace, name string) (found []*object.Object) {
	c.asked = append(c.asked, fmt.Sprintf("lookup %s %s/%s", kind, namespace, name))
	for _, o := range c.objects {
		if o.APIVersion == apiVersion && o.Kind == kind && (namespace == "" || o.Namespace == namespace) &&
			(name == "" || o.Name == name) {
			found = append(found, o)
		}
	}
	return found
}

var errNoDocument = errors.New("no such document")

func (c *fakeCluster) Fetch(url string) ([]byte, error) {
	c.asked = append(c.asked, "fetch "+url)
	if text, found := c.documents[url]; found {
		return []byte(text), nil
	}
	return nil, errNoDocument
}

func (c *fakeCluster) data(namespace string) func(kind, name string) (map[string][]byte, bool) {
	return func(kind, name string) (map[string][]byte, bool) {
		found := c.Lookup("v1", kind, namespace, name)
		if found == nil {
			return nil, false
		}
		data, all := map[string][]byte{}, object.Map(found[0].Fields(), "data")
		for key := range all {
			data[key] = []byte(object.String(all, key))
			if kind == "Secret" {
				data[key] = must(base64.StdEncoding.DecodeString(object.String(all, key)))
			}
		}
		return data, true
	}
}
