package report

import (
	"bytes"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/diff"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func output(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	file := filepath.Join("testdata", name)
	if *update {
		must(0, os.WriteFile(file, []byte(got), 0o600))
	}
	if diff := cmp.Diff(string(must(os.ReadFile(file))), got); diff != "" {
		t.Errorf("%s: %s", name, diff)
	}
}

func obj(text string) *object.Object {
	return must(object.New(object.Map(must(object.DecodeYAML([]byte(text))))))
}

const (
	rootUnit = "Kustomization/flux-system/flux-system"
	appsUnit = "Kustomization/flux-system/apps"
)

func typeDrift(cluster string) result.Finding {
	return result.Finding{
		Rule: "substitution-type", Severity: result.Error, Cluster: cluster, Unit: appsUnit,
		Pos:     result.Pos{File: "apps/web/config.yaml", Line: 6, Column: 9},
		Message: "data.tag becomes the number 1.1, but ConfigMap values must be strings", Snippet: `  tag: "${TAG}"`,
		Notes: []result.Note{
			{Pos: result.Pos{File: "clusters/apps.yaml", Line: 14, Column: 12}, Message: `TAG is set to "1.10" here`},
			{Message: "kustomize drops the quotes before Flux substitutes"},
		},
		Hint: `put quotes inside the value: TAG: "'1.10'"`, Blocks: []string{"HelmRelease/web/web"}, Fixable: true,
	}
}

func sampleReport() *result.Report {
	cluster := func(name string) result.Cluster {
		const own = "GitRepository/flux-system/flux-system"
		return result.Cluster{
			Name: name, Path: name, SourceRoot: ".", Source: own, Root: "implicit", KubeVersion: "1.37.0",
			Units: []result.Unit{
				{
					Kind: "Kustomization", Namespace: "flux-system", Name: "flux-system", Status: result.Passed,
					Source: own, Path: name, Objects: 3,
				},
				{
					Kind: "Kustomization", Namespace: "flux-system", Name: "infra", Status: result.Suspended,
					Parent: rootUnit, Source: own, Path: "infra",
				},
				{
					Kind: "Kustomization", Namespace: "flux-system", Name: "other", Status: result.Skipped,
					Parent: rootUnit, Images: []string{"skipped:1"},
				},
				{Kind: "Kustomization", Namespace: "flux-system", Name: "apps", Status: result.Failed, Parent: rootUnit,
					Source: own, Path: "apps",
					DependsOn: []string{"Kustomization/flux-system/infra"}, Objects: 12},
				{Kind: "HelmRelease", Namespace: "web", Name: "web", Status: result.Blocked, Parent: appsUnit,
					BlockedBy: appsUnit,
					Source:    "OCIRepository/web/chart", Chart: "web", Version: "6.7.1", Objects: 2,
					Images: []string{"web:2", "nginx:1"}},
			},
			Sources: []result.Source{
				{
					Kind: "GitRepository", Namespace: "flux-system", Name: "flux-system", Local: true,
					UsedBy: []string{rootUnit, appsUnit},
				},
			},
		}
	}
	return &result.Report{
		Clusters: []result.Cluster{cluster("clusters/prod"), cluster("clusters/test")},
		Findings: []result.Finding{typeDrift("clusters/prod"), typeDrift("clusters/test"), {
			Rule: "assumed", Severity: result.Warning, Cluster: "clusters/prod", Unit: rootUnit,
			Message: "nothing creates Namespace web\nso it is taken to exist",
		}},
		Assumed: result.Assumed{Values: 2, Groups: 1},
	}
}

