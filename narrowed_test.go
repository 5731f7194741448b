package preflux_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/internal/objecttest"
	"github.com/preflux/preflux/internal/testserver"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// A tangle is a generated cluster of packaged charts, each of which may react to
// what those before it make. Reacting in one direction only, it always settles.
type tangle struct {
	charts []files
	// namespaces has the namespace in which each chart puts its ConfigMap.
	namespaces []string
}

const tangleSize = 4

func drawTangle(t *rapid.T) *tangle {
	g := &tangle{}
	for range tangleSize {
		g.addChart(t)
	}
	return g
}

func (g *tangle) addChart(t *rapid.T) {
	n := len(g.charts)
	name := fmt.Sprint("c", n)
	namespace := objecttest.Pick(t, "default", "flux-system", "kube-public")
	c := &chartWriter{t: t, files: files{
		"Chart.yaml":  "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n",
		"values.yaml": "extras: false\n",
	}}

	input := `(lookup "v1" "ConfigMap" "default" "input")`
	seen := []string{"nothing", `{{ dig "data" "value" "none" ` + input + ` }}`}
	if n > 0 {
		other := rapid.IntRange(0, n-1).Draw(t, "other")
		earlier := fmt.Sprintf(`(lookup "v1" (print "Config" "Map") %q "c%d")`, g.namespaces[other], other)
		seen = append(seen,
			`{{ dig "data" "value" "none" `+earlier+` }}`,
			`{{ dig "data" "value" "none" `+earlier+` }}`,
			fmt.Sprintf(`{{ .Capabilities.APIVersions.Has "c%d.example.com/v1" }}`, other))
	}
	c.emit(fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s, namespace: %s}\ndata:\n  value: 'm{{ "+
		".Values.mode }}-%s'\n",
		c.word("ConfigMap"), name, c.word(namespace), c.indirect(objecttest.Pick(t, seen...))))

	if rapid.Bool().Draw(t, "defines") {
		crd := fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s.example.com}
spec:
  group: %[1]s.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}
