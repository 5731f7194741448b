package kustomize

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/utils"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/limit"
)

// admitFields charges for a transformer that writes at a list of field paths, as
// those for labels, annotations, names, namespaces, images and replicas do. It
// multiplies its values by the paths, and by the items of each list on a path.
// The text that it writes is shared between the places, so only nodes can run away
// before the objects are measured again.
func (s *step) admitFields(objects []*resource.Resource) error {
	specs := s.fieldSpecs()
	if len(specs) == 0 {
		return nil
	}
	b := s.budget
	if err := b.work(times(len(specs)*len(objects), nodeTime) / 4); err != nil {
		return err
	}
	entries := int64(len(s.config.Labels) + len(s.config.Annotations))
	paths := make([][]string, len(specs))
	for i, spec := range specs {
		paths[i] = utils.PathSplitter(spec.Path, "/")
	}
	var pending limit.Size
	for _, object := range objects {
		var growth limit.Size
		var writes int64
		kind := object.GetKind()
		for i, spec := range specs {
			if spec.Kind != "" && spec.Kind != kind {
				continue
			}
			places := countPlaces(object.YNode(), paths[i], spec.CreateIfNotPresent)
			each := limit.Size{Nodes: 2 * (entries + int64(len(paths[i]))), Depth: len(paths[i])}
			growth = growth.Plus(each.Times(places))
			writes += places
		}
		var err error
		if pending, err = b.mayGrow(object, growth, pending); err != nil {
			return err
		}
		// Each entry is looked for among those before it.
		search := times(writes, byteTime) * float64(entries*entries) / 2
		if err := b.work(timeOf(growth)/4 + search); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) fieldSpecs() []types.FieldSpec {
	specs, targets := slices.Clip(s.config.FieldSpecs), s.config.Targets
	if s.config.TargetFilePath != "" {
		var file struct{ Targets []valueTarget }
		_ = yaml.Unmarshal(s.loaded.data, &file) // The plugin has parsed it.
		targets = slices.Concat(targets, file.Targets)
	}
	for _, target := range targets {
		specs = append(specs, types.FieldSpec{Path: target.FieldPath, CreateIfNotPresent: true})
	}
	return specs
}

// countPlaces counts the places that a field spec's path leads to.
func countPlaces(node *kyaml.Node, path []string, create bool) (places int64) {
	switch {
	case node == nil && !create:
		return 0
	case node == nil || len(path) == 0:
		return 1
	case node.Kind == kyaml.SequenceNode:
		for _, item := range node.Content {
			places += countPlaces(item, path, create)
		}
		return places
	}
	name := strings.TrimSpace(strings.TrimSuffix(path[0], "[]"))
	_, field := entryOf(node, name)
	return countPlaces(field, path[1:], create)
}
