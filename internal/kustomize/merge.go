package kustomize

import (
	"fmt"
	"strings"

	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// A mergePatch stands in for kustomize's PatchTransformer if that is given a strategic merge patch
// without options. It takes the patch from [Patches], and applies it with [mergeObject].
type mergePatch struct {
	documents []*resource.Resource // shared with other builds
	target    *types.Selector
}

// newMergePatch returns nil for a step that is anything else, or has a fault that kustomize should word.
func (s *step) newMergePatch() *mergePatch {
	text := strings.TrimSpace(s.config.Patch)
	hasOneSource := (text == "") != (s.config.Path == "")
	if s.plugin != patchPlugin || s.configErr != nil || s.config.Options != nil || !hasOneSource {
		return nil
	}
	if s.config.Path != "" {
		loaded, _ := s.Load(s.config.Path) // The plugin gets the error in its turn.
		text = string(loaded)
	}
	parsed := s.files.in.Patches.parse(text, s.budget.limits)
	if !parsed.mergesWith(s.config.Target) {
		return nil
	}
	return &mergePatch{parsed, s.config.Target}
}

func (p *mergePatch) Transform(objects resmap.ResMap) error {
	if p.target != nil {
		selected, err := objects.Select(*p.target)
		if err != nil {
			return fmt.Errorf("unable to find patch target %q in `resources`: %w", p.target, err)
		}
		return objects.ApplySmPatch(resource.MakeIdSet(selected), p.documents[0])
	}
	for _, document := range p.documents {
		target, err := objects.GetById(document.OrgId())
		if err != nil {
			return fmt.Errorf("no resource matches strategic merge patch %q: %w", document.OrgId(), err)
		}
		if err := mergeObject(target, document.DeepCopy()); err != nil {
			return err
		}
	}
	return nil
}

// mergeInto is all.ApplySmPatch. It also spares kustomize from comparing every two objects afterwards.
func mergeInto(all resmap.ResMap, targets []*resource.Resource, patch *resource.Resource) error {
	fitted := map[resid.Gvk]*resource.Resource{}
	for _, target := range targets {
		gvk := target.GetGvk()
		if fitted[gvk] == nil {
			fitted[gvk] = patch.DeepCopy()
			_ = fitted[gvk].CopyMergeMetaDataFieldsFrom(patch) // kustomize goes on regardless.
			fitted[gvk].SetGvk(gvk)
			fitted[gvk].SetKind(patch.GetKind())
		}
		if err := mergeObject(target, fitted[gvk].DeepCopy()); err != nil {
			return err
		}
	}
	all.DropEmpties()
	if !hasDuplicate(all.Resources()) {
		return nil
	}
	// With no target, this only words the refusal.
	return all.ApplySmPatch(resource.MakeIdSet(nil), patch)
}

// mergeObject is target.ApplySmPatch. It uses the patch up.
func mergeObject(target, patch *resource.Resource) error {
	mayRename := patch.NameChangeAllowed() || patch.KindChangeAllowed()
	if mayRename || !isPlainMerge(target.YNode(), patch.YNode(), false) {
		return target.ApplySmPatch(patch)
	}
	name, namespace, kind := target.GetName(), target.GetNamespace(), target.GetKind()
	mergeMaps(target.YNode(), patch.YNode())
	target.SetKind(kind)
	// kustomize goes on if these fail.
	_ = target.SetName(name)
	_ = target.SetNamespace(namespace)
	return nil
}
