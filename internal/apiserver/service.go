package apiserver

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/core"
	netutils "k8s.io/utils/net"
)

// A Service's strategy expects the addresses and ports that its storage has allocated. That
// storage needs etcd, so this file stands in for it. The cluster is taken to have whichever
// IP families a Service asks for. See pkg/registry/core/service/storage in Kubernetes.

// allocatedPort stands for any node port. It is outside the range that a Service can ask for.
const allocatedPort = 40000

// allocate fills in what the server chooses. old is nil for a new Service.
func allocate(service, old *core.Service) field.ErrorList {
	spec := &service.Spec
	if old != nil {
		keepAllocated(spec, &old.Spec)
	}
	if spec.ClusterIP != "" && len(spec.ClusterIPs) == 0 {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
	if needsHealthCheckPort(spec) && spec.HealthCheckNodePort == 0 {
		spec.HealthCheckNodePort = allocatedPort
	}
	for i := range spec.Ports {
		if needsNodePorts(spec) && spec.Ports[i].NodePort == 0 {
			spec.Ports[i].NodePort = unusedPort(spec)
		}
	}
	if spec.Type == core.ServiceTypeExternalName {
		return nil
	}
	return allocateAddresses(spec)
}

func allocateAddresses(spec *core.ServiceSpec) field.ErrorList {
	if spec.IPFamilyPolicy == nil {
		spec.IPFamilyPolicy = new(core.IPFamilyPolicySingleStack)
		if spec.ClusterIP == core.ClusterIPNone && len(spec.Selector) == 0 {
			spec.IPFamilyPolicy = new(core.IPFamilyPolicyRequireDualStack)
		}
	}
	var errs field.ErrorList
	if *spec.IPFamilyPolicy == core.IPFamilyPolicySingleStack && max(len(spec.ClusterIPs), len(spec.IPFamilies)) > 1 {
		errs = append(errs, field.Invalid(field.NewPath("spec", "ipFamilyPolicy"), *spec.IPFamilyPolicy,
			"must be RequireDualStack or PreferDualStack when there are two families or addresses"))
	}
	for _, address := range spec.ClusterIPs[min(len(spec.IPFamilies), len(spec.ClusterIPs)):] {
		family := core.IPv4Protocol
		if netutils.IsIPv6String(address) {
			family = core.IPv6Protocol
		}
		spec.IPFamilies = append(spec.IPFamilies, family)
	}
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []core.IPFamily{core.IPv4Protocol}
	}
	if len(spec.ClusterIPs) == 0 && spec.ClusterIP == "" {
		// These are reserved for documentation, so no Service asks for them.
		spec.ClusterIP = "192.0.2.1"
		if spec.IPFamilies[0] == core.IPv6Protocol {
			spec.ClusterIP = "2001:db8::1"
		}
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
	return errs
}

// keepAllocated carries over what an update leaves out, and still needs.
func keepAllocated(spec, old *core.ServiceSpec) {
	if spec.Type != core.ServiceTypeExternalName && old.Type != core.ServiceTypeExternalName && spec.ClusterIP == "" {
		spec.ClusterIP = old.ClusterIP
	}
	switch {
	case spec.ClusterIP == old.ClusterIP && len(spec.ClusterIPs) == 0:
		spec.ClusterIPs = old.ClusterIPs
	case spec.ClusterIP != old.ClusterIP && slices.Equal(spec.ClusterIPs, old.ClusterIPs):
		spec.ClusterIPs = nil
	}
	if needsHealthCheckPort(spec) && spec.HealthCheckNodePort == 0 {
		spec.HealthCheckNodePort = old.HealthCheckNodePort
	}
	// Going back to one stack gives up the second family, unless that was asked for anew.
	isSingle := spec.IPFamilyPolicy != nil && *spec.IPFamilyPolicy == core.IPFamilyPolicySingleStack
	if isSingle && len(spec.ClusterIPs) > 1 && slices.Equal(spec.ClusterIPs, old.ClusterIPs) {
		spec.ClusterIPs = spec.ClusterIPs[:1]
	}
	if isSingle && len(spec.IPFamilies) > 1 && slices.Equal(spec.IPFamilies, old.IPFamilies) {
		spec.IPFamilies = spec.IPFamilies[:1]
	}
}

func needsNodePorts(spec *core.ServiceSpec) bool {
	optsOut := spec.AllocateLoadBalancerNodePorts != nil && !*spec.AllocateLoadBalancerNodePorts
	return spec.Type == core.ServiceTypeNodePort || spec.Type == core.ServiceTypeLoadBalancer && !optsOut
}

func needsHealthCheckPort(spec *core.ServiceSpec) bool {
	return spec.Type == core.ServiceTypeLoadBalancer &&
		spec.ExternalTrafficPolicy == core.ServiceExternalTrafficPolicyLocal
}

func unusedPort(spec *core.ServiceSpec) int32 {
	highest := int32(allocatedPort)
	for _, port := range spec.Ports {
		if port.NodePort < 2*allocatedPort {
			highest = max(highest, port.NodePort)
		}
	}
	return highest + 1
}
