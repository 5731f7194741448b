package kustomize

import (
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
)

// Patch applies patches and image overrides to objects in a build of its own,
// as a HelmRelease's post-renderer and a FluxInstance do.
func Patch(objects []*kyaml.RNode, patches []fluxkustomize.Patch, images []fluxkustomize.Image, limits limit.Limits) ([]*kyaml.RNode, error) {
	text, err := kio.StringAll(objects)
	if err != nil {
		return nil, err
	}
	out, err := Build(Input{
		Tree: tree.Files(map[string][]byte{"objects.yaml": []byte(text)}),
		Dir:  ".",
		Spec: &kustomizev1.KustomizationSpec{Patches: patches},
		// Unlike a Kustomization's, these images are not merged by name.
		Rewrite: func(_ string, k *types.Kustomization) {
			for _, image := range images {
				k.Images = append(k.Images, toImage(image))
			}
		},
		Limits: limits,
		name:   "the build that applies the patches",
	})
	if err != nil {
		return nil, err
	}
	return out.Resources.ToRNodeSlice(), nil
}
