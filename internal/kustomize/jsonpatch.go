package kustomize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/limit"
)

// admitJSONPatch charges for applying the step's patch to its targets, if it is
// a JSON patch. Only a copy can add more to an object than the patch itself holds.
func (s *step) admitJSONPatch(targets []*resource.Resource) error {
	if len(targets) == 0 {
		return nil
	}
	patch, growth := s.jsonPatch()
	if len(patch) == 0 {
		return nil
	}
	b, copies := s.budget, slices.ContainsFunc(patch, isCopy)
	var cost float64
	var pending limit.Size
	for _, target := range targets {
		// An operation may shift a whole list.
		size := b.sizeOf(target).Plus(growth)
		cost += float64(editTime) + 2*timeOf(size) + times(size.Nodes*int64(len(patch)), 1)
	}
	if err := b.work(cost); err != nil {
		return err
	}
	for _, target := range targets {
		var copied limit.Size
		var err error
		if copies {
			if copied, err = s.rehearse(patch, target); err != nil {
				return err
			}
		}
		if pending, err = b.mayGrow(target, growth.Plus(copied), pending); err != nil {
			return err
		}
	}
	return nil
}

// The plugins that apply JSON patches.
const (
	patchPlugin    = "PatchTransformerPlugin"
	json6902Plugin = "PatchJson6902TransformerPlugin"
)

// jsonPatch decodes the step's patch as its plugin does. It is empty if the text
// is not a JSON patch.
func (s *step) jsonPatch() (jsonpatch.Patch, limit.Size) {
	inline := map[string]string{patchPlugin: strings.TrimSpace(s.config.Patch), json6902Plugin: s.config.JSONOp}
	text := []byte(cmp.Or(inline[s.plugin], string(s.loaded.data)))
	if !bytes.HasPrefix(text, []byte("[")) {
		text, _ = yaml.YAMLToJSON(text)
	}
	patch, _ := jsonpatch.DecodePatch(text)
	return patch, sizeOfJSON(text)
}

func isCopy(operation jsonpatch.Operation) bool { return operation.Kind() == "copy" }

// rehearse returns the most that a patch adds to an object. A copy at most doubles
// the object, so the patch is tried up to its first copy, then to its second, and so on.
func (s *step) rehearse(patch jsonpatch.Patch, target *resource.Resource) (growth limit.Size, err error) {
	b, trial := s.budget, target.DeepCopy()
	if s.plugin == patchPlugin {
		trial.StorePreviousId() // as the plugin does first
	}
	document, _ := trial.MarshalJSON() // If it fails, so does each trial.
	before := sizeOfJSON(document)
	for i, operation := range patch {
		if !isCopy(operation) {
			continue
		}
		patched, failure := patch[:i+1].Apply(document)
		if errors.As(failure, new(*json.MarshalerError)) {
			// The operations fit, but the result is too deep to print.
			return growth, b.checkObject(limit.Size{Depth: b.limits.Nesting + 1})
		}
		if failure != nil {
			break // kustomize stops at the same operation, and says why.
		}
		after := sizeOfJSON(patched)
		growth.Nodes = max(growth.Nodes, after.Nodes-before.Nodes)
		growth.Bytes = max(growth.Bytes, after.Bytes-before.Bytes)
		if _, err := b.mayGrow(target, growth, limit.Size{}); err != nil {
			return growth, err
		}
		// The copies before this one were made again, and may each have been as large.
		if err := b.work(timeOf(before.Plus(growth))*(1+float64(i)/walkFactor) + times(i, selectTime)); err != nil {
			return growth, err
		}
	}
	return growth, nil
}

// sizeOfJSON counts the nodes of valid JSON by the marks between them.
func sizeOfJSON(text []byte) limit.Size {
	size := limit.Size{Nodes: 1, Bytes: int64(len(text))}
	inString := false
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			inString = !inString
		case ',', ':', '[', '{':
			if !inString {
				size.Nodes++
			}
		}
	}
	return size
}
