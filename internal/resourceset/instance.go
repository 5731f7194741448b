package resourceset

import (
	"cmp"
	"errors"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

// An Instance is what a FluxInstance says about its cluster.
type Instance struct {
	// Objects are the source and the Kustomization of spec.sync, if it is set.
	Objects []*object.Object
	Version string // of Flux; it may be a range
	// Args has the arguments of each controller, after the operator's profiles and
	// the patches, by the name of its Deployment: "kustomize-controller", or
	// "kustomize-controller-shard1" for a shard. Flags that only tune a controller,
	// such as those of spec.cluster.size, are left out.
	Args       map[string][]string
	Shards     []string // the names in spec.sharding
	Components []string
	// Untested are the indexes of the patches that fit no outline, but may fit Flux's own manifests.
	Untested []int
}

// Sync reads a FluxInstance. Its error is an [*Error].
//
// Flux's own manifests are not at hand, so patches meet outlines of the
// controllers. One that does not fit the source or the Kustomization, or that
// could fit no Deployment at all, is an error. Any other that fails is passed over.
func Sync(limits limit.Limits, instance *object.Object) (*Instance, error) {
	limits = limits.OrDefault()
	if instance.Name != "flux" && !instance.Placeholders.In(instance.Name) {
		return nil, &Error{Field: object.Path{"metadata", "name"}, Message: "a FluxInstance must be named flux"}
	}
	var typed struct {
		Spec struct {
			Components []string `json:"components"`
			Sharding   struct {
				Shards []string `json:"shards"`
			} `json:"sharding"`
			Kustomize struct {
				Patches []fluxkustomize.Patch `json:"patches"`
			} `json:"kustomize"`
		} `json:"spec"`
	}
	if err := instance.Decode(&typed); err != nil {
		return nil, &Error{Field: object.Path{"spec"}, Message: err.Error()}
	}
	spec := object.Map(instance.Fields(), "spec")
	result := &Instance{
		Version:    object.String(spec, "distribution", "version"),
		Args:       map[string][]string{},
		Shards:     typed.Spec.Sharding.Shards,
		Components: typed.Spec.Components,
	}
	if len(result.Components) == 0 {
		result.Components = []string{sourceController, kustomizeController, helmController, notificationController}
	}

	const outlineNodes = 100
	outlines := limit.Size{Nodes: outlineNodes}.Times(int64(len(result.Components))).
		Times(int64(len(result.Shards) + 1))
	if err := limits.CheckSize("the list of controllers and shards", outlines); err != nil {
		return nil, &Error{Field: object.Path{"spec"}, Message: err.Error()}
	}
	objects := append(syncObjects(instance.Namespace, spec), result.controllers(spec)...)
	objects, err := result.patchAll(objects, typed.Spec.Kustomize.Patches, instance.Placeholders, limits)
	if err != nil {
		return nil, err
	}
	for _, fields := range objects {
		if fields["kind"] == "Deployment" {
			result.readArgs(fields)
			continue
		}
		setCommonMetadata([]*unstructured.Unstructured{{Object: fields}}, spec)
		final, err := object.New(fields)
		if err != nil {
			return nil, &Error{Field: object.Path{"spec", "sync"}, Message: err.Error()}
		}
		result.Objects = append(result.Objects, final)
	}
	return result, nil
}

func syncObjects(namespace string, spec map[string]any) []map[string]any {
	sync := object.Map(spec, "sync")
	if sync == nil {
		return nil
	}
	kind, name := object.String(sync, "kind"), cmp.Or(object.String(sync, "name"), namespace)
	manifest := func(apiVersion, kind string, spec map[string]any) map[string]any {
		annotations := map[string]any{
			"kustomize.toolkit.fluxcd.io/ssa": "Ignore", "kustomize.toolkit.fluxcd.io/prune": "Disabled",
		}
		return map[string]any{"apiVersion": apiVersion, "kind": kind, "spec": spec,
			"metadata": map[string]any{"name": name, "namespace": namespace, "annotations": annotations}}
	}

	source := map[string]any{"interval": cmp.Or(object.String(sync, "interval"), "1m")}
	switch url, ref := object.String(sync, "url"), object.String(sync, "ref"); kind {
	case "Bucket":
		source["endpoint"], source["bucketName"] = url, ref
	case "OCIRepository":
		source["url"], source["ref"] = url, map[string]any{"tag": ref}
	default:
		source["url"], source["ref"] = url, map[string]any{"name": ref}
	}
	if secret := object.String(sync, "pullSecret"); secret != "" {
		source["secretRef"] = map[string]any{"name": secret}
	}
	if provider := object.String(sync, "provider"); provider != "" {
		source["provider"] = provider
	}
	root := map[string]any{
		"interval": "10m0s", "path": object.String(sync, "path"), "prune": true,
		"sourceRef": map[string]any{"kind": kind, "name": name},
	}
	if object.Bool(spec, "cluster", "multitenant") {
		root["serviceAccountName"] = "kustomize-controller"
	}
	return []map[string]any{
		manifest("source.toolkit.fluxcd.io/v1", kind, source),
		manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", root),
	}
}

func (in *Instance) patchAll(
	objects []map[string]any, patches []fluxkustomize.Patch, placeholders object.Placeholders, limits limit.Limits,
) ([]map[string]any, error) {
	field := object.Path{"spec", "kustomize", "patches"}
	patched, err := patch(kustomize.NewPatcher(limits, 1), objects, patches)
	if err == nil {
		return patched, nil
	}
	if pastLimit(err) {
		if placed, ok := errors.AsType[*kustomize.SpecError](err); ok && len(placed.Field) == 3 {
			field = field.Child(placed.Field[2])
		}
		return nil, &Error{Field: field, Message: err.Error()}
	}
	patcher := kustomize.NewPatcher(limits, len(patches))
	for i, one := range patches {
		patched, err := patch(patcher, objects, patches[i:i+1])
		switch {
		case err == nil:
			objects = patched
		case pastLimit(err):
		case one.Target == nil:
			// It names one of the objects that are not at hand.
			in.Untested, err = append(in.Untested, i), nil
		default:
			in.Untested, err = append(in.Untested, i), certainMisfit(patcher, objects, one, placeholders)
		}
		if err != nil {
			return nil, &Error{Field: field.Index(i), Message: err.Error()}
		}
	}
	return objects, nil
}

func pastLimit(err error) bool { return errors.As(err, new(*limit.Error)) }

func patch(
	patcher *kustomize.Patcher, objects []map[string]any, patches []fluxkustomize.Patch,
) (patched []map[string]any, err error) {
	if len(objects) == 0 || len(patches) == 0 {
		return objects, nil
	}
	nodes := make([]*kyaml.RNode, len(objects))
	for i, fields := range objects {
		if nodes[i], err = kyaml.FromMap(fields); err != nil {
			return nil, err
		}
		if err := rememberComponent(nodes[i]); err != nil {
			return nil, err
		}
	}
	if nodes, err = patcher.Patch(nodes, patches, nil); err != nil {
		return nil, err
	}
	for _, node := range nodes {
		text, err := node.MarshalJSON()
		if err != nil {
			return nil, err
		}
		fields, err := object.DecodeYAML(text)
		if err != nil {
			return nil, err
		}
		patched = append(patched, object.Map(fields))
	}
	return patched, nil
}
