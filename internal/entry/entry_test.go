package entry

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
)

func ks(name, path string) string {
	return fmt.Sprintf("---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: "+
		"%s}\nspec: {path: %s}\n", name, path)
}

func TestFind(t *testing.T) {
	const object = "apiVersion: v1\nkind: ConfigMap\n"
	for name, test := range map[string]struct {
		files     map[string]string
		dir, want string // want has TOP:DIR for each cluster
	}{
		"a root that manages itself": {
			files: map[string]string{
				"prod/flux-system/sync.yaml": ks("flux-system", "./prod"), "prod/apps.yaml": ks("apps", "./apps"),
				"apps/a/ks.yaml": ks("a", "./apps/a"),
			},
			want: ".:prod",
		},
		"a cluster beside a marked one": {
			files: map[string]string{
				"env/a/sync.yaml": ks("flux-system", "./env/a"), "env/b/apps.yaml": ks("apps", "./apps"),
				"apps/x.yaml": object,
			},
			want: ".:env/a .:env/b",
		},
		"an app that is switched off": {
			files: map[string]string{
				"flux/apps.yaml": ks("apps", "./apps"), "apps/kustomization.yaml": "resources: [on/ks.yaml]",
				"apps/on/ks.yaml": ks("on", "./apps/on/app"), "apps/on/app/x.yaml": object,
				"apps/off/ks.yaml": ks("off", "./apps/off/app"), "apps/off/app/x.yaml": object,
			},
			want: ".:flux",
		},
		"a sync of a subdirectory": {
			files: map[string]string{
				"k8s/instance.yaml": "apiVersion: v1\nkind: FluxInstance\nspec:\n  sync: {kind: OCIRepository, url: " +
					"u, path: ./home}\n",
				"k8s/home/ks.yaml": ks("apps", "./apps"), "k8s/apps/x.yaml": object,
			},
			want: "k8s:home",
		},
		"clusters with nothing at their top": {
			files: map[string]string{
				"clusters/a/infra/ks.yaml": ks("infra", "./infra"), "clusters/a/apps/ks.yaml": ks("apps", "./apps"),
				"clusters/b/ks.yaml": ks("apps", "./apps"), "apps/x.yaml": object, "infra/x.yaml": object,
			},
			want: ".:clusters/a .:clusters/b",
		},
		"overlays that share their Kustomizations": {
			files: map[string]string{
				"base/kustomization.yaml": "resources: [ks.yaml]", "base/ks.yaml": ks("apps", "./apps"),
				"apps/x.yaml":           object,
				"eu/kustomization.yaml": "resources: [../base]", "us/kustomization.yaml": "resources: [../base]",
			},
			want: ".:eu .:us",
		},
		"whatever lies beside a cluster": {
			files: map[string]string{
				"clusters/prod/sync.yaml": ks("flux-system", "./clusters/prod"), "apps/x.yaml": object,
				"clusters/base/kustomization.yaml": "resources: [ks.yaml]",
				"clusters/base/ks.yaml":            ks("apps", "./apps"),
				"clusters/dev/kustomization.yaml":  "resources: [../base]", "clusters/plain/x.yaml": object,
				"clusters/broken/ks.yaml": ks("apps", "./apps") + "x: [",
			},
			want: ".:clusters/broken .:clusters/dev .:clusters/plain .:clusters/prod",
		},
		"plain overlays": {
			files: map[string]string{
				"base/kustomization.yaml": "resources: [x.yaml]", "base/x.yaml": object,
				"part/kustomization.yaml": "kind: Component",
				"dev/kustomization.yaml":  "resources: [../base]", "prod/kustomization.yaml": "resources: [../base]",
			},
			want: ".:dev .:prod",
		},
		"plain manifests": {
			files: map[string]string{"deploy/a.yaml": object, "deploy/more/b.yaml": object, "mkdocs.yml": "a: b"},
			want:  ".:deploy",
		},
		"a named directory": {
			files: map[string]string{
				"cluster/a/ks.yaml": ks("a", "./a"), "cluster/b/ks.yaml": ks("b", "./a"), "a/x.yaml": object,
			},
			dir: "cluster", want: ".:cluster",
		},
	} {
		files := map[string][]byte{}
		for name, text := range test.files {
			files[name] = []byte(text)
		}
		clusters, err := Find(tree.Files(files), tree.Clean(test.dir), limit.Default())
		var got []string
		for _, c := range clusters {
			got = append(got, c.Top+":"+c.Dir)
		}
		if strings.Join(got, " ") != test.want || err != nil {
			t.Errorf("%s: got %v and %v, want %s", name, got, err, test.want)
		}
	}
}

func TestFindNothing(t *testing.T) {
	if _, err := Find(tree.Files(map[string][]byte{"README.md": nil}), ".", limit.Default()); !errors.Is(err,
		ErrNoManifests) {
		t.Errorf("got %v", err)
	}
}
