package resourceset

import (
	"cmp"
	"slices"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/object"
)

// An Instance is what a FluxInstance says about its cluster.
type Instance struct {
	// Objects are the source and the Kustomization of spec.sync, if it is set.
	Objects []*object.Object
	Version string // of Flux; it may be a range
	// ControllerArgs are the arguments that the multitenant profile and the
	// patches add to kustomize-controller and helm-controller.
	ControllerArgs []string
	Components     []string
}

// Sync reads a FluxInstance. Its error is an [*Error].
//
// Flux's own manifests are not at hand, so patches meet outlines of the
// controllers, and one that does not fit an outline is passed over. One that
// does not fit the source or the Kustomization is an error.
func Sync(instance *object.Object) (*Instance, error) {
	var typed struct {
		Spec struct {
			Components []string `json:"components"`
			Kustomize  struct {
				Patches []fluxkustomize.Patch `json:"patches"`
			} `json:"kustomize"`
		} `json:"spec"`
	}
	if err := instance.Decode(&typed); err != nil {
		return nil, &Error{Field: object.Path{"spec"}, Message: err.Error()}
	}
	spec := object.Map(instance.Fields(), "spec")
	result := &Instance{Version: object.String(spec, "distribution", "version"), Components: typed.Spec.Components}
	if len(result.Components) == 0 {
		result.Components = []string{"source-controller", "kustomize-controller", "helm-controller", "notification-controller"}
	}

	objects := syncObjects(instance.Namespace, spec)
	for _, component := range result.Components {
		if component == "kustomize-controller" || component == "helm-controller" {
			objects = append(objects, controller(component, spec))
		}
	}
	objects, err := patchAll(objects, typed.Spec.Kustomize.Patches)
	if err != nil {
		return nil, err
	}
	for _, fields := range objects {
		if fields["kind"] == "Deployment" {
			for _, arg := range object.List(fields, "spec", "template", "spec", "containers", "0", "args") {
				if text := object.String(arg); !slices.Contains(usualArgs(), arg) && !slices.Contains(result.ControllerArgs, text) {
					result.ControllerArgs = append(result.ControllerArgs, text)
				}
			}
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
		annotations := map[string]any{"kustomize.toolkit.fluxcd.io/ssa": "Ignore", "kustomize.toolkit.fluxcd.io/prune": "Disabled"}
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
	return []map[string]any{manifest("source.toolkit.fluxcd.io/v1", kind, source), manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", root)}
}

func usualArgs() []any {
	return []any{"--events-addr=", "--watch-all-namespaces=true", "--log-level=info", "--log-encoding=json", "--enable-leader-election"}
}

// controller returns the outline of a Deployment, with the fields that JSON
// patches commonly replace or append to.
func controller(name string, spec map[string]any) map[string]any {
	type fields = map[string]any
	args := usualArgs()
	if object.Bool(spec, "cluster", "multitenant") {
		account := cmp.Or(object.String(spec, "cluster", "tenantDefaultServiceAccount"), "default")
		args = append(args, "--no-cross-namespace-refs=true", "--default-service-account="+account)
		if name == "kustomize-controller" {
			args = append(args, "--no-remote-bases=true")
		}
	}
	metadata := func() fields {
		return fields{
			"name": name, "annotations": fields{"prometheus.io/scrape": "true"},
			"labels": fields{"app": name, "control-plane": "controller", "app.kubernetes.io/component": name, "app.kubernetes.io/part-of": "flux"},
		}
	}
	amounts := func() fields { return fields{"cpu": "1", "memory": "1Gi"} }
	return fields{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata(), "spec": fields{
		"replicas": 1,
		"template": fields{"metadata": metadata(), "spec": fields{
			"nodeSelector":    fields{"kubernetes.io/os": "linux"},
			"securityContext": fields{"fsGroup": 1337},
			"volumes":         []any{fields{"name": "temp", "emptyDir": fields{}}},
			"containers": []any{fields{
				"name": "manager", "image": name, "args": args,
				"env":             []any{fields{"name": "RUNTIME_NAMESPACE"}},
				"volumeMounts":    []any{fields{"name": "temp", "mountPath": "/tmp"}},
				"resources":       fields{"limits": amounts(), "requests": amounts()},
				"securityContext": fields{"runAsNonRoot": true, "seccompProfile": fields{"type": "RuntimeDefault"}},
			}},
		}},
	}}
}

func patchAll(objects []map[string]any, patches []fluxkustomize.Patch) ([]map[string]any, error) {
	if patched, err := patch(objects, patches); err == nil {
		return patched, nil
	}
	for i, one := range patches {
		patched, err := patch(objects, patches[i:i+1])
		if err == nil {
			objects = patched
			continue
		}
		if one.Target == nil {
			continue // It names one of the objects that are not at hand.
		}
		synced := slices.DeleteFunc(slices.Clone(objects), func(fields map[string]any) bool { return fields["kind"] == "Deployment" })
		if _, err := patch(synced, patches[i:i+1]); err != nil {
			return nil, &Error{Field: object.Path{"spec", "kustomize", "patches"}.Index(i), Message: err.Error()}
		}
	}
	return objects, nil
}

func patch(objects []map[string]any, patches []fluxkustomize.Patch) (patched []map[string]any, err error) {
	if len(objects) == 0 || len(patches) == 0 {
		return objects, nil
	}
	nodes := make([]*kyaml.RNode, len(objects))
	for i, fields := range objects {
		if nodes[i], err = kyaml.FromMap(fields); err != nil {
			return nil, err
		}
	}
	if nodes, err = kustomize.Patch(nodes, patches, nil); err != nil {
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
