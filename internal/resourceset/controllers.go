package resourceset

import (
	"cmp"
	"slices"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/object"
)

const (
	sourceController       = "source-controller"
	kustomizeController    = "kustomize-controller"
	helmController         = "helm-controller"
	notificationController = "notification-controller"
	sourceWatcher          = "source-watcher"

	componentLabel = "app.kubernetes.io/component"
	shardRole      = "sharding.fluxcd.io/role"
)

// controllers returns an outline of each Deployment that the instance runs.
func (in *Instance) controllers(spec map[string]any) (outlines []map[string]any) {
	key := cmp.Or(object.String(spec, "sharding", "key"), "sharding.fluxcd.io/key")
	for _, component := range in.Components {
		add := func(shard string, selector ...any) {
			args := slices.Concat(usualArgs(), selector, in.profileArgs(component, spec))
			outlines = append(outlines, outline(component, shard, args))
		}
		if len(in.Shards) == 0 || component == notificationController {
			add("")
			continue
		}
		add("", "--watch-label-selector=!"+key)
		for _, shard := range in.Shards {
			add(shard, "--watch-label-selector="+key+"="+shard)
		}
	}
	return outlines
}

func usualArgs() []any {
	return []any{
		"--events-addr=", "--watch-all-namespaces=true", "--log-level=info", "--log-encoding=json",
		"--enable-leader-election",
	}
}

// profileArgs returns the flags that spec.cluster and spec.components give a controller.
func (in *Instance) profileArgs(component string, spec map[string]any) (args []any) {
	cluster := object.Map(spec, "cluster")
	applies := component == kustomizeController || component == helmController
	account := func(field string) string { return cmp.Or(object.String(cluster, field), "default") }
	if object.Bool(cluster, "multitenant") {
		if component != sourceController {
			args = append(args, "--no-cross-namespace-refs=true")
		}
		if component == kustomizeController {
			args = append(args, "--no-remote-bases=true")
		}
		if applies {
			args = append(args, "--default-service-account="+account("tenantDefaultServiceAccount"))
		}
	}
	if applies && slices.Contains(in.Components, sourceWatcher) {
		args = append(args, "--feature-gates=ExternalArtifact=true")
	}
	if object.Bool(cluster, "objectLevelWorkloadIdentity") && component != sourceWatcher {
		args = append(args, "--feature-gates=ObjectLevelWorkloadIdentity=true")
	}
	if object.Bool(cluster, "multitenantWorkloadIdentity") {
		if component == kustomizeController {
			args = append(args, "--default-decryption-service-account="+
				account("tenantDefaultDecryptionServiceAccount"))
		}
		if applies {
			args = append(args, "--default-kubeconfig-service-account="+
				account("tenantDefaultKubeConfigServiceAccount"))
		} else if component != sourceWatcher {
			args = append(args, "--default-service-account="+account("tenantDefaultServiceAccount"))
		}
	}
	return args
}

// readArgs notes the arguments of a patched outline.
func (in *Instance) readArgs(deployment map[string]any) {
	name := object.String(deployment, "metadata", "name")
	in.Args[name] = nil
	for _, arg := range object.List(deployment, "spec", "template", "spec", "containers", "0", "args") {
		in.Args[name] = append(in.Args[name], object.String(arg))
	}
}

// rememberComponent tells kustomize the name that a shard's Deployment had before
// its suffix, so that a patch for a controller reaches the controller's shards too.
func rememberComponent(node *kyaml.RNode) error {
	annotations := node.GetAnnotations()
	if annotations[shardRole] == "" {
		return nil
	}
	annotations["internal.config.kubernetes.io/previousNames"] = node.GetLabels()[componentLabel]
	annotations["internal.config.kubernetes.io/previousKinds"] = node.GetKind()
	annotations["internal.config.kubernetes.io/previousNamespaces"] = "default"
	return node.SetAnnotations(annotations)
}

// outline returns a controller's Deployment, with the fields that JSON patches
// commonly replace or append to.
func outline(component, shard string, args []any) map[string]any {
	type fields = map[string]any
	name := component
	if shard != "" {
		name += "-" + shard
	}
	metadata := func() fields {
		annotations := fields{"prometheus.io/scrape": "true"}
		if shard != "" {
			annotations[shardRole] = "shard"
		}
		labels := fields{
			"app": name, "control-plane": "controller", componentLabel: component, "app.kubernetes.io/part-of": "flux",
		}
		return fields{"name": name, "annotations": annotations, "labels": labels}
	}
	amounts := func() fields { return fields{"cpu": "1", "memory": "1Gi"} }
	return fields{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata(), "spec": fields{
		"replicas": 1,
		"template": fields{"metadata": metadata(), "spec": fields{
			"nodeSelector":    fields{"kubernetes.io/os": "linux"},
			"securityContext": fields{"fsGroup": 1337},
			"volumes":         []any{fields{"name": "temp", "emptyDir": fields{}}},
			"containers": []any{fields{
				"name": "manager", "image": component, "args": args,
				"env":             []any{fields{"name": "RUNTIME_NAMESPACE"}},
				"volumeMounts":    []any{fields{"name": "temp", "mountPath": "/tmp"}},
				"resources":       fields{"limits": amounts(), "requests": amounts()},
				"securityContext": fields{"runAsNonRoot": true, "seccompProfile": fields{"type": "RuntimeDefault"}},
			}},
		}},
	}}
}
