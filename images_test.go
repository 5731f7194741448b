package preflux_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/testserver"
	"github.com/preflux/preflux/option"
)

// usingImages returns a repository with a Pod for each image.
func usingImages(t *testing.T, more string, images ...string) string {
	var pods strings.Builder
	for i, image := range images {
		fmt.Fprintf(&pods, "---\napiVersion: v1\nkind: Pod\nmetadata: {name: pod-%d, namespace: default}\n"+
			"spec: {containers: [{name: main, image: %q}]}\n", i, image)
	}
	dir := t.TempDir()
	testserver.NewRepository(t, dir).Commit(map[string]string{
		"cluster/app.yaml": fixture.Kustomization("app", "./app", more), "app/pods.yaml": pods.String(),
	})
	return dir
}

func TestCheckImages(t *testing.T) {
	const host, private = "127.0.0.1:5000", "127.0.0.1:5001"
	registry := testserver.NewRegistry(t)
	digest := registry.Push("web", "v1", testserver.FluxImage(map[string]string{"a": "b"}))
	present, absent := host+"/web:v1", host+"/web:v2"
	const lacking = ", which its registry does not have"

	for name, one := range map[string]struct {
		spec         string
		base, images []string
		isOff        bool
		want         []string // the beginning of each finding
		unasked      string
	}{
		"a tag and a digest": {images: []string{present, absent + "@" + digest}},
		"without the flag":   {images: []string{absent}, isOff: true, unasked: "/v2/"},
		"a missing tag": {
			images: []string{absent},
			want:   []string{"warning missing-image: Pod/default/pod-0 uses the image " + absent + lacking},
		},
		"a missing digest, waited for": {
			spec: "wait: true", images: []string{present + "@sha256:" + strings.Repeat("0", 64)},
			want: []string{"error missing-image: Pod/default/pod-0"},
		},
		"a private image": {
			spec: "wait: true", images: []string{private + "/web:v1"},
			want: []string{"warning assumed: the image " + private + "/web:v1 is taken to exist"},
		},
		"only new images": {
			base: []string{absent}, images: []string{absent, host + "/web:v3"}, unasked: "manifests/v2",
			want: []string{"warning missing-image: Pod/default/pod-1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			network := testserver.NewNetwork(t)
			network.HTTP(host, registry)
			network.HTTP(private, testserver.BasicAuth("user", "password", registry))
			call := option.Call{CheckImages: !one.isOff}
			if one.base != nil {
				call.PathOrig = filepath.Join(usingImages(t, one.spec, one.base...), "cluster")
			}
			workspace := must(preflux.Open(t.Context(), option.Config{
				Path: filepath.Join(usingImages(t, one.spec, one.images...), "cluster"), CacheDir: t.TempDir(),
				Dial: network.Dial,
			}))
			var got []string
			for _, f := range must(workspace.Test(t.Context(), call)).Findings {
				got = append(got, fmt.Sprintf("%s %s: %s", f.Severity, f.Rule, f.Message))
			}
			if !slices.EqualFunc(got, one.want, strings.HasPrefix) {
				t.Errorf("got %q, want %q", got, one.want)
			}
			if asked := fmt.Sprint(network.Requests()); one.unasked != "" && strings.Contains(asked, one.unasked) {
				t.Errorf("the registry was asked for %s: %s", one.unasked, asked)
			}
		})
	}
}

func TestCheckImagesOutsideOfContainers(t *testing.T) {
	const host = "127.0.0.1:5000"
	const objects = `apiVersion: v1
kind: Pod
metadata: {name: volumes, namespace: default}
spec:
  containers: [{name: main, image: auto, volumeMounts: [{name: model, mountPath: /model}]}]
  volumes: [{name: model, image: {reference: HOST/model:v2}}, {name: spare, image: {reference: HOST/spare:v2}}]
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: default}, imagePullSecrets: [{name: a}]}
---
apiVersion: v1
kind: Pod
metadata: {name: private, namespace: default}
spec: {serviceAccountName: robot, containers: [{name: main, image: HOST/private:v2}]}
---
{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: db, namespace: default},
 spec: {imageName: "HOST/postgres:v2"}}
---
{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: main, namespace: default},
 spec: {image: "HOST/prometheus", version: v2}}
`
	dir, network := t.TempDir(), testserver.NewNetwork(t)
	network.HTTP(host, testserver.NewRegistry(t))
	testserver.NewRepository(t, dir).Commit(map[string]string{
		"cluster/app.yaml": fixture.Kustomization("app", "./app", "wait: true"),
		"app/all.yaml":     strings.ReplaceAll(objects, "HOST", host),
	})
	workspace := must(preflux.Open(t.Context(), option.Config{
		Path: filepath.Join(dir, "cluster"), CacheDir: t.TempDir(), Dial: network.Dial,
	}))
	var got []string
	for _, f := range must(workspace.Test(t.Context(), option.Call{CheckImages: true})).Findings {
		if strings.Contains(f.Message, "image") {
			got = append(got, fmt.Sprintf("%s %s", f.Severity, f.Object))
		}
	}
	want := []string{"error Pod/default/volumes", "warning Pod/default/private", "warning Cluster/default/db"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
