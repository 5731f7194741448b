package helm

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"text/template"
	_ "unsafe" // for go:linkname

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

//go:linkname helmFuncs helm.sh/helm/v4/pkg/engine.funcMap
func helmFuncs() template.FuncMap

// A function that a later Helm adds must not go missing from the fast executor.
func TestBothExecutorsHaveTheSameFunctions(t *testing.T) {
	want := helmFuncs()
	for name := range strings.FieldsSeq(builtInFuncs) {
		want[name] = true
	}
	if diff := cmp.Diff(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(funcNames()))); diff != "" {
		t.Errorf("-Helm +ours:\n%s", diff)
	}
	// Helm's table has stand-ins for these, which its engine replaces.
	lateBound := []string{"required", "fail"}
	for name, ours := range sharedFuncs() {
		if !slices.Contains(lateBound, name) && reflect.TypeOf(ours) != reflect.TypeOf(helmFuncs()[name]) {
			t.Errorf("%s is a %T, but Helm's is a %T", name, ours, helmFuncs()[name])
		}
	}
}

func TestBothExecutorsGiveTheSameRandomValues(t *testing.T) {
	chart := files{
		"Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
		"templates/a.yaml": "{{- /* trims */ -}}\n{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: " +
			"{a: {{ randAlpha 9 }}}}",
		"templates/b.yaml":  `{apiVersion: v1, kind: Secret, metadata: {name: b}, stringData: {b: {{ include "id" . }}}}`,
		"templates/_id.tpl": `{{ define "id" }}{{ uuidv4 }}{{ end }}`,
	}
	request := requestFor(chart.packaged(), "{}")
	fast := must(NewRenderer(limit.Default()).Render(t.Context(), request))
	request.StockEngine = true
	stock := must(NewRenderer(limit.Default()).Render(t.Context(), request))
	if len(stock.Objects) != 2 || !stock.Random ||
		!slices.EqualFunc(fast.Objects, stock.Objects, (*object.Object).SameAs) {
		t.Errorf("the fast executor gives %s, and the stock one %s", fast.Objects[0].JSON(), stock.Objects[0].JSON())
	}
}

func TestTheStockExecutorNamesTheLine(t *testing.T) {
	chart := files{
		"Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "templates/a.yaml": "a: b\n{{ fail \"no\" }}",
	}
	request := requestFor(chart.packaged(), "{}")
	request.StockEngine = true
	_, err := NewRenderer(limit.Default()).Render(t.Context(), request)
	if failure, ok := errors.AsType[*Error](err); !ok || failure.File != "templates/a.yaml" || failure.Line != 2 {
		t.Errorf("got %#v", err)
	}
}
