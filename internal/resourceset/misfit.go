package resourceset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	appsv1 "k8s.io/api/apps/v1"
	kjson "sigs.k8s.io/json"

	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/object"
)

// certainMisfit takes a patch that has a target and fails on the objects. It returns why the patch fails on
// Flux's own manifests too, or nil if it may fit those.
func certainMisfit(
	patcher *kustomize.Patcher, objects []map[string]any, one fluxkustomize.Patch, placeholders object.Placeholders,
) error {
	synced := slices.DeleteFunc(slices.Clone(objects), func(fields map[string]any) bool {
		return fields["kind"] == "Deployment"
	})
	tried := one
	if len(synced) == 0 && !placeholders.In(one.Patch) {
		// A patch that does not parse fails even if it selects nothing.
		synced, tried.Target = objects, &fluxkustomize.Selector{Kind: "None"}
	}
	if _, err := patch(patcher, synced, []fluxkustomize.Patch{tried}); err != nil {
		return err
	}
	if !selectsAlike(one.Target) {
		return nil
	}
	operation, path := impossibleOperation(one.Patch)
	if operation == nil || placeholders.In(path) {
		return nil
	}
	// It may select no controller, or an earlier patch may have added the path.
	text, _ := object.EncodeJSON([]any{operation}) // It was decoded from YAML.
	if _, err := patch(patcher, objects, []fluxkustomize.Patch{{Patch: string(text), Target: one.Target}}); err == nil {
		return nil
	}
	return fmt.Errorf("the patch needs %s, which no Deployment has", path)
}

// selectsAlike reports whether a target that selects an outline is sure to select the real Deployment.
func selectsAlike(target *fluxkustomize.Selector) bool {
	return target.Namespace == "" && target.AnnotationSelector == "" &&
		(target.LabelSelector == "" || target.LabelSelector == "app.kubernetes.io/part-of=flux")
}

// impossibleOperation returns the first operation of a JSON patch that needs a path which no Deployment can
// have, and that path. It returns nil if there is none.
func impossibleOperation(text string) (operation any, path string) {
	operations, _ := object.DecodeYAML([]byte(text)) // kustomize has parsed it.
	var earlier []string
	for _, operation := range object.List(operations) {
		verb, whole := object.String(operation, "op"), object.String(operation, "path")
		steps := strings.Split(whole, "/")
		if verb != "remove" || isIndex(steps[len(steps)-1]) {
			steps = steps[:len(steps)-1]
		}
		path := strings.Join(steps, "/")
		mayBeAdded := slices.ContainsFunc(earlier, func(added string) bool { return strings.HasPrefix(path, added) })
		// The library of JSON patches skips whatever comes before the first slash.
		if verb != "test" && !mayBeAdded && len(steps) > 0 && !isInDeployment(steps[1:]) {
			return operation, path
		}
		earlier = append(earlier, whole)
	}
	return nil, ""
}

// isInDeployment reports whether the type of a Deployment has a path.
func isInDeployment(steps []string) bool {
	var value any
	for _, step := range slices.Backward(steps) {
		if isIndex(step) {
			value = []any{value}
		} else {
			value = map[string]any{step: value}
		}
	}
	text, _ := object.EncodeJSON(value) // It holds only maps and lists.
	unknown, err := kjson.UnmarshalStrict(text, &appsv1.Deployment{})
	return err == nil && len(unknown) == 0
}

func isIndex(step string) bool {
	_, err := strconv.Atoi(step)
	return err == nil || step == "-"
}
