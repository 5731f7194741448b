package helm

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

func hasPostRenderers(release *helmv2.HelmRelease) bool {
	return slices.ContainsFunc(release.Spec.PostRenderers, func(r helmv2.PostRenderer) bool {
		return r.Kustomize != nil
	})
}

// patchesMayTouchCRDs reports whether post-renderers might look inside a CRD.
// kustomize's image overrides never do.
func patchesMayTouchCRDs(release *helmv2.HelmRelease) bool {
	const kind = "CustomResourceDefinition"
	for _, renderer := range release.Spec.PostRenderers {
		if renderer.Kustomize == nil {
			continue
		}
		for _, patch := range renderer.Kustomize.Patches {
			if patch.Target == nil {
				if strings.Contains(patch.Patch, kind) {
					return true
				}
			} else if matches, err := regexp.MatchString(patch.Target.Kind, kind); matches || err != nil {
				return true
			}
		}
	}
	return false
}

// postRender runs spec.postRenderers over one stream of documents.
func (r *render) postRender(documents []*document) ([]*document, error) {
	renderers := r.request.Release.Spec.PostRenderers
	if !hasPostRenderers(r.request.Release) {
		return documents, nil
	}
	nodes := make([]*kyaml.RNode, len(documents))
	for i, d := range documents {
		if err := d.node.PipeE(kyaml.SetAnnotation(fileAnnotation, "n"+strconv.Itoa(i))); err != nil {
			return nil, d.errorf("%v", err)
		}
		nodes[i] = d.node
	}
	patcher := kustomize.NewPatcher(r.limits, len(renderers))
	for i, renderer := range renderers {
		if renderer.Kustomize == nil || len(nodes) == 0 {
			continue
		}
		var err error
		if nodes, err = r.patch(patcher, nodes, renderer.Kustomize); err != nil {
			return nil, postRenderError(i, err)
		}
	}
	patched := make([]*document, len(nodes))
	for i, node := range nodes {
		// An object whose annotations were replaced no longer says where it is from.
		d := document{owner: r.loaded, file: "templates"}
		number, err := strconv.Atoi(strings.TrimPrefix(node.GetAnnotations(fileAnnotation)[fileAnnotation], "n"))
		if err == nil && number >= 0 && number < len(documents) {
			d = *documents[number]
		}
		before := d.fields
		if d.fields, err = fieldsOf(node); err != nil {
			return nil, d.errorf("%s", oneLine(err.Error()))
		}
		d.node, d.postRendered = nil, !reflect.DeepEqual(before, d.fields)
		patched[i] = &d
	}
	return patched, nil
}

func (r *render) patch(
	patcher *kustomize.Patcher, nodes []*kyaml.RNode, with *helmv2.Kustomize,
) (patched []*kyaml.RNode, err error) {
	// The build has a budget of its own, and may have to wait for kustomize's lock.
	if stop := r.guard.Wait(func() { patched, err = patcher.Patch(nodes, with.Patches, with.Images) }); stop != nil {
		return nil, stop
	}
	// Each post-renderer reads what the one before it printed.
	for i := 0; err == nil && i < len(patched); i++ {
		if _, isOrdinary := ordinaryObject(patched[i].YNode()); !isOrdinary {
			patched[i], err = reprint(patched[i])
		}
	}
	return patched, err
}

func postRenderError(index int, cause error) *Error {
	message, _, _ := strings.Cut(oneLine(kustomize.WithoutPatch(cause.Error())), " in object ")
	failure := &Error{
		Stage: PostRender, Message: fmt.Sprintf("post-renderer %d: %s", index+1, message),
		Field: object.Path{"spec", "postRenderers"}.Index(index),
	}
	if breach, pastLimit := errors.AsType[*limit.Error](cause); pastLimit {
		failure.Stage, failure.Limit = Limit, breach
	}
	return failure
}
