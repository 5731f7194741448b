package engine

import (
	"slices"

	"github.com/preflux/preflux/object"
)

// BuiltInNamespaces are those that the API server makes.
func BuiltInNamespaces() []string {
	return []string{"default", "kube-system", "kube-public", "kube-node-lease"}
}

// bornWith returns an object that clusters have from their start, if a lookup names one.
// Charts read them for an address, or for something that identifies the cluster.
func bornWith(apiVersion, kind, namespace, name string) []*object.Object {
	if apiVersion != "v1" {
		return nil
	}
	metadata := map[string]any{"name": name, "namespace": namespace}
	fields := map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": metadata}
	port := func(number int64) []any {
		return []any{map[string]any{"name": "https", "protocol": "TCP", "port": number}}
	}
	var unknown string
	switch isServer := namespace == "default" && name == "kubernetes"; {
	case kind == "Service" && isServer:
		unknown = object.Placeholder("api-server-service-ip")
		fields["spec"] = map[string]any{
			"type": "ClusterIP", "clusterIP": unknown, "clusterIPs": []any{unknown}, "ports": port(443),
		}
	case kind == "Service" && namespace == "kube-system" && name == "kube-dns":
		unknown = object.Placeholder("dns-service-ip")
		fields["spec"] = map[string]any{"type": "ClusterIP", "clusterIP": unknown, "clusterIPs": []any{unknown}}
	case kind == "Endpoints" && isServer:
		unknown = object.Placeholder("api-server-ip")
		addresses := []any{map[string]any{"ip": unknown}}
		fields["subsets"] = []any{map[string]any{"addresses": addresses, "ports": port(6443)}}
	case kind == "Namespace" && slices.Contains(BuiltInNamespaces(), name):
		unknown = object.Placeholder(name + "-uid")
		fields["metadata"] = map[string]any{
			"name": name, "uid": unknown, "labels": map[string]any{"kubernetes.io/metadata.name": name},
		}
	default:
		return nil
	}
	o, _ := object.New(fields) // These fields always encode.
	return []*object.Object{o.Holding(object.Placeholders{}.With(unknown))}
}
