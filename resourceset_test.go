package preflux_test

import (
	"path/filepath"
	"testing"

	"github.com/preflux/preflux"
)

func TestResourceSetsReadTheCluster(t *testing.T) {
	set := func(spec string) string {
		return "---\n{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSet, " +
			"metadata: {name: set, namespace: flux-system}, spec: {" + spec + "}}\n"
	}
	copyOf := func(kind, name, more string) string {
		return "{apiVersion: v1, kind: " + kind + ", metadata: {name: " + name + ", namespace: default, " +
			"annotations: {fluxcd.controlplane.io/copyFrom: flux-system/" + name + "}}, " + more + "}"
	}
	const reader = `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization,
  metadata: {name: app, namespace: default},
  spec: {interval: 1h, prune: true, path: ./app, postBuild: {substituteFrom: [{kind: ConfigMap, name: info}]},
    sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}`
	const original = "{apiVersion: v1, kind: ConfigMap, metadata: {name: info, namespace: flux-system}}"
	substituting := set("resources: [" + copyOf("ConfigMap", "info", "") + ", " + reader + "]")
	waiting := func(expression string) string {
		return configMap("flux-system", "info", "a: b") + set("resources: ["+copyOf("ConfigMap", "info", "")+"], "+
			"dependsOn: [{apiVersion: v1, kind: ConfigMap, name: info, namespace: flux-system, ready: true, "+
			`readyExpr: "`+expression+`"}]`)
	}

	for name, test := range map[string]struct {
		objects, external string
		closed            bool
		want              string
	}{
		"a copy with the variable": {
			objects: substituting + configMap("flux-system", "info", "REGION: north"), want: "passes",
		},
		"a copy without it": {
			objects: substituting + configMap("flux-system", "info", "ZONE: north"),
			want:    "error substitution-undefined",
		},
		"a copy of what only the cluster has": {objects: substituting, external: "ConfigMap", want: "assumes value"},
		"a typed copy of that": {
			objects:  set("resources: [" + copyOf("Secret", "info", "type: kubernetes.io/tls") + "]"),
			external: "Secret", want: "assumes value",
		},
		"a copy of its own object": {
			objects: set("resources: [" + original + ", " + copyOf("ConfigMap", "info", "") + "]"),
			want:    "assumes other",
		},
		"that, on a new cluster": {
			objects: set("resources: [" + original + ", " + copyOf("ConfigMap", "info", "") + "]"),
			closed:  true, want: "error dependency",
		},
		"a readyExpr":        {objects: waiting("data.a == 'b'"), want: "passes"},
		"a broken readyExpr": {objects: waiting("data.("), want: "error dependency"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repository := files{
				".preflux.yaml": "path: cluster\n", "cluster/all.yaml": test.objects,
				"app/config.yaml": configMap("default", "app", `region: "${REGION}"`),
			}
			if test.external != "" {
				repository[".preflux.yaml"] += "external: [{kind: " + test.external +
					", name: info, namespace: flux-system}]\n"
			}
			report := must(preflux.Test(t.Context(), preflux.Options{
				Path:    filepath.Join(repository.write(t, t.TempDir()), "cluster"),
				NoCache: true, ClosedWorld: test.closed, APIVersions: []string{"fluxcd.controlplane.io/v1"},
			}))
			if got := outcomeOf(report); got != test.want {
				t.Errorf("got %q, want %q:\n%s", got, test.want, printed(report))
			}
		})
	}
}
