package kustomize

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/plainyaml"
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

// A parsedPatch must not be modified.
type parsedPatch struct {
	documents []*resource.Resource // none unless it is a strategic merge patch within the limits
	size      limit.Size
}

// ForgetUnusedSince drops the patches that no build has had since a moment.
func (p *Patches) ForgetUnusedSince(moment time.Time) { p.byText.ForgetUnusedSince(moment) }

func (p *Patches) parse(text string, limits limit.Limits) parsedPatch {
	patch, _ := p.byText.Try(text, func() (parsed parsedPatch, memory int, err error) { // It returns no error.
		if parsed.size, err = limits.EstimateYAML("a patch", []byte(text)); err == nil {
			parsed.documents, _ = resource.NewFactory(nil).SliceFromBytes([]byte(text)) // kustomize words the error.
		}
		if len(parsed.documents) > 0 {
			memory = int(memoryOf(parsed.size))
		}
		return parsed, memory + len(text), nil
	})
	return patch
}

// mergesWith reports whether the patch is one that a [mergePatch] can apply.
func (p parsedPatch) mergesWith(target *types.Selector) bool {
	return len(p.documents) == 1 || len(p.documents) > 1 && target == nil
}

// abbreviate returns patches in which a word stands for the text of each that a [mergePatch] will apply.
// kustomize would otherwise print and parse that text three times on its way to the plugin.
func (f *fileSystem) abbreviate(patches []types.Patch) []types.Patch {
	patches, prefix := slices.Clone(patches), rand.Text()
	var parsedSoFar limit.Size
	for i, patch := range patches {
		// The budget is charged only when a patch has its turn.
		if memoryOf(parsedSoFar) > f.in.Limits.RenderMemory/16 {
			break
		}
		if patch.Path != "" || patch.Options != nil || !plainyaml.Survives(patch.Patch) {
			continue
		}
		parsed := f.in.Patches.parse(strings.TrimSpace(patch.Patch), f.in.Limits)
		parsedSoFar = parsedSoFar.Plus(parsed.size)
		if parsed.mergesWith(patch.Target) {
			patches[i].Patch = "patch-" + prefix + strconv.Itoa(i)
			f.abbreviated[patches[i].Patch] = patch.Patch
		}
	}
	return patches
}
