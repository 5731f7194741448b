package helm

import (
	"slices"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/limit"
)

func TestTraitsErrOnTheSideOfMay(t *testing.T) {
	defines := func(t Traits) bool {
		return t.DefinesCRDs && t.TemplatedCRDs && (t.CRDGroups == nil || slices.Contains(t.CRDGroups, "a.test"))
	}
	looksUp := func(t Traits) bool {
		return slices.Contains(t.LookupKinds, "Secret") || slices.Contains(t.LookupKinds, "*")
	}
	asks := func(t Traits) bool { return t.AsksAPIs }
	emits := func(t Traits) bool { return t.MayEmitFlux }
	crd := crdOf("a.test", "")
	for text, holds := range map[string]func(Traits) bool{
		crd:                                   defines,
		strings.ReplaceAll(crd, "\n", "\r\n"): defines,
		strings.Replace(crd, "group: a.test", "group: {{ .Values.group }}", 1):                            defines,
		strings.Replace(crd, "kind: Custom", "kind:\n  Custom", 1):                                        defines,
		`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}`:                   defines,
		"{{ $k := \"CustomResourceDefinition\" }}\napiVersion: apiextensions.k8s.io/v1\nkind: {{ $k }}\n": defines,
		`{{ lookup "v1" "Secret" "a" "b" }}`:                                                              looksUp,
		`{{- $s := (lookup "v1" $kind "a" "b") }}`:                                                        looksUp,
		"{{lookup\n`v1` `Secret` `a` `b`}}":                                                               looksUp,
		`{{ printf "}}%v" (lookup "v1" "Secret" "a" "b") }}`:                                              looksUp,
		`{{ .Capabilities.APIVersions.Has "a/v1" }}`:                                                      asks,
		`{{ toYaml .Capabilities }}`:                                                                      asks,
		"apiVersion: helm.toolkit.fluxcd.io/v2":                                                           emits,
		`{{ printf "source.toolkit.fluxcd.io/%s" "v1" }}`:                                                 emits,
		"apiVersion: fluxcd.controlplane.io/v1":                                                           emits,
	} {
		inSubchart := files{"charts/sub.tgz": string(files{"templates/a.yaml": text}.archive())}
		for _, chart := range []files{{"templates/a.yaml": text}, {"files/a.yaml": text}, inSubchart} {
			if traits := must(NewRenderer(limit.Default()).Traits(chart.packaged())); !holds(traits) {
				t.Errorf("%.120q: got %+v", text, traits)
				break
			}
		}
	}
	plain := must(NewRenderer(limit.Default()).Traits(configMap("a: {{ .Capabilities.KubeVersion }} lookup table").packaged()))
	if plain.DefinesCRDs || plain.AsksAPIs || plain.MayEmitFlux || plain.LookupKinds != nil {
		t.Errorf("a plain chart has %+v", plain)
	}
}
