package config

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/result"
)

func load(text string) (*File, error) {
	return Load(tree.Files(map[string][]byte{FileName: []byte(text)}), limit.Limits{})
}

func mustLoad(t *testing.T, text string) *File {
	t.Helper()
	file, err := load(text)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return file
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestVersion1(t *testing.T) {
	want := &File{
		Version: 1,
		Settings: Settings{
			KubeVersion: "1.30", APIVersions: []string{"monitoring.coreos.com/v1"},
			FeatureGates: map[string]bool{"StrictPostBuildSubstitutions": false},
			External: []External{
				{"Secret", "flux-system", "cluster-secrets", []string{"DOMAIN"}}, {"Namespace", "", "monitoring", nil},
			},
			Supply: []string{"ci/settings.yaml"},
		},
		Path: "clusters", FailOn: "warning", ClosedWorld: true, Substitution: "typed",
		SkipKinds: []string{"CustomResourceDefinition"}, StripAttrs: []string{"example.com/build"},
		StripFields: []string{"spec.replicas"},
		Sources:     map[string]string{"GitRepository/flux-system/shared": "vendor/shared"},
		Ignore: []Ignore{
			{
				Rule: "values-unused", Paths: []string{"apps/legacy/**"}, Units: []string{"HelmRelease/legacy/*"},
				Reason: "The chart reads these through tpl.",
			},
		},
		Clusters: []Cluster{{
			Name: "production", Path: "kubernetes/clusters/prod", SourceRoot: "kubernetes",
			Source: "OCIRepository/flux-system/fleet",
			Settings: Settings{
				KubeVersion: "v1.34.3", APIVersions: []string{"cert-manager.io/v1/Certificate"},
				FeatureGates: map[string]bool{"ExternalArtifact": true},
				External:     []External{{"ConfigMap", "flux-system", "terraform", nil}},
				Supply:       []string{"ci/prod.yaml"},
			},
		}},
	}
	text := read(t, "testdata/version1.yaml")
	for name, saved := range map[string]string{
		"plain":           text,
		"BOM and CRLF":    "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
		"empty documents": "---\n---\n" + text + "---\n# end\n",
	} {
		if got := mustLoad(t, saved); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestNothingSet(t *testing.T) {
	for _, text := range []string{
		"", "\n", "# only a comment", "\uFEFF", "---\n", "{}", "external:\nclusters:\nkubeVersion:\n",
	} {
		if got := mustLoad(t, text); !reflect.DeepEqual(got, &File{}) {
			t.Errorf("%q: got %+v", text, got)
		}
	}
	if got, err := Load(tree.Files(nil), limit.Limits{}); err != nil || !reflect.DeepEqual(got, &File{}) {
		t.Errorf("no file: got %+v, %v", got, err)
	}
}

func TestAnchors(t *testing.T) {
	got := mustLoad(t, `clusters:
  - &base {path: a, kubeVersion: 1.30, external: &shared [{kind: Secret, namespace: n, name: s, keys: []}]}
  - {<<: *base, path: b}
  - {path: c, kubeVersion: "1.30", external: *shared}
`)
	settings := Settings{KubeVersion: "1.30", External: []External{{"Secret", "n", "s", []string{}}}}
	if want := []Cluster{
		{Path: "a", Settings: settings}, {Path: "b", Settings: settings}, {Path: "c", Settings: settings},
	}; !reflect.DeepEqual(got.Clusters, want) {
		t.Errorf("got %+v", got.Clusters)
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"version: 1\nkube-version: 1.30":              `:2:1: unknown key "kube-version"; did you mean kubeVersion?`,
		"ignore: [{rule: build, because: x}]":         `:1:24: unknown key "because"; use one of clusters, field, message, object, paths, reason, rule, units`,
		"clusters: [{path: a, failOn: error}]":        `:1:22: failOn belongs at the top level of the file`,
		"future: 1\nversion: 2":                       `:2:10: version 2 is newer than this Preflux, which reads version 1; upgrade Preflux`,
		"version: one":                                `:1:10: version must be the number 1`,
		"decrypt: true":                               `:1:1: decrypt cannot be set in this file, which anyone who opens a pull request can change; pass --decrypt`,
		"<<: {showSecrets: true}":                     `:1:6: showSecrets cannot be set in this file, which anyone who opens a pull request can change; pass --show-secrets`,
		"- a":                                         `:1:1: the file must be a map of keys and values`,
		"supply: a.yaml":                              `:1:9: supply must be a list`,
		"supply: [~]":                                 `:1:10: an item of supply is empty`,
		"path: [a]":                                   `:1:7: path must be a string`,
		"closedWorld: maybe":                          `:1:14: closedWorld must be true or false, without quotes`,
		"featureGates: {A: }":                         `:1:19: "A" must be true or false, without quotes`,
		"path: a\npath: b":                            `:2:1: "path" is already set on line 1`,
		"path: a\n---\npath: b":                       `:3:1: a second YAML document begins; the file holds only one`,
		"path: a\n\tb: c":                             `: yaml: line 2: found a tab character that violates indentation`,
		"failOn: warn":                                `:1:9: unknown severity "warn"; use one of error, warning`,
		"kubeVersion: latest":                         `:1:14: "latest" is not a version of Kubernetes, such as 1.34 or v1.34.3`,
		"ignore: [{rule: value-unused}]":              `:1:17: unknown rule "value-unused"; did you mean values-unused?`,
		"ignore: [{paths: [a]}]":                      `:1:10: an item of ignore needs a rule`,
		"ignore: [{rule: build, paths: ['a[']}]":      `:1:32: "a[" is not a valid glob`,
		"ignore: [{rule: build, units: [web]}]":       `:1:32: "web" can match no unit; write KIND/NAMESPACE/NAME, with * for any part`,
		"supply: [/a]":                                `:1:10: the path "/a" is absolute; write it from the top of the repository`,
		"supply: ['C:/a']":                            `:1:10: the path "C:/a" is absolute; write it from the top of the repository`,
		`supply: ['..\a']`:                            `:1:10: the path "..\\a" has a backslash; separate its parts with /`,
		"supply: ['./-']":                             `:1:10: the path "./-" is standard input; only a flag can name that`,
		"path: !!binary L2E=":                         `:1:7: path must be a string`,
		"sources: {Bucket/a/b: c/../..}":              `:1:23: the path "c/../.." leaves the repository; only a flag can name such a path`,
		"sources: {a/b: c}":                           `:1:11: "a/b" must be KIND/NAMESPACE/NAME, as in GitRepository/flux-system/apps`,
		"clusters: [{path: a, sourceRoot: ..}]":       `:1:34: the path ".." leaves the repository; only a flag can name such a path`,
		"clusters: [{name: a}]":                       `:1:12: a cluster needs a path`,
		"clusters: [{path: a}, {path: ./a}]":          `:1:23: there is already a cluster named "a"`,
		"external: [{kind: secret}]":                  `:1:19: unknown kind "secret"; did you mean Secret?`,
		"external: [{kind: Secret, name: a}]":         `:1:12: an external Secret needs a namespace`,
		"external: [{kind: Namespace, namespace: a}]": `:1:12: an external object needs a kind and a name`,
	} {
		if _, err := load(text); err == nil || err.Error() != FileName+want {
			t.Errorf("%q:\n got %v\nwant %s", text, err, FileName+want)
		}
	}
}

func TestLimits(t *testing.T) {
	for text, limits := range map[string]limit.Limits{"path: abcdef": {FileSize: 5}, "&a {<<: *a}": {}} {
		_, err := Load(tree.Files(map[string][]byte{FileName: []byte(text)}), limits)
		if !errors.As(err, new(*limit.Error)) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestIgnore(t *testing.T) {
	finding := result.Finding{
		Rule: "schema", Unit: "Kustomization/flux-system/web", Pos: result.Pos{File: "apps/web/app.yaml"},
	}
	for _, test := range []struct {
		ignore Ignore
		want   bool
	}{
		{Ignore{Rule: "schema"}, true},
		{Ignore{Rule: "build"}, false},
		{Ignore{Rule: "schema", Paths: []string{"other", "./apps/"}}, true},
		{Ignore{Rule: "schema", Paths: []string{"**/*.yaml"}}, true},
		{Ignore{Rule: "schema", Paths: []string{"apps/we"}}, false},
		{Ignore{Rule: "schema", Paths: []string{"apps/*.yaml"}}, false},
		{Ignore{Rule: "schema", Units: []string{"*/*/web"}}, true},
		{Ignore{Rule: "schema", Paths: []string{"apps"}, Units: []string{"HelmRelease/**"}}, false},
	} {
		if got := test.ignore.Matches(finding); got != test.want {
			t.Errorf("%+v: got %t", test.ignore, got)
		}
	}
}
