package check

import (
	"github.com/preflux/preflux/object"
)

const (
	gatewayGroup         = "gateway.networking.k8s.io"
	rbacGroup            = "rbac.authorization.k8s.io"
	certManagerGroup     = "cert-manager.io"
	externalSecretsGroup = "external-secrets.io"
	storageGroup         = "storage.k8s.io"
)

// A referenceField says where objects name another. Its paths are patterns for [object.Match].
type referenceField struct {
	// at leads to the map with the reference, and name is the key in it that has the name.
	at, name string
	// The target's kind. If isTyped, the map may state another.
	group, kind string
	isTyped     bool
	// takesNamespace says that the map may state the target's namespace.
	takesNamespace bool
	// parts lead from the map to what the target has to have: keys, ports or listeners.
	parts []string
	// isSoft says that a Pod starts without the target.
	isSoft bool
	// isIssued says that cert-manager makes the target, if an annotation asks it to.
	isIssued bool
}

var containerReferences = []referenceField{
	{at: "envFrom.*.configMapRef", name: "name", kind: "ConfigMap"},
	{at: "envFrom.*.secretRef", name: "name", kind: "Secret"},
	{at: "env.*.valueFrom.configMapKeyRef", name: "name", kind: "ConfigMap", parts: []string{"key"}},
	{at: "env.*.valueFrom.secretKeyRef", name: "name", kind: "Secret", parts: []string{"key"}},
}

var volumeReferences = []referenceField{
	{at: "configMap", name: "name", kind: "ConfigMap", parts: []string{"items.*.key"}},
	{at: "secret", name: "secretName", kind: "Secret", parts: []string{"items.*.key"}},
	{at: "projected.sources.*.configMap", name: "name", kind: "ConfigMap", parts: []string{"items.*.key"}},
	{at: "projected.sources.*.secret", name: "name", kind: "Secret", parts: []string{"items.*.key"}},
	{at: "persistentVolumeClaim", name: "claimName", kind: "PersistentVolumeClaim"},
	{at: "csi.nodePublishSecretRef", name: "name", kind: "Secret"},
}

var podReferences = []referenceField{
	{name: "serviceAccountName", kind: "ServiceAccount"},
	{name: "priorityClassName", group: "scheduling.k8s.io", kind: "PriorityClass"},
	{name: "runtimeClassName", group: "node.k8s.io", kind: "RuntimeClass"},
	{at: "imagePullSecrets.*", name: "name", kind: "Secret", isSoft: true},
}

var routeReferences = []referenceField{
	{
		at: "spec.rules.*.backendRefs.*", name: "name", kind: "Service", isTyped: true, takesNamespace: true,
		parts: []string{"port"},
	},
	{
		at: "spec.parentRefs.*", name: "name", group: gatewayGroup, kind: "Gateway", isTyped: true,
		takesNamespace: true, parts: []string{"sectionName"},
	},
}

var (
	backendPorts   = []string{"port.number", "port.name"}
	roleReferences = []referenceField{
		{at: "roleRef", name: "name", group: rbacGroup, isTyped: true},
		{at: "subjects.*", name: "name", isTyped: true, takesNamespace: true},
	}
	scaleReferences = []referenceField{
		{at: "spec.scaleTargetRef", name: "name", group: "apps", kind: "Deployment", isTyped: true},
	}
)

// A groupKind names a kind in any version.
type groupKind struct{ group, kind string }

