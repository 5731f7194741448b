package kustomize

import (
	"cmp"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
)

// A Patcher runs a series of builds, each on what the one before it made, as a
// HelmRelease's post-renderers do. They share the time of one build, and none gets
// more time for its size than the first, or growth would pay for itself.
type Patcher struct {
	limits        limit.Limits
	mostAllowance float64
}

// NewPatcher returns a Patcher for so many builds.
func NewPatcher(limits limit.Limits, builds int) *Patcher {
	limits = limits.OrDefault()
	share := limits.RenderTime / time.Duration(max(builds, 1))
	limits.RenderTime = max(share.Round(time.Millisecond), time.Millisecond)
	return &Patcher{limits: limits}
}

// Patch applies patches and image overrides to objects in a build of its own.
func (p *Patcher) Patch(
	objects []*kyaml.RNode, patches []fluxkustomize.Patch, images []fluxkustomize.Image,
) ([]*kyaml.RNode, error) {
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
		Limits:        p.limits,
		name:          "the build that applies the patches",
		mostAllowance: p.mostAllowance,
	})
	if err != nil {
		return nil, err
	}
	p.mostAllowance = cmp.Or(p.mostAllowance, out.allowance)
	return out.Resources.ToRNodeSlice(), nil
}
