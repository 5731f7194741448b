package secrecy

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/object"
)

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	value, err := object.DecodeYAML([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return object.Map(value)
}

func TestHideShowsWhatBothRendersHave(t *testing.T) {
	for name, test := range map[string]struct{ real, shadow, want string }{
		"a value":          {"{a: hunter2, b: hunter2}", "{a: other, b: hunter2}", "{a: '***', b: hunter2}"},
		"a part of a text": {"a: db://hunter2/x", "a: db://other/x", "a: db://***/x"},
		"a line":           {`a: "one\ntwo hunter2\nthree"`, `a: "one\ntwo other\nthree"`, `a: "one\ntwo ***\nthree"`},
		"a number":         {"{port: 5432, count: 3}", "{port: 1, count: 3}", "{port: '***', count: 3}"},
		"keys":             {"a: {hunter2: x, hunter3: y}", "a: {other: x}", "a: {'***': '***', '*** (2)': '***'}"},
		"a map for a text": {"a: {hunter2: null}", "a: other", "a: '***'"},
		"an item more":     {"a: [{name: x}, {name: z}]", "a: [{name: z}]", "a: [{name: '***'}, {name: z}]"},
		"a Secret's data": {
			"{kind: Secret, data: {a: YQ==}}", "{kind: Secret, data: {a: YQ==}}", "{kind: Secret, data: {a: '***'}}",
		},
		"a login": {"a: https://me:pw@host", "a: https://me:pw@host", "a: https://me:***@host"},
		"a Secret, as text": {
			`a: "kind: Secret\nstringData:\n  k: v"`, `a: "kind: Secret\nstringData:\n  k: v"`,
			`a: "kind: Secret\nstringData:\n  k: ***"`,
		},
	} {
		real := parse(t, test.real)
		view := (&Shadow{Fields: parse(t, test.shadow)}).Hide(real)
		if diff := cmp.Diff(parse(t, test.want), view.Fields); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if diff := cmp.Diff(parse(t, test.real), real); diff != "" {
			t.Errorf("%s: the argument was modified: %s", name, diff)
		}
	}
}

func TestAnObjectWithoutAShadowShowsOnlyPublicWords(t *testing.T) {
	words := Vocabulary{}
	words.Learn("apiVersion v1 kind ConfigMap metadata name app data copy")
	real := parse(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {copy: app, hunter2: x}}")
	want := parse(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {copy: '***', '***': '***'}}")
	if diff := cmp.Diff(want, (&Shadow{IsPublic: words.Covers}).Hide(real).Fields); diff != "" {
		t.Error(diff)
	}
}

func TestSensitiveLines(t *testing.T) {
	for text, want := range map[string]bool{
		"kind: Secret\nmetadata: {name: a}\ndata:\n  a: b":                       true,
		"kind: ${KIND}\nmetadata: {name: a}\nstringData: {a: b}":                 true,
		"secretGenerator:\n- name: a\n  literals: [a=b]":                         true,
		"- {op: add, path: /data/a, value: b}":                                   true,
		`patch: "apiVersion: v1\nkind: Secret\ndata:\n  a: b"`:                   true,
		`patch: "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: b"`:                false,
		"k\x00i\x00n\x00d\x00":                                                   true,
		"kind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: b":                    false,
		"kind: Pod\nspec:\n  volumes: [{secret: {secretName: a}}]":               false,
		"kind: HelmRelease\nspec:\n  valuesFrom:\n  - kind: Secret\n    name: a": false,
	} {
		if got := Sensitive(strings.Split(text, "\n"))(0); got != want {
			t.Errorf("got %t for %q", got, text)
		}
	}
}

func FuzzHideText(f *testing.F) {
	f.Add("url: db://", "hunter2", "/x")
	f.Add("", "two\nlines", "\n")
	f.Add("kind: Secret\ndata:\n  ", "a: é", "\n---\n")
	f.Fuzz(func(t *testing.T, before, secret, after string) {
		const marker = "Zq7xKw93"
		if strings.Contains(before+after, marker) {
			t.Skip()
		}
		secret = marker + secret
		real, shadow := before+secret+after, before+Scramble(secret)+after
		if strings.Contains(shadow, marker) {
			t.Skip()
		}
		view := (&Shadow{Fields: map[string]any{"a": shadow}}).Hide(map[string]any{"a": real})
		if shown := object.String(view.Fields, "a"); strings.Contains(shown, marker) {
			t.Errorf("%q is shown as %q", real, shown)
		}
	})
}
