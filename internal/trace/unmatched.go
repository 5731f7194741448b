package trace

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/kustomize"
)

// An Unmatched patch names a target that is not in its build.
type Unmatched struct {
	Key        string // see [engine.PatchKey]
	Kind, Name string
	// These are empty unless the target states them.
	Group, Version, Namespace string
	// Unaffixed is Name without the prefixes and suffixes that are added after the patch, if it has any.
	Unaffixed string
	Place     place
}

// Unmatched returns the patches of a Kustomization whose target selects nothing.
// It builds once more, with a patch before each that marks what it selects.
func (t *Tracer) Unmatched(u *engine.Unit) []Unmatched {
	if !u.Result.Build.Summary.TargetMissing {
		return nil
	}
	found, _ := engine.Remember(t.cluster.Run, u, "unmatched", func() ([]Unmatched, error) {
		return t.build(u).unmatched()
	})
	return found
}

// UnmatchedSpot returns where an unmatched patch names its target.
func (t *Tracer) UnmatchedSpot(u *engine.Unit, patch Unmatched) Spot {
	return t.resolve(u, patch.Place, 0)
}

func marker(patch types.Patch) string { return fmt.Sprintf("marker%x", engine.PatchKey(patch)) }

func (b *build) unmatched() (all []Unmatched, err error) {
	out, err := b.unit.Rebuild(func(file string, k *types.Kustomization) {
		for _, patches := range []*[]types.Patch{&k.Patches, &k.PatchesJson6902} { //nolint:staticcheck // deprecated, but still built
			var marking []types.Patch
			for _, patch := range *patches {
				if kustomize.SelectsByName(patch) {
					marking = append(marking, types.Patch{
						Target: patch.Target, Patch: `[{"op": "add", "path": "/` + marker(patch) + `", "value": true}]`,
					})
				}
				// A deleted object would take its marks with it.
				content := patch.Patch + string(read(b.unit.Result.Files, path.Join(path.Dir(file), patch.Path)))
				if !deletes.MatchString(content) {
					marking = append(marking, patch)
				}
			}
			*patches = marking
		}
	})
	if err != nil {
		return nil, err
	}
	var marks []string
	for _, resource := range out.Resources.Resources() {
		fields, _ := resource.Fields()
		marks = append(marks, slices.DeleteFunc(fields, func(field string) bool {
			return !strings.HasPrefix(field, "marker")
		})...)
	}
	whole := &outcome{Output: out}
	whole.order(out.Layers[0], map[*kustomize.Layer]bool{})
	for _, e := range whole.edits {
		if patch, _, _ := e.patch(); kustomize.SelectsByName(patch) && !slices.Contains(marks, marker(patch)) {
			at := b.inLayer(e.layer, Query{Path: e.path().Child("target", "name")})
			all = append(all, Unmatched{
				Key: engine.PatchKey(patch), Kind: patch.Target.Kind, Name: patch.Target.Name, Place: at,
				Group: patch.Target.Group, Version: patch.Target.Version, Namespace: patch.Target.Namespace,
				Unaffixed: unaffixed(patch.Target.Name, whole.layers[slices.Index(whole.layers, e.layer):]),
			})
		}
	}
	return all, nil
}

// unaffixed returns a name without what some layers add to it, or "" if they add nothing that it has.
// The innermost layer is first.
func unaffixed(name string, layers []*kustomize.Layer) string {
	bare := name
	for _, layer := range slices.Backward(layers) {
		bare = strings.TrimSuffix(strings.TrimPrefix(bare, layer.NamePrefix), layer.NameSuffix)
	}
	if bare == name {
		return ""
	}
	return bare
}

var deletes = regexp.MustCompile(`\$patch["']?: *["']?delete`)
