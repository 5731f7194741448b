package kustomize

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/replacement"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/kustomize/kyaml/utils"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/limit"
)

// A replacer does what kustomize's replacement filter does, by giving that filter
// one field path of one object at a time. Each write can multiply the value and
// the places of the next, so a whole replacement cannot be charged in advance.
type replacer struct {
	all     []types.Replacement
	objects []*resource.Resource
	budget  *budget
}

// carrierKind is that of the object in which the filter is handed the value.
const carrierKind = "ReplacementCarrier"

func (r *replacer) Filter(nodes []*kyaml.RNode) ([]*kyaml.RNode, error) {
	for _, one := range r.all {
		if err := r.budget.work(times((len(one.Targets)+1)*len(nodes), selectTime)); err != nil {
			return nil, err
		}
		// Without targets, the filter only checks the source.
		source := one
		source.Targets = one.Targets[:0]
		if _, err := apply(source, nodes...); err != nil {
			return nil, err
		}
		value := r.valueOf(one)
		for _, target := range one.Targets {
			if err := r.replace(one, value, target); err != nil {
				return nil, err
			}
		}
	}
	return nodes, nil
}

func apply(one types.Replacement, nodes ...*kyaml.RNode) ([]*kyaml.RNode, error) {
	return replacement.Filter{Replacements: []types.Replacement{one}}.Filter(nodes)
}

// valueOf returns the node of a source that the filter has accepted. As in the
// filter, it is the object's own node unless a delimiter cuts it, so a write to
// the source changes what later targets get.
func (r *replacer) valueOf(one types.Replacement) *kyaml.RNode {
	if one.SourceValue != nil {
		return kyaml.NewScalarRNode(*one.SourceValue)
	}
	at := slices.IndexFunc(r.objects, func(object *resource.Resource) bool {
		return slices.ContainsFunc(idsOf(object), func(id resid.ResId) bool {
			return id.IsSelectedBy(one.Source.ResId)
		})
	})
	// The filter has put the default in place of an empty path.
	value, _ := r.objects[at].Pipe(kyaml.Lookup(utils.SmarterPathSplitter(one.Source.FieldPath, ".")...))
	if one.Source.Options != nil && one.Source.Options.Delimiter != "" {
		return value.Copy()
	}
	return value
}

// idsOf returns the identities that an object has and had, as the filter makes them.
func idsOf(object *resource.Resource) []resid.ResId {
	group, version := resid.ParseGroupVersion(object.GetApiVersion())
	gvk := resid.Gvk{Group: group, Version: version, Kind: object.GetKind()}
	return append(object.PrevIds(), resid.NewResIdWithNamespace(gvk, object.GetName(), object.GetNamespace()))
}

func (r *replacer) replace(one types.Replacement, value *kyaml.RNode, target *types.TargetSelector) error {
	// Without objects, the filter only checks the selector, and gives it its default path.
	empty := ""
	if _, err := apply(types.Replacement{SourceValue: &empty, Targets: []*types.TargetSelector{target}}); err != nil {
		return err
	}
	selector, err := types.NewTargetSelectorRegex(target)
	if err != nil {
		return err
	}
	for _, object := range r.objects {
		selected, err := matchesMetadata(object, target)
		if err != nil {
			return err
		}
		ids := idsOf(object)
		if !selected || selector.RejectsAny(ids) || !slices.ContainsFunc(ids, selector.Selects) {
			continue
		}
		for _, path := range target.FieldPaths {
			if err := r.admit(object, path, value); err != nil {
				return err
			}
			if err := writeValue(one, value, object, path, target.Options); err != nil {
				return err
			}
			if err := r.budget.remeasure(object); err != nil {
				return err
			}
		}
	}
	return nil
}

