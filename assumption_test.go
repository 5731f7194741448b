package preflux_test

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/preflux/preflux"
)

// outcomeOf sums up a report: the rules of its errors, or else what it assumes.
func outcomeOf(report *preflux.Report) string {
	var words []string
	for _, f := range report.Findings {
		if f.Severity == preflux.Error {
			words = append(words, "error "+f.Rule)
		}
	}
	for _, a := range report.Assumptions {
		if !report.Failed {
			words = append(words, "assumes "+string(a.Kind))
		}
	}
	slices.Sort(words)
	return cmp.Or(strings.Join(slices.Compact(words), ", "), "passes")
}

func controller(name, args string) string {
	return strings.Replace(deployment(name, name), "namespace: default", "namespace: flux-system", 1) +
		"          args: [" + args + "]\n"
}

const widgetCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

func TestWhatIsNotKnownIsAssumedOrFails(t *testing.T) {
	unit := func(more string) files { return files{"cluster/app.yaml": kustomization("app", "./app", more)} }
	beside := func(objects string) files { return files{"cluster/more.yaml": objects} }
	chart := func(template, more string) files {
		return files{
			"cluster/release.yaml":          release("web", localChart, "") + "  " + more + "\n",
			"charts/app/Chart.yaml":         "apiVersion: v2\nname: app\nversion: 1.0.0\n",
			"charts/app/templates/all.yaml": template,
		}
	}
	const unknownValues = "valuesFrom: [{kind: Secret, name: outside}]"
	const excused = "assumes object, assumes other, assumes value"
	plain := configMap("default", "out", "")
	large := chart(plain, "")
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	large["charts/app/files/data"] = string(noise)
	taken := chart(configMap("default", "app", ""), "install: {disableTakeOwnership: true}")
	taken["app/release.yaml"], taken["cluster/release.yaml"] = taken["cluster/release.yaml"], ""
	suspended := chart(plain, "")
	suspended["cluster/release.yaml"] = release("web",
		"{chart: ./charts/app, sourceRef: {kind: GitRepository, name: copy}}", "") + `---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: copy, namespace: default}
spec: {interval: 1h, url: "https://example.com/copy", suspend: true}
`
	suspended[".preflux.yaml"] = "path: cluster\nsources: {GitRepository/default/copy: .}\n"

	for name, test := range map[string]struct {
		has               files
		byDefault, closed string
	}{
		"nothing": {nil, "passes", "passes"},
		"decryption keys": {
			unit("decryption: {provider: sops, secretRef: {name: keys}}"), "assumes object", "error dependency",
		},
		"a health check": {
			unit("healthChecks: [{kind: Deployment, name: web, namespace: default}]"), "assumes object",
			"error dependency",
		},
		"a health expression": {
			unit("healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: 'a.exists('}]"), "error dependency",
			"error dependency",
		},
		"a CRD that waits for its user": {files{
			"app/widget.yaml":   "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: default}}",
			"cluster/crds.yaml": kustomization("crds", "./crds", "dependsOn: [{name: app}]"),
			"crds/crd.yaml":     widgetCRD,
		}, "assumes other", "error dependency"},
		"a storage namespace": {chart(plain, "storageNamespace: records"), "assumes object", "error schema"},
		"a suspended source":  {suspended, "assumes other", "error dependency"},
		"a large release":     {large, "error chart", "error chart"},
		"ownership":           {taken, "error duplicate-owner", "error duplicate-owner"},
		"a shard of nobody's": {
			beside(controller("kustomize-controller", "--watch-label-selector, shard=a")), "error dependency",
			"error dependency",
		},
		"another's flag": {
			beside(controller("helm-controller", "--watch-label-selector=shard=a")), "passes", "passes",
		},
		"a misspelt group": {
			beside(strings.Replace(kustomization("a", "./a", ""), "toolkit", "tolkit", 1)), "error schema",
			"error schema",
		},
		"text like a placeholder": {
			beside(configMap("default", "unknown--Bad_Name", "")), "error schema", "error schema",
		},

		"a required value": {
			chart(configMap("default", "out", `a: '{{ required "a" .Values.a }}'`), unknownValues), excused,
			"error dependency",
		},
		"an empty image": {
			chart(deployment("web", "'{{ .Values.image }}'"), unknownValues), excused, "error dependency",
		},
		"a template that does not parse": {
			chart("{{ if }}", unknownValues), "error chart", "error chart, error dependency",
		},
		"a template that always fails": {
			chart(`{{ fail "no" }}`, unknownValues), "error chart", "error chart, error dependency",
		},
		"a failure behind a required value": {
			chart("# {{ required `a` .Values.a }}\n{{ fail `no` }}", unknownValues), "error chart",
			"error chart, error dependency",
		},
		"an image that no value gives": {
			chart(deployment("web", "''"), unknownValues), "error schema", "error dependency, error schema",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repository := unit("")
			repository[".preflux.yaml"], repository["app/config.yaml"] = "path: cluster\n", configMap("default", "app",
				"")
			maps.Copy(repository, test.has)
			options := preflux.Options{Path: repository.write(t, t.TempDir()), NoCache: true}
			for closed, want := range map[bool]string{false: test.byDefault, true: test.closed} {
				options.ClosedWorld = closed
				if report := must(preflux.Test(t.Context(), options)); outcomeOf(report) != want {
					t.Errorf("with ClosedWorld %t, got %q, want %q:\n%s", closed, outcomeOf(report), want,
						printed(report))
				}
			}
		})
	}
}
