package merge

import (
	"reflect"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/ssa/jsondiff"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/preflux/preflux/internal/engine"
)

// ignoresAll reports whether a Kustomization's spec.ignore keeps all that an update would change.
// The whole update is validated all the same. See hasDriftedWithIgnore in fluxcd/pkg/ssa.
func ignoresAll(u *engine.Unit, update *Update) bool {
	paths := ignoredPaths(u, update)
	return len(paths) > 0 && reflect.DeepEqual(without(update.Before, paths), without(update.After, paths))
}

// ignoresSome reports whether spec.ignore keeps any of it.
func ignoresSome(u *engine.Unit, update *Update) bool {
	return slices.ContainsFunc(ignoredPaths(u, update), func(pointer string) bool {
		return update.Changes(stepsOf(pointer)...)
	})
}

func stepsOf(pointer string) []string {
	steps := strings.Split(pointer, "/")[1:]
	for i, step := range steps {
		steps[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
	}
	return steps
}

// ignoredPaths returns the JSON pointers of the rules that select an object.
func ignoredPaths(u *engine.Unit, update *Update) []string {
	if u.Kustomization == nil {
		return nil
	}
	var paths []string
	for _, rule := range u.Kustomization.Spec.Ignore {
		var selector *jsondiff.Selector
		if target := rule.Target; target != nil {
			selector = &jsondiff.Selector{
				Group: target.Group, Version: target.Version, Kind: target.Kind,
				Name: target.Name, Namespace: target.Namespace,
				AnnotationSelector: target.AnnotationSelector, LabelSelector: target.LabelSelector,
			}
		}
		compiled, err := jsondiff.NewSelectorRegex(selector)
		if err == nil && compiled.MatchUnstructured(&unstructured.Unstructured{Object: update.New.Outline()}) {
			paths = append(paths, rule.Paths...)
		}
	}
	return paths
}

func without(fields map[string]any, pointers []string) map[string]any {
	rest := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(fields)}
	rest.SetAPIVersion("v1") // The patch decodes its result as an object.
	if jsondiff.ApplyPatchToUnstructured(rest, jsondiff.GenerateRemovePatch(pointers...)) != nil {
		return fields
	}
	return rest.Object
}