`, name)
		if rapid.Bool().Draw(t, "in crds/") {
			c.files["crds/widget.yaml"] = crd
		} else {
			crd = strings.Replace(crd, "CustomResourceDefinition", c.word("CustomResourceDefinition"), 1)
			c.emit("{{ if .Values.extras }}\n" + crd + "{{ end }}")
		}
	}
	if rapid.Bool().Draw(t, "emits") {
		unit := kustomization(name, "./emitted/"+name, "")
		c.emit(strings.Replace(unit, "kustomize.toolkit.fluxcd.io/v1", c.word("kustomize.toolkit.fluxcd.io/v1"), 1))
	}
	g.charts = append(g.charts, c.files)
	g.namespaces = append(g.namespaces, namespace)
}

// A chartWriter says things in a chart in the roundabout ways that charts have.
type chartWriter struct {
	t     *rapid.T
	files files
	names int
}

func (c *chartWriter) newName() string {
	c.names++
	return fmt.Sprint("n", c.names)
}

// word returns template text that gives a word.
func (c *chartWriter) word(text string) string {
	half := len(text) / 2
	switch objecttest.Pick(c.t, "literal", "joined", "default") {
	case "joined":
		return fmt.Sprintf("{{ print %q %q }}", text[:half], text[half:])
	case "default":
		name := c.newName()
		c.files["values.yaml"] += fmt.Sprintf("%s: [%q, %q]\n", name, text[:half], text[half:])
		return fmt.Sprintf(`{{ join "" .Values.%s }}`, name)
	}
	return text
}

// indirect returns template text that gives what the given text does.
func (c *chartWriter) indirect(text string) string {
	name := c.newName()
	switch objecttest.Pick(c.t, "literal", "file", "value", "include") {
	case "file":
		c.files["files/"+name+".md"] = text
		return fmt.Sprintf(`{{ tpl (.Files.Get "files/%s.md") . }}`, name)
	case "value":
		c.files["values.yaml"] += fmt.Sprintf("%s: %q\n", name, text)
		return fmt.Sprintf("{{ tpl .Values.%s . }}", name)
	case "include":
		c.files["templates/_"+name+".tpl"] = fmt.Sprintf(`{{ define "part-%s" }}%s{{ end }}`, name, text)
		return fmt.Sprintf(`{{ include (print "part-" %q) . }}`, name)
	}
	return text
}

func (c *chartWriter) emit(document string) {
	c.files["templates/"+c.newName()+".yaml"] = c.indirect(document)
}

// drawFile draws one file of the tangle's repository. An edit is another draw.
func (g *tangle) drawFile(t *rapid.T, name string) string {
	value := fmt.Sprint("v", rapid.IntRange(0, 3).Draw(t, "value"))
	n := rapid.IntRange(0, tangleSize-1).Draw(t, "chart")
	switch dir, base := filepath.Split(strings.TrimSuffix(name, ".yaml")); dir {
	case "releases/":
		return packagedRelease(base, fmt.Sprintf("mode: %s, extras: %t", value, rapid.Bool().Draw(t, "extras")))
	case "reader/":
		return configMap("default", "reader", `own: `+value+`, read: "${value:=unset}"`)
	case "widget/":
		return fmt.Sprintf("apiVersion: c%[1]d.example.com/v1\nkind: Widget\nmetadata: {name: w%[1]d, namespace: "+
			"default}\nsize: %s\n",
			n, objecttest.Pick(t, "1", "2", "large"))
	case "input/":
		return configMap("default", "input", "value: "+value)
	case "cluster/":
		from := fmt.Sprintf("postBuild: {substitute: {A: b}, substituteFrom: [{kind: ConfigMap, name: c%d, "+
			"optional: true}]}", n)
		return kustomization("reader", "./reader", from)
	}
	return configMap("default", "emitted-"+filepath.Base(filepath.Dir(name)), "value: "+value)
}

// drawSides returns a repository before and after some edits.
func (g *tangle) drawSides(t *rapid.T, host string) (before, after files) {
	before = files{
		".preflux.yaml": "",
		"cluster/units.yaml": kustomization("releases", "./releases", "") + kustomization("widget", "./widget", "") +
			kustomization("input", "./input", ""),
		"cluster/charts.yaml": "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\n" +
			"metadata: {name: charts, namespace: flux-system}\nspec: {interval: 1h, url: 'http://" + host + "'}\n",
	}
	editable := []string{"input/all.yaml", "reader/all.yaml", "widget/all.yaml", "cluster/reader.yaml"}
	for n := range tangleSize {
		editable = append(editable, fmt.Sprintf("releases/c%d.yaml", n), fmt.Sprintf("emitted/c%d/all.yaml", n))
	}
	for _, name := range editable {
		before[name] = g.drawFile(t, name)
	}
	after = maps.Clone(before)
	for _, name := range rapid.SliceOfN(rapid.SampledFrom(editable), 1, 3).Draw(t, "edits") {
		after[name] = g.drawFile(t, name)
		if strings.HasPrefix(name, "releases/") && objecttest.Pick(t, false, false, true) {
			after[name] = ""
		}
	}
	return before, after
}

func TestNarrowedRunsAgreeWithFullRuns(t *testing.T) {
	network, dir, hosts := testserver.NewNetwork(t), t.TempDir(), 0
	objecttest.Check(t, 25, func(rt *rapid.T) {
		g := drawTangle(rt)
		var charts []testserver.Chart
		for _, chart := range g.charts {
			charts = append(charts, must(testserver.Package(chart)))
		}
		hosts++
		host := fmt.Sprintf("charts-%d.test", hosts)
		network.HTTP(host+":80", testserver.HelmRepository("", charts...))
		before, after := g.drawSides(rt, host)

		base := preflux.Options{Dial: network.Dial, NoCache: true, NoStrip: true, AllowUnknown: true}
		head := base
		base.Path = before.write(t, filepath.Join(dir, "base"))
		head.Path = after.write(t, filepath.Join(dir, "head"))
		change := head
		change.PathOrig = base.Path
		ctx := t.Context()

		builtBefore := must(preflux.Render(ctx, base))
		builtAfter := must(preflux.Render(ctx, head))
		if builtBefore.Failed || builtAfter.Failed {
			rt.Fatalf("it does not render:\n%s%s", printed(&builtBefore.Report), printed(&builtAfter.Report))
		}
		narrowed := must(preflux.Test(ctx, change))
		// An edit to the configuration reaches every unit.
		whole := change
		after[".preflux.yaml"] = "# edited\n"
		whole.Path = after.write(t, filepath.Join(dir, "whole"))
		checkNarrowedTest(rt, must(preflux.Test(ctx, whole)), narrowed)
		diffBothWays(rt, option.Config{Path: head.Path, Dial: network.Dial, NoCache: true},
			option.Call{PathOrig: base.Path})
		// What stays in the cluster is still read, so only without it is a merge like a new install.
		if difference := must(preflux.Diff(ctx, change)); !slices.ContainsFunc(difference.Changes, staysBehind) {
			checkDiff(rt, objectsOf(builtBefore), objectsOf(builtAfter), difference)
		}

		unit := rapid.SampledFrom(builtAfter.Units).Draw(rt, "unit")
		one := head
		one.Select = preflux.Selector{Kind: unit.Unit.Kind, Name: unit.Unit.Name}
		want := objectsOf(&preflux.Build{Units: []preflux.Rendered{unit}})
		if diff := cmp.Diff(want, objectsOf(must(preflux.Render(ctx, one)))); diff != "" {
			rt.Fatalf("objects of %s (-in the whole +alone):\n%s", unit.Unit, diff)
		}
	})
}

func staysBehind(change result.Change) bool {
	return change.Effect == result.Orphan || change.Effect == result.NoEffect
}

// checkNarrowedTest compares a test of a change with one of the same merge that covers every unit.
func checkNarrowedTest(t *rapid.T, whole, got *preflux.Report) {
	covered := map[string]bool{}
	for i, u := range got.Clusters[0].Units {
		covered[u.ID()] = u.Status != preflux.Skipped
		if diff := cmp.Diff(whole.Clusters[0].Units[i], u); covered[u.ID()] && diff != "" {
			t.Fatalf("unit (-full +narrowed):\n%s", diff)
		}
	}
	ofInterest := func(report *preflux.Report) []preflux.Finding {
		return slices.DeleteFunc(slices.Clone(report.Findings), func(f preflux.Finding) bool {
			return !covered[f.Unit] && !*f.New
		})
	}
	if diff := cmp.Diff(ofInterest(whole), ofInterest(got), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("findings (-full +narrowed):\n%s", diff)
	}
}
