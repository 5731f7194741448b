package postbuild

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/envsubst"
	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/objecttest"
	"github.com/preflux/preflux/object"
)

func substitution(vars map[string]any, strict bool) *Substitution {
	return &Substitution{Strict: strict, Limits: limit.Default(), Lookup: func(name string) (string, bool) {
		value, set := vars[name].(string)
		return value, set
	}}
}

func throughFlux(node *kyaml.RNode, vars map[string]any, strict bool) (fields map[string]any, err error) {
	unit := unstructured.Unstructured{
		Object: map[string]any{"spec": map[string]any{"postBuild": map[string]any{"substitute": vars}}},
	}
	result, err := fluxkustomize.SubstituteVariables(context.Background(), nil, unit, &resource.Resource{RNode: *node},
		fluxkustomize.SubstituteWithStrict(strict))
	if err != nil {
		return nil, err
	}
	data, err := result.MarshalJSON()
	if err == nil {
		err = kjson.Unmarshal(data, &fields)
	}
	return fields, err
}

func appliesAsFlux(t rapid.TB, spec, vars map[string]any, strict bool) {
	data, _ := json.Marshal(map[string]any{
		"apiVersion": "v1", "kind": "Demo", "metadata": map[string]any{"name": "a"}, "spec": spec,
	})
	node, err := kyaml.Parse(string(data))
	if err == nil {
		data, err = node.MarshalJSON()
	}
	var fields map[string]any
	if err != nil || kjson.Unmarshal(data, &fields) != nil {
		return // No build gives this object.
	}
	want, wantErr := throughFlux(node, vars, strict)
	got, problems := substitution(vars, strict).Apply(fields)
	fails := slices.ContainsFunc(problems, func(p Problem) bool { return p.Cause.Fails() })
	if fails != (wantErr != nil) || !fails && !reflect.DeepEqual(got, want) {
		t.Fatalf("%s with %q:\ngot  %#v, %+v\nwant %#v, %v", data, vars, got["spec"], problems, want["spec"], wantErr)
	}
}

func expressions(t *rapid.T) string {
	return objecttest.Join(t, 4, "${A}", "${B}", "x", " ", "${UNSET}", "${UNSET:=1}", "${A:-d}", "${UNSET:-${B}}",
		"${UNSET:=a b}", "${A:-${UNSET}}", "${UNSET:+x}", "${UNSET:?x}",
		"${UNSET=x}", "${A^^}", "${#A}", "${A:1:2}", "${A/a/b}", "${A%a}", "$${A}", "$$${A}", "$$", "$A", "${", "}",
		"${A B}", "\n", "'", `\\`, ": ", strings.Repeat("long text ", 8))
}

func TestApplyMatchesFlux(t *testing.T) {
	objecttest.Check(t, 1500, func(t *rapid.T) {
		spec := map[string]any{"a": expressions(t), "list": []any{expressions(t)}, "other": objecttest.Value(t, 1)}
		if objecttest.Pick(t, false, false, true) {
			spec["key"+expressions(t)] = "x"
		}
		appliesAsFlux(t, spec, map[string]any{"A": objecttest.Text(t), "B": objecttest.Text(t)},
			objecttest.Pick(t, false, true))
	})
}

func TestFluxReadsExpressionsAsTheyArePrinted(t *testing.T) {
	for _, text := range []string{"${A#\x00}", "${A:=a\n", "$${UNSET:=${UNSET}}"} {
		appliesAsFlux(t, map[string]any{"a": text, "b": "}"}, map[string]any{"A": "a"}, true)
	}
}

func TestExpandRefusesWhatItCannotHold(t *testing.T) {
	s := substitution(map[string]any{"A": strings.Repeat("a", 1000)}, true)
	_, _, err := s.Expand("${A//a/${A//a/${A//a/${A}}}}")
	if _, isLimit := errors.AsType[*limit.Error](err); !isLimit {
		t.Errorf("nested replacements: got %v", err)
	}
	if _, _, err := s.Expand("${A:1:9223372036854775807}"); err == nil {
		t.Error("a length that overflows gives no error")
	}
}

func FuzzApply(f *testing.F) {
	f.Add("${A}", "1.10", true)
	f.Add("a ${B:=${A/x/y}} $${A}\n", "x: y", false)
	f.Add(`${A:1:2}\\${A%%b*}`, "'abc'", true)
	f.Fuzz(func(t *testing.T, text, value string, strict bool) {
		appliesAsFlux(t, map[string]any{"a": text}, map[string]any{"A": value}, strict)
	})
}

func FuzzExpressions(f *testing.F) {
	for _, seed := range []string{"a ${A} $${B} $$${C}", "${A:=${B}}}", "${A\n${B}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at := 0
		for _, e := range Expressions(text) {
			if e.Start < at || strings.Contains(text[at:e.Start], "${") || !strings.HasPrefix(e.Text, "${") ||
				strings.TrimLeft(text[e.Start:e.End], "$") != e.Text[1:] {
				t.Fatalf("%q: %+v after offset %d", text, e, at)
			}
			at = e.End
		}
		if strings.Contains(text[at:], "${") {
			t.Fatalf("%q: an expression after offset %d is missed", text, at)
		}
	})
}

func TestTypedChangesOnlyExpressions(t *testing.T) {
	objecttest.Check(t, 1000, func(t *rapid.T) {
		vars := map[string]any{"A": strings.TrimRight(objecttest.Text(t), "\n")}
		var text, want string
		for range rapid.IntRange(1, 2).Draw(t, "expressions") {
			around := objecttest.Pick(t, objecttest.Text(t), "", "pa$$word", `\\`, "$A ", "'")
			expression := objecttest.Pick(t, "${A}", "${UNSET:=010}", "${UNSET:-${A}}")
			value, _ := envsubst.Eval(expression, func(name string) (string, bool) {
				return object.String(vars, name), true
			})
			text, want = text+around+expression, want+around+value
		}
		// Quotes that expressions put around the whole are only there for Flux's parser.
		if strings.HasPrefix(text, "${") && isQuoted(want) {
			t.Skip()
		}
		s := substitution(vars, true)
		s.Typed = func(map[string]any, object.Path, string) bool { return false }
		other := objecttest.Map(t, 2)
		got, problems := s.Apply(map[string]any{"a": text, "other": runtime.DeepCopyJSON(other)})
		if !reflect.DeepEqual(got, map[string]any{"a": want, "other": other}) || problems != nil {
			t.Fatalf("%q with %q: got %#v, %+v; want %q", text, vars, got, problems, want)
		}
	})
}

func TestTypedReadsOnlyWholeExpressionsAsYAML(t *testing.T) {
	s := substitution(map[string]any{"N": "1", "Q": "'"}, true)
	s.Typed = func(map[string]any, object.Path, string) bool { return true }
	for text, want := range map[string]any{
		"${N}": int64(1), "${N}${N}": int64(11), "${N}0": "10", "$${N}": "${N}", "${N}: ${N}": "1: 1",
		"${N} # ${N}": "1 # 1", "${Q}${N}${Q}": "1", "${Q}on${Q}": "on",
	} {
		if got, _ := s.Apply(map[string]any{"a": text}); !reflect.DeepEqual(got["a"], want) {
			t.Errorf("%s: got %#v, want %#v", text, got["a"], want)
		}
	}
}
