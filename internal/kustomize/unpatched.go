package kustomize

import (
	"maps"
	"slices"
	"strings"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/plainyaml"
)

// A build without spec.patches can stand for one whose patches are all for kinds that it does not have. That
// matters for a cluster's root, which is built before its own definition is known, and then with each form that
// this takes. Those builds were a sixth of the profile of a fleet whose roots patch all Kustomizations.

// localConfig is in the annotation for which kustomize leaves an object out of its output.
const localConfig = "local-config"

// Kinds are those of all the objects that spec.patches would meet in a build.
type Kinds struct{ all []resid.Gvk }

// kindsAtSpecPatches returns nil if the output of a build without spec.patches does not show them.
func (f *fileSystem) kindsAtSpecPatches(output []*resource.Resource) *Kinds {
	root := f.output.root
	// These steps come after the patches, and can change a kind or remove an object.
	later := len(root.Replacements) + len(root.Transformers)
	later += len(root.PatchesJson6902) //nolint:staticcheck // deprecated, but still built
	hasOwnFields := slices.ContainsFunc(f.output.Layers, func(l *Layer) bool {
		return len(l.Configurations) > 0 || slices.ContainsFunc(l.Labels, func(l types.Label) bool {
			return len(l.FieldSpecs) > 0
		})
	})
	if f.in.Spec == nil || len(f.in.Spec.Patches) > 0 || later > 0 || hasOwnFields || f.hasLocalConfig ||
		hasDuplicate(output) {
		return nil
	}
	// The budget has also measured the objects that a step has marked as local.
	kinds := map[resid.Gvk]bool{}
	for r := range f.budget.sizes {
		if !r.IsNilOrEmpty() {
			kinds[r.GetGvk()] = true
		}
	}
	return &Kinds{slices.Collect(maps.Keys(kinds))}
}

// AreUntouchedBy reports whether kustomize would accept some patches, and apply none of them to an object of
// these kinds. A patch that selects by name does not pass, since its build has to tell whether it found that name.
func (k *Kinds) AreUntouchedBy(patches []fluxkustomize.Patch, parsed *Patches, limits limit.Limits) bool {
	return k != nil && !slices.ContainsFunc(patches, func(written fluxkustomize.Patch) bool {
		patch := toPatch(written)
		if patch.Target == nil || SelectsByName(patch) {
			return true
		}
		target, err := types.NewSelectorRegex(patch.Target)
		return err != nil || slices.ContainsFunc(k.all, target.MatchGvk) ||
			!plainyaml.Survives(patch.Patch) ||
			!parsed.parse(strings.TrimSpace(patch.Patch), limits).mergesWith(patch.Target)
	})
}