// matchesMetadata applies a target's selectors of labels and annotations.
func matchesMetadata(object *resource.Resource, target *types.TargetSelector) (bool, error) {
	matches := func(selector *types.Selector) (bool, error) {
		byAnnotations, err := object.MatchesAnnotationSelector(selector.AnnotationSelector)
		if err != nil {
			return false, err
		}
		byLabels, err := object.MatchesLabelSelector(selector.LabelSelector)
		return byAnnotations && byLabels, err
	}
	if selected, err := matches(target.Select); !selected || err != nil {
		return false, err
	}
	for _, reject := range target.Reject {
		if reject.AnnotationSelector == "" && reject.LabelSelector == "" {
			continue
		}
		if rejected, err := matches(reject); rejected || err != nil {
			return false, err
		}
	}
	return true, nil
}

// writeValue has the filter put the value at one path of one object.
func writeValue(
	one types.Replacement, value *kyaml.RNode, object *resource.Resource, path string, options *types.FieldOptions,
) error {
	// Its kind is one that the object does not have.
	kind := carrierKind
	for slices.ContainsFunc(idsOf(object), func(id resid.ResId) bool { return id.Kind == kind }) {
		kind += "X"
	}
	carrier := kyaml.NewMapRNode(&map[string]string{kyaml.KindField: kind})
	carrier.YNode().Content = append(carrier.YNode().Content, kyaml.NewScalarRNode("value").YNode(), value.YNode())
	id := resid.ResId{Gvk: resid.Gvk{Kind: kind}}
	if one.Source != nil {
		one.Source = &types.SourceSelector{ResId: id, FieldPath: "value", Options: one.Source.Options}
	}
	one.Targets = []*types.TargetSelector{{
		Select: &types.Selector{}, Reject: []*types.Selector{{ResId: id}}, FieldPaths: []string{path}, Options: options,
	}}
	_, err := apply(one, carrier, &object.RNode)
	return err
}

// admit charges for writing the value at every place that a path may lead to.
func (r *replacer) admit(object *resource.Resource, path string, value *kyaml.RNode) error {
	parts := utils.SmarterPathSplitter(path, ".")
	places, err := r.countTargets(object.YNode(), parts)
	if err != nil {
		return err
	}
	created := limit.Size{Nodes: 2 * int64(len(parts)), Bytes: int64(len(path))}
	growth := limit.SizeOf(value.YNode()).Below(len(parts)).Plus(created).Times(places)
	if _, err := r.budget.mayGrow(object, growth, limit.Size{}); err != nil {
		return err
	}
	return r.budget.work(float64(editTime) + timeOf(growth)/walkFactor)
}

// countTargets returns a count of places that a replacement's path cannot exceed.
// The path may go on inside a string that holds YAML.
func (r *replacer) countTargets(node *kyaml.Node, path []string) (places int64, err error) {
	switch {
	case node == nil || len(path) == 0:
		return 1, nil
	case strings.TrimSpace(path[0]) == "":
		return r.countTargets(node, path[1:]) // A lookup passes over it.
	case node.Kind == kyaml.MappingNode:
		_, field := entryOf(node, strings.TrimSpace(path[0]))
		return r.countTargets(field, path[1:])
	case node.Kind == kyaml.ScalarNode:
		return r.countInText(node.Value, path)
	}
	for _, item := range node.Content {
		inItem, err := r.countTargets(item, path[1:])
		if err != nil {
			return 0, err
		}
		if kyaml.IsWildcard(path[0]) || kyaml.IsListIndex(path[0]) {
			places += inItem
		} else {
			places = max(places, inItem)
		}
	}
	return max(places, 1), nil
}

func (r *replacer) countInText(text string, path []string) (int64, error) {
	size, err := r.budget.limits.MeasureYAML("a text that a replacement in "+r.budget.name+" edits", []byte(text))
	if err != nil {
		return 0, err
	}
	if err := r.budget.work(4 * timeOf(size)); err != nil {
		return 0, err
	}
	if slices.ContainsFunc(path, func(part string) bool { return kyaml.IsWildcard(part) || kyaml.IsListIndex(part) }) {
		return max(size.Nodes, 1), nil
	}
	return 1, nil
}
