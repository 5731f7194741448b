package config

import (
	"reflect"
	"testing"

	"github.com/preflux/preflux/result"
)

func TestAnExactEntryMatchesOneFinding(t *testing.T) {
	finding := result.Finding{
		Rule: "schema", Cluster: "prod", Object: "ConfigMap/shop/web-5g9hf2k7mb", Field: "data.a",
		Message: "ConfigMap/shop/web-5g9hf2k7mb: data.a is a number",
	}
	for _, test := range []struct {
		entry Ignore
		want  bool
	}{
		{Ignore{Object: "ConfigMap/shop/*", Field: "data.a"}, true},
		{Ignore{Object: "ConfigMap/shop/web-2222222222"}, true},
		{Ignore{Object: "ConfigMap/shop/web"}, false},
		{Ignore{Field: "data"}, false},
		{Ignore{Message: "web-2222222222: data.a is"}, true},
		{Ignore{Message: "is a list"}, false},
		{Ignore{Clusters: []string{"test"}}, false},
	} {
		test.entry.Rule = "schema"
		if got := test.entry.Matches(finding); got != test.want {
			t.Errorf("%+v: got %t", test.entry, got)
		}
	}
}

func TestALiteralMatchesOnlyItself(t *testing.T) {
	const name = "Role/a/[b]{c,d}*"
	if !matches(Literal(name), name) || matches(Literal(name), "Role/a/bc") {
		t.Errorf("got %s", Literal(name))
	}
}

func TestAddIgnoresKeepsTheRest(t *testing.T) {
	entry := Ignore{Rule: "build", Field: `data["a.b"]`, Message: "a: \"b\" # c\n", Units: []string{"*/a/b"}}
	for _, text := range []string{
		"", "# a comment\r\nversion: 1\r\n", "ignore: [{rule: schema}]\n", "ignore:\n- rule: schema\n",
		read(t, "testdata/version1.yaml"), read(t, "testdata/first_release.yaml"),
	} {
		extended, err := AddIgnores([]byte(text), []Ignore{entry})
		if err != nil {
			t.Fatal(err)
		}
		want := mustLoad(t, text)
		want.Ignore = append([]Ignore{entry}, want.Ignore...)
		if got := mustLoad(t, string(extended)); !reflect.DeepEqual(got, want) {
			t.Errorf("%q became %q", text, extended)
		}
	}
}

// The file is as the first release's init writes it.
func TestTheFirstReleasesFileOpens(t *testing.T) {
	want := &File{Version: 1, Clusters: []Cluster{{
		Path: "cluster", External: []External{{Kind: "ConfigMap", Namespace: "flux-system", Name: "outputs"}},
	}}}
	if got := mustLoad(t, read(t, "testdata/first_release.yaml")); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
