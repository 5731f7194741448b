package apiserver

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apiextensionsinstall "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	apiregistrationinstall "k8s.io/kube-aggregator/pkg/apis/apiregistration/install"
	"k8s.io/kube-aggregator/pkg/registry/apiservice"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingadmissionpolicy"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingadmissionpolicybinding"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingwebhookconfiguration"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/resolver"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingadmissionpolicy"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingadmissionpolicybinding"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingwebhookconfiguration"
	"k8s.io/kubernetes/pkg/registry/apps/controllerrevision"
	"k8s.io/kubernetes/pkg/registry/apps/daemonset"
	"k8s.io/kubernetes/pkg/registry/apps/deployment"
	"k8s.io/kubernetes/pkg/registry/apps/replicaset"
	"k8s.io/kubernetes/pkg/registry/apps/statefulset"
	"k8s.io/kubernetes/pkg/registry/autoscaling/horizontalpodautoscaler"
	"k8s.io/kubernetes/pkg/registry/batch/cronjob"
	"k8s.io/kubernetes/pkg/registry/batch/job"
	"k8s.io/kubernetes/pkg/registry/certificates/certificates"
	"k8s.io/kubernetes/pkg/registry/certificates/clustertrustbundle"
	"k8s.io/kubernetes/pkg/registry/coordination/lease"
	"k8s.io/kubernetes/pkg/registry/coordination/leasecandidate"
	"k8s.io/kubernetes/pkg/registry/core/configmap"
	"k8s.io/kubernetes/pkg/registry/core/endpoint"
	"k8s.io/kubernetes/pkg/registry/core/event"
	"k8s.io/kubernetes/pkg/registry/core/limitrange"
	"k8s.io/kubernetes/pkg/registry/core/namespace"
	noderegistry "k8s.io/kubernetes/pkg/registry/core/node"
	"k8s.io/kubernetes/pkg/registry/core/persistentvolume"
	"k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim"
	"k8s.io/kubernetes/pkg/registry/core/pod"
	"k8s.io/kubernetes/pkg/registry/core/podtemplate"
	"k8s.io/kubernetes/pkg/registry/core/replicationcontroller"
	"k8s.io/kubernetes/pkg/registry/core/resourcequota"
	"k8s.io/kubernetes/pkg/registry/core/secret"
	"k8s.io/kubernetes/pkg/registry/core/service"
	"k8s.io/kubernetes/pkg/registry/core/serviceaccount"
	"k8s.io/kubernetes/pkg/registry/discovery/endpointslice"
	"k8s.io/kubernetes/pkg/registry/flowcontrol/flowschema"
	"k8s.io/kubernetes/pkg/registry/flowcontrol/prioritylevelconfiguration"
	"k8s.io/kubernetes/pkg/registry/networking/ingress"
	"k8s.io/kubernetes/pkg/registry/networking/ingressclass"
	"k8s.io/kubernetes/pkg/registry/networking/ipaddress"
	"k8s.io/kubernetes/pkg/registry/networking/networkpolicy"
	"k8s.io/kubernetes/pkg/registry/networking/servicecidr"
	"k8s.io/kubernetes/pkg/registry/node/runtimeclass"
	"k8s.io/kubernetes/pkg/registry/policy/poddisruptionbudget"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrole"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrolebinding"
	"k8s.io/kubernetes/pkg/registry/rbac/role"
	"k8s.io/kubernetes/pkg/registry/rbac/rolebinding"
	"k8s.io/kubernetes/pkg/registry/resource/deviceclass"
	"k8s.io/kubernetes/pkg/registry/resource/devicetaintrule"
	"k8s.io/kubernetes/pkg/registry/resource/resourceclaim"
	"k8s.io/kubernetes/pkg/registry/resource/resourceclaimtemplate"
	"k8s.io/kubernetes/pkg/registry/resource/resourceslice"
	"k8s.io/kubernetes/pkg/registry/scheduling/podgroup"
	"k8s.io/kubernetes/pkg/registry/scheduling/priorityclass"
	"k8s.io/kubernetes/pkg/registry/scheduling/workload"
	"k8s.io/kubernetes/pkg/registry/storage/csidriver"
	"k8s.io/kubernetes/pkg/registry/storage/csinode"
	"k8s.io/kubernetes/pkg/registry/storage/csistoragecapacity"
	"k8s.io/kubernetes/pkg/registry/storage/storageclass"
	"k8s.io/kubernetes/pkg/registry/storage/volumeattachment"
	"k8s.io/kubernetes/pkg/registry/storage/volumeattributesclass"
	"k8s.io/kubernetes/pkg/registry/storagemigration/storagemigration"

	// These put each group's types, defaults and conversions into legacyscheme.
	_ "k8s.io/kubernetes/pkg/apis/admissionregistration/install"
	_ "k8s.io/kubernetes/pkg/apis/apps/install"
	_ "k8s.io/kubernetes/pkg/apis/autoscaling/install"
	_ "k8s.io/kubernetes/pkg/apis/batch/install"
	_ "k8s.io/kubernetes/pkg/apis/certificates/install"
	_ "k8s.io/kubernetes/pkg/apis/coordination/install"
	_ "k8s.io/kubernetes/pkg/apis/core/install"
	_ "k8s.io/kubernetes/pkg/apis/discovery/install"
	_ "k8s.io/kubernetes/pkg/apis/events/install"
	_ "k8s.io/kubernetes/pkg/apis/flowcontrol/install"
	_ "k8s.io/kubernetes/pkg/apis/networking/install"
	_ "k8s.io/kubernetes/pkg/apis/node/install"
	_ "k8s.io/kubernetes/pkg/apis/policy/install"
	_ "k8s.io/kubernetes/pkg/apis/rbac/install"
	_ "k8s.io/kubernetes/pkg/apis/resource/install"
	_ "k8s.io/kubernetes/pkg/apis/scheduling/install"
	_ "k8s.io/kubernetes/pkg/apis/storage/install"
	_ "k8s.io/kubernetes/pkg/apis/storagemigration/install"
)

