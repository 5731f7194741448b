package kustomize

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
)

func TestMergingTargetsApartMatchesKustomize(t *testing.T) {
	var pods []string
	for i := range 2 * fewestForCores {
		pods = append(pods, pod(fmt.Sprint("p", i)))
	}
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	for _, rest := range []string{
		"}\nspec: {containers: [{name: a, image: other}, {name: b}]}", "}\n$patch: delete", "}\nspec: {containers: a}",
		", annotations: {internal.config.kubernetes.io/allowNameChange: enabled}}",
	} {
		outcome := func(apply func(resmap.ResMap, []*resource.Resource, *resource.Resource) error) string {
			all, err := resmap.NewFactory(factory).NewResMapFromBytes([]byte(strings.Join(pods, "---\n")))
			check(t, err)
			patch, err := factory.FromBytes([]byte("apiVersion: v1\nkind: Pod\nmetadata: {name: any" + rest))
			check(t, err)
			if err := apply(all, all.Resources()[3:], patch); err != nil {
				return err.Error()
			}
			printed, err := all.AsYaml()
			check(t, err)
			return string(printed)
		}
		want := outcome(func(all resmap.ResMap, targets []*resource.Resource, patch *resource.Resource) error {
			return all.ApplySmPatch(resource.MakeIdSet(targets), patch)
		})
		got := outcome(func(all resmap.ResMap, targets []*resource.Resource, patch *resource.Resource) error {
			return mergeInto(all, targets, resource.MakeIdSet(targets), patch)
		})
		if got != want {
			t.Errorf("%q: got\n%s\nwant\n%s", rest, got, want)
		}
	}
}
