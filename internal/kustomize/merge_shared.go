package kustomize

import (
	"time"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/memo"
)

// Patches keeps the patches that builds have parsed. A root often gives the same ones to each of its
// Kustomizations.
type Patches struct {
	byText memo.Map[string, parsedPatch]
}

// NewPatches returns a place for the patches of builds that have these limits. It is bounded, because
// with anchors a short text can take as much memory as a whole build may.
func NewPatches(limits limit.Limits) *Patches {
	return &Patches{byText: memo.Map[string, parsedPatch]{Budget: int(limits.RenderMemory / 4)}}
}

// A parsedPatch has the documents of a strategic merge patch that is within the limits, and none for any
// other text. It must not be modified.
type parsedPatch []*resource.Resource

// ForgetUnusedSince drops the patches that no build has had since a moment.
func (p *Patches) ForgetUnusedSince(moment time.Time) { p.byText.ForgetUnusedSince(moment) }

func (p *Patches) parse(text string, limits limit.Limits) parsedPatch {
	patch, _ := p.byText.Try(text, func() (parsed parsedPatch, memory int, _ error) {
		size, tooMuch := limits.EstimateYAML("a patch", []byte(text))
		if tooMuch == nil {
			parsed, _ = resource.NewFactory(nil).SliceFromBytes([]byte(text)) // kustomize words the error.
		}
		if len(parsed) > 0 {
			memory = int(memoryOf(size))
		}
		return parsed, memory + len(text), nil
	})
	return patch
}

// mergesWith reports whether the patch is one that a [mergePatch] can apply.
func (p parsedPatch) mergesWith(target *types.Selector) bool {
	return len(p) == 1 || len(p) > 1 && target == nil
}