// referencesOf returns the fields in which a kind names other objects, outside of any Pod.
func referencesOf(kind groupKind) []referenceField {
	switch kind {
	case groupKind{"networking.k8s.io", "Ingress"}:
		return []referenceField{
			{at: "spec.rules.*.http.paths.*.backend.service", name: "name", kind: "Service", parts: backendPorts},
			{at: "spec.defaultBackend.service", name: "name", kind: "Service", parts: backendPorts},
			{at: "spec", name: "ingressClassName", group: "networking.k8s.io", kind: "IngressClass"},
			{at: "spec.tls.*", name: "secretName", kind: "Secret", isIssued: true},
		}
	case groupKind{gatewayGroup, "HTTPRoute"}, groupKind{gatewayGroup, "GRPCRoute"},
		groupKind{gatewayGroup, "TLSRoute"}, groupKind{gatewayGroup, "TCPRoute"}, groupKind{gatewayGroup, "UDPRoute"}:
		return routeReferences
	case groupKind{gatewayGroup, "Gateway"}:
		return []referenceField{
			{at: "spec", name: "gatewayClassName", group: gatewayGroup, kind: "GatewayClass"},
			{
				at: "spec.listeners.*.tls.certificateRefs.*", name: "name", kind: "Secret", isTyped: true,
				takesNamespace: true, isIssued: true,
			},
		}
	case groupKind{rbacGroup, "RoleBinding"}, groupKind{rbacGroup, "ClusterRoleBinding"}:
		return roleReferences
	case groupKind{"autoscaling", "HorizontalPodAutoscaler"}, groupKind{"keda.sh", "ScaledObject"}:
		return scaleReferences
	case groupKind{"autoscaling.k8s.io", "VerticalPodAutoscaler"}:
		return []referenceField{{at: "spec.targetRef", name: "name", group: "apps", isTyped: true}}
	case groupKind{"", "PersistentVolumeClaim"}:
		return []referenceField{{at: "spec", name: "storageClassName", group: storageGroup, kind: "StorageClass"}}
	case groupKind{"apps", "StatefulSet"}:
		return []referenceField{{
			at: "spec.volumeClaimTemplates.*.spec", name: "storageClassName", group: storageGroup, kind: "StorageClass",
		}}
	case groupKind{certManagerGroup, "Certificate"}:
		return []referenceField{
			{at: "spec.issuerRef", name: "name", group: certManagerGroup, kind: "Issuer", isTyped: true},
		}
	case groupKind{externalSecretsGroup, "ExternalSecret"}:
		return []referenceField{
			{at: "spec.secretStoreRef", name: "name", group: externalSecretsGroup, kind: "SecretStore", isTyped: true},
		}
	case groupKind{"notification.toolkit.fluxcd.io", "Alert"}:
		return []referenceField{{at: "spec.providerRef", name: "name", group: kind.group, kind: "Provider"}}
	case groupKind{"image.toolkit.fluxcd.io", "ImagePolicy"}:
		return []referenceField{{
			at: "spec.imageRepositoryRef", name: "name", group: kind.group, kind: "ImageRepository",
			takesNamespace: true,
		}}
	}
	return nil
}

// podIn returns where a kind has a Pod's metadata and spec.
func podIn(kind groupKind) (at object.Path, hasPod bool) {
	switch kind {
	case groupKind{"", "Pod"}:
		return nil, true
	case groupKind{"apps", "Deployment"}, groupKind{"apps", "StatefulSet"}, groupKind{"apps", "DaemonSet"},
		groupKind{"apps", "ReplicaSet"}, groupKind{"batch", "Job"}, groupKind{"", "ReplicationController"}:
		return object.Path{"spec", "template"}, true
	case groupKind{"batch", "CronJob"}:
		return object.Path{"spec", "jobTemplate", "spec", "template"}, true
	}
	return nil, false
}

// partName says what a reference can ask of each kind of target.
func partName(kind groupKind) string {
	switch kind {
	case groupKind{"", "ConfigMap"}, groupKind{"", "Secret"}:
		return "key"
	case groupKind{"", "Service"}:
		return "port"
	case groupKind{gatewayGroup, "Gateway"}:
		return "listener"
	}
	return ""
}

// unscopedTargets are the kinds of target that have no namespace.
var unscopedTargets = []string{
	"PriorityClass", "IngressClass", "GatewayClass", "StorageClass", "RuntimeClass", "ClusterRole", "ClusterIssuer",
	"ClusterSecretStore",
}

// providedTargets are the kinds of which a cluster's provider makes some, often with names like those in Git.
var providedTargets = []string{"StorageClass", "RuntimeClass"}

// lookalikes are the pairs of kinds, each in one group, that get mistaken for each other.
var lookalikes = [][2]string{
	{"Role", "ClusterRole"}, {"Issuer", "ClusterIssuer"}, {"SecretStore", "ClusterSecretStore"},
	{"Deployment", "StatefulSet"}, {"ConfigMap", "Secret"},
}