// A strategy is how the API server prepares and validates one kind.
type strategy interface {
	rest.RESTCreateStrategy
	rest.RESTUpdateStrategy
}

// extensionScheme has the kinds that the API server delegates to its two inner servers.
var extensionScheme = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	apiextensionsinstall.Install(scheme)
	apiregistrationinstall.Install(scheme)
	return scheme
})

func schemeOf(group string) *runtime.Scheme {
	if group == "apiextensions.k8s.io" || group == "apiregistration.k8s.io" {
		return extensionScheme()
	}
	return legacyscheme.Scheme
}

// strategies has the strategy of each built-in kind, by KIND.GROUP.
var strategies = sync.OnceValue(func() map[string]strategy {
	return map[string]strategy{
		"ConfigMap":             configmap.Strategy,
		"Endpoints":             endpoint.Strategy,
		"Event":                 event.Strategy,
		"LimitRange":            limitrange.Strategy,
		"Namespace":             namespace.Strategy,
		"Node":                  noderegistry.Strategy,
		"PersistentVolume":      persistentvolume.Strategy,
		"PersistentVolumeClaim": persistentvolumeclaim.Strategy,
		"Pod":                   pod.Strategy,
		"PodTemplate":           podtemplate.Strategy,
		"ReplicationController": replicationcontroller.Strategy,
		"ResourceQuota":         resourcequota.Strategy,
		"Secret":                secret.Strategy,
		"Service":               service.Strategy,
		"ServiceAccount":        serviceaccount.Strategy,

		"MutatingAdmissionPolicy.admissionregistration.k8s.io": mutatingadmissionpolicy.NewStrategy(nil, nil),
		"MutatingAdmissionPolicyBinding.admissionregistration.k8s.io": mutatingadmissionpolicybinding.NewStrategy(nil,
			nil, unasked),
		"MutatingWebhookConfiguration.admissionregistration.k8s.io": mutatingwebhookconfiguration.Strategy,
		"ValidatingAdmissionPolicy.admissionregistration.k8s.io": validatingadmissionpolicy.NewStrategy(nil,
			nil),
		"ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io": validatingadmissionpolicybinding.NewStrategy(
			nil, nil, unasked),
		"ValidatingWebhookConfiguration.admissionregistration.k8s.io": validatingwebhookconfiguration.Strategy,

		"ControllerRevision.apps": controllerrevision.Strategy,
		"DaemonSet.apps":          daemonset.Strategy,
		"Deployment.apps":         deployment.Strategy,
		"ReplicaSet.apps":         replicaset.Strategy,
		"StatefulSet.apps":        statefulset.Strategy,

		"HorizontalPodAutoscaler.autoscaling": horizontalpodautoscaler.Strategy,

		"CronJob.batch": cronjob.Strategy,
		"Job.batch":     job.Strategy,

		"CertificateSigningRequest.certificates.k8s.io": certificates.Strategy,
		"ClusterTrustBundle.certificates.k8s.io":        clustertrustbundle.Strategy,

		"Lease.coordination.k8s.io":          lease.Strategy,
		"LeaseCandidate.coordination.k8s.io": leasecandidate.Strategy,

		"EndpointSlice.discovery.k8s.io": endpointslice.Strategy,

		"Event.events.k8s.io": event.Strategy,

		"FlowSchema.flowcontrol.apiserver.k8s.io":                 flowschema.Strategy,
		"PriorityLevelConfiguration.flowcontrol.apiserver.k8s.io": prioritylevelconfiguration.Strategy,

		"Ingress.networking.k8s.io":       ingress.Strategy,
		"IngressClass.networking.k8s.io":  ingressclass.Strategy,
		"IPAddress.networking.k8s.io":     ipaddress.Strategy,
		"NetworkPolicy.networking.k8s.io": networkpolicy.Strategy,
		"ServiceCIDR.networking.k8s.io":   servicecidr.Strategy,

		"RuntimeClass.node.k8s.io": runtimeclass.Strategy,

		"PodDisruptionBudget.policy": poddisruptionbudget.Strategy,

		"ClusterRole.rbac.authorization.k8s.io":        clusterrole.Strategy,
		"ClusterRoleBinding.rbac.authorization.k8s.io": clusterrolebinding.Strategy,
		"Role.rbac.authorization.k8s.io":               role.Strategy,
		"RoleBinding.rbac.authorization.k8s.io":        rolebinding.Strategy,

		"DeviceClass.resource.k8s.io":           deviceclass.Strategy,
		"DeviceTaintRule.resource.k8s.io":       devicetaintrule.Strategy,
		"ResourceClaim.resource.k8s.io":         resourceclaim.NewStrategy(adminNamespaces{}, nil),
		"ResourceClaimTemplate.resource.k8s.io": resourceclaimtemplate.NewStrategy(adminNamespaces{}),
		"ResourceSlice.resource.k8s.io":         resourceslice.Strategy,

		"PriorityClass.scheduling.k8s.io": priorityclass.Strategy,
		"Workload.scheduling.k8s.io":      workload.Strategy,
		"PodGroup.scheduling.k8s.io":      podgroup.NewStrategy(),

		"CSIDriver.storage.k8s.io":             csidriver.Strategy,
		"CSINode.storage.k8s.io":               csinode.Strategy,
		"CSIStorageCapacity.storage.k8s.io":    csistoragecapacity.Strategy,
		"StorageClass.storage.k8s.io":          storageclass.Strategy,
		"VolumeAttachment.storage.k8s.io":      volumeattachment.Strategy,
		"VolumeAttributesClass.storage.k8s.io": volumeattributesclass.Strategy,

		"StorageVersionMigration.storagemigration.k8s.io": storagemigration.Strategy,

		"CustomResourceDefinition.apiextensions.k8s.io": customresourcedefinition.NewStrategy(extensionScheme()),
		"APIService.apiregistration.k8s.io":             apiservice.NewStrategy(extensionScheme()),
	}
})

// adminNamespaces stands for the namespaces that a claim's strategy asks about. Each is
// taken to allow admin access to devices.
type adminNamespaces struct{ typedcorev1.NamespaceInterface }

func (adminNamespaces) Get(context.Context, string, metav1.GetOptions) (*corev1.Namespace, error) {
	labels := map[string]string{"resource.kubernetes.io/admin-access": "true"}
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: labels}}, nil
}

// unasked is for a binding's strategy, which refuses any paramRef without a resolver,
// though it asks that only on behalf of an authorizer.
var unasked resolver.ResourceResolverFunc
