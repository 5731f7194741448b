package kustomize

import (
	"strings"

	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
)

// Split returns the files that kustomize build writes into a directory, from
// what it would print. Names begin with the namespace only if there are several.
func Split(printed []byte) (map[string][]byte, error) {
	resources, err := resmap.NewFactory(provider.NewDefaultDepProvider().GetResourceFactory()).
		NewResMapFromBytes(printed)
	if err != nil {
		return nil, err
	}
	files, several := map[string][]byte{}, len(resources.GroupedByCurrentNamespace()) > 1
	for _, resource := range resources.Resources() {
		name := resource.GetGvk().StringWoEmptyField() + "_" + resource.GetName() + ".yaml"
		if id := resource.CurId(); several && !id.IsClusterScoped() {
			name = id.EffectiveNamespace() + "_" + name
		}
		if files[strings.ToLower(name)], err = resource.AsYAML(); err != nil {
			return nil, err
		}
	}
	return files, nil
}