func compared(base, head []string) *result.Comparison {
	side := func(texts []string) []diff.Unit {
		root := diff.Unit{ID: object.ID{Kind: "Kustomization", Namespace: "flux-system", Name: "apps"}}
		release := diff.Unit{ID: object.ID{Kind: "HelmRelease", Namespace: "web", Name: "web"}, Parent: root.ID}
		for _, text := range texts {
			if strings.Contains(text, "namespace: web") {
				release.Objects = append(release.Objects, obj(text))
			} else {
				root.Objects = append(root.Objects, obj(text))
			}
		}
		return []diff.Unit{root, release}
	}
	comparison := must(diff.Compare("clusters/prod", side(base), side(head), diff.Options{}))
	for i, change := range comparison.Changes {
		comparison.Changes[i].Effect = map[result.ChangeStatus]result.Effect{
			result.Added: result.Create, result.Changed: result.Update, result.Removed: result.Delete,
		}[change.Status]
		comparison.Changes[i].Restarts = change.Kind == "Deployment"
	}
	return &result.Comparison{Base: "main", Changes: comparison.Changes, Images: comparison.Images}
}

func sampleDiff() *result.Comparison {
	const meta = "metadata: {name: web, namespace: web}"
	r := compared([]string{
		"{apiVersion: apps/v1, kind: Deployment, " + meta + ", spec: {replicas: 1, containers: [{name: app, image: " +
			"'r.example/web:1', env: [{name: A}, {name: B}]}]}}",
		"{apiVersion: v1, kind: ConfigMap, " + meta + `, data: {count: '1', app.conf: "a\nb\nc\nd\ne\nf\ng\n"}}`,
		"{apiVersion: v1, kind: Secret, " + meta + ", stringData: {password: hunter2}}",
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: db}}",
	}, []string{
		"{apiVersion: apps/v1, kind: Deployment, " + meta + ", spec: {containers: [{name: app, image: " +
			"'r.example/web:2', env: [{name: B}, {name: A}, {name: C, value: c}]}]}}",
		"{apiVersion: v1, kind: ConfigMap, " + meta + `, data: {count: 1, app.conf: "a\nb\nc\nd\nE\nf\ng\n"}}`,
		"{apiVersion: v1, kind: Secret, " + meta + ", stringData: {password: hunter3}}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: cache}}",
	})
	r.Findings = []result.Finding{typeDrift("clusters/prod")}
	r.Uncompared = []result.Uncompared{
		{Cluster: "clusters/prod", Unit: "HelmRelease/db/db", Side: "base", Reason: "the chart does not exist"},
	}
	return r
}

func sampleExplanations() []result.Explanation {
	return []result.Explanation{{
		Cluster: "clusters/prod", APIVersion: "v1", Kind: "ConfigMap", Namespace: "web", Name: "web", Field: "data.tag",
		Value: `"2"`,
		Chain: []result.Link{{Unit: rootUnit}, {Unit: appsUnit, Pos: result.Pos{File: "clusters/apps.yaml", Line: 1}}},
		Steps: []result.Step{
			{
				Kind: "base", Pos: result.Pos{File: "apps/web/config.yaml", Line: 6}, Message: "sets it",
				Value: `"${TAG}"`,
			},
			{Kind: "variable", Message: "TAG is substituted", Value: `"2"`},
		},
	}}
}

// writers returns every way to print the given results, by a name for it.
func writers(
	report *result.Report, changes *result.Comparison, explanations []result.Explanation, style Style,
) map[string]func(io.Writer) error {
	all := map[string]func(io.Writer) error{}
	add := func(name, command string, write func(w io.Writer, format string) error) {
		for _, format := range Formats(command) {
			if must(resolve(command, format)) == format {
				all[name+"."+format] = func(w io.Writer) error { return write(w, format) }
			}
		}
	}
	add("test", "test", func(w io.Writer, format string) error { return Test(w, format, report, style) })
	add("diff", "diff", func(w io.Writer, format string) error { return Diff(w, format, changes, style) })
	add("diff-images", "diff images", func(w io.Writer, format string) error { return DiffImages(w, format, changes) })
	add("explain", "explain", func(w io.Writer, format string) error { return Explain(w, format, explanations, style) })
	add("graph", "get graph", func(w io.Writer, format string) error { return Get(w, "graph", format, report, style) })
	for _, what := range []string{"all", "ks", "hr", "images", "sources", "clusters"} {
		add(what, "get", func(w io.Writer, format string) error { return Get(w, what, format, report, style) })
	}
	return all
}

func samples() map[string]func(io.Writer) error {
	return writers(sampleReport(), sampleDiff(), sampleExplanations(), Style{})
}
