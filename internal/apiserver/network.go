package apiserver

import (
	"cmp"
	"strings"

	netutils "k8s.io/utils/net"
)

func networkRules() rules {
	return rules{
		"core/v1.Service":     requires("spec"),
		"core/v1.ServiceSpec": checkService,
		"core/v1.ServicePort": func(n *node) {
			n.get("name").is(dnsLabel)
			n.get("port").required().port()
			if port, _ := n.get("nodePort").integer(); port > 0 {
				n.get("nodePort").port()
			}
			n.get("appProtocol").notEmpty().is(labelKey)
			if target := n.get("targetPort"); target.value != n.get("port").value {
				target.optionalPort()
			}
		},
		"core/v1.EndpointAddress":   func(n *node) { n.get("ip").required().is(ipAddress) },
		"core/v1.EndpointPort":      requiresPort,
		"discovery/v1.EndpointPort": func(n *node) { n.get("name").is(dnsLabel) },
		"discovery/v1.EndpointSlice": func(n *node) {
			kind := n.get("addressType").required()
			kind.among("IPv4", "IPv6", "FQDN")
			n.get("ports").distinctAt("name")
			for endpoint := range n.get("endpoints").children() {
				if addresses := endpoint.get("addresses").required(); strings.HasPrefix(kind.text(), "IPv") {
					addresses.each(ipAddress)
				}
			}
		},

		"networking/v1.Ingress": requires("spec"),
		"networking/v1.IngressSpec": func(n *node) {
			if !n.get("rules").set() && !n.get("defaultBackend").set() {
				n.refuse("must set rules or defaultBackend")
			}
			class := n.get("ingressClassName").notEmpty().is(dnsSubdomain)
			annotation := n.root().get("metadata", "annotations", "kubernetes.io/ingress.class")
			if class.set() && annotation.present() && !class.unknown() && annotation.text() != class.text() {
				annotation.reject("must equal spec.ingressClassName").Hint = "remove the annotation"
			}
		},
		"networking/v1.IngressRule": func(n *node) {
			if host := n.get("host"); netutils.ParseIPSloppy(host.text()) != nil {
				host.reject("must be a name, not an IP address")
			} else {
				checkHost(host)
			}
		},
		"networking/v1.IngressTLS": func(n *node) {
			for host := range n.get("hosts").children() {
				checkHost(host.required())
			}
			n.get("secretName").is(dnsSubdomain)
		},
		"networking/v1.HTTPIngressRuleValue": requires("paths"),
		"networking/v1.HTTPIngressPath":      checkIngressPath,
		"networking/v1.IngressBackend":       func(n *node) { n.exactlyOne("service", "resource") },
		"networking/v1.IngressServiceBackend": func(n *node) {
			n.get("name").required().is(serviceName(n.minor))
			port := n.get("port").required()
			port.get("name").is(portName)
			if number := port.get("number"); !number.zero() || !port.get("name").set() {
				port.exactlyOne("name", "number")
				number.port()
			}
		},
		"networking/v1.IngressClass": func(n *node) { n.get("spec", "controller").required() },

		"networking/v1.NetworkPolicyPort": func(n *node) {
			port, end := n.get("port"), n.get("endPort")
			port.notEmpty().port()
			if first, numbered := port.integer(); numbered {
				end.between(first, 65535)
			} else if !port.unknown() {
				end.forbidden("unless port is a number")
			}
		},
		"networking/v1.NetworkPolicyPeer": func(n *node) {
			if n.atMostOne("ipBlock", "podSelector")+n.atMostOne("ipBlock", "namespaceSelector") == 0 {
				n.refuse("must set podSelector, namespaceSelector or ipBlock")
			}
		},
		"networking/v1.IPBlock": checkIPBlock,
	}
}

func serviceName(minor int) syntax {
	if minor < 36 { // RelaxedServiceNameValidation
		return dns1035Label
	}
	return dnsLabel
}

func checkHost(n *node) {
	if strings.Contains(n.text(), "*") {
		n.is(wildcardHost)
	} else {
		n.is(dnsSubdomain)
	}
}

func checkService(n *node) {
	checkLabels(n.get("selector"))
	n.get("externalIPs").each(ipAddress)
	n.get("ipFamilies").distinctAt()
	ports, names := n.get("ports"), map[string]bool{}
	for port := range ports.children() {
		if name := port.get("name"); ports.length() > 1 && !name.set() {
			name.refuse("is required when a Service has several ports")
		} else {
			name.distinct(names)
		}
	}
	address := n.get("clusterIP")
	if !address.set() {
		address = n.get("clusterIPs", "0")
	}
	headless := address.value == "None"
	if !headless {
		address.is(ipAddress)
	}
	if n.get("type").unknown() {
		return
	}
	kind := cmp.Or(n.get("type").text(), "ClusterIP")
	forKind := "on a Service of type " + kind
	switch kind {
	case "ExternalName":
		if name := n.get("externalName").required(); len(dnsSubdomain.faults(strings.TrimSuffix(name.text(),
			"."))) > 0 {
			name.is(dnsSubdomain)
		}
		address.forbidden(forKind)
		n.get("ipFamilies").forbidden(forKind)
		n.get("ipFamilyPolicy").forbidden(forKind)
	case "ClusterIP":
		for port := range ports.children() {
			if nodePort := port.get("nodePort"); !nodePort.zero() {
				nodePort.forbidden(forKind)
			}
		}
	case "NodePort", "LoadBalancer":
		if headless {
			address.reject("must not be %s", forKind)
		}
	default:
		return
	}
	if kind != "ExternalName" && !headless && !address.unknown() {
		ports.required()
	}
	if kind == "ExternalName" || kind == "ClusterIP" && !n.get("externalIPs").set() {
		n.get("externalTrafficPolicy").forbidden(forKind)
	}
	if kind != "LoadBalancer" {
		for _, name := range []string{
			"loadBalancerSourceRanges", "loadBalancerClass", "allocateLoadBalancerNodePorts",
		} {
			n.get(name).forbidden(forKind)
		}
		return
	}
	n.get("loadBalancerClass").notEmpty().is(labelKey)
	for source := range n.get("loadBalancerSourceRanges").children() {
		if len(ipRange.faults(strings.TrimSpace(source.text()))) > 0 {
			source.required().is(ipRange)
		}
	}
}

func checkIngressPath(n *node) {
	n.require("pathType", "backend")
	path := n.get("path").is(absolutePath)
	if kind := n.get("pathType").text(); kind == "Exact" || kind == "Prefix" {
		path.required()
		for _, part := range []string{"//", "/./", "/../", "%2f", "%2F"} {
			if strings.Contains(path.text(), part) {
				path.reject("must not have %s in it", part)
			}
		}
		if strings.HasSuffix(path.text(), "/.") || strings.HasSuffix(path.text(), "/..") {
			path.reject("must not end in /. or /..")
		}
	}
}

func checkIPBlock(n *node) {
	_, block, err := netutils.ParseCIDRSloppy(n.get("cidr").required().is(ipRange).text())
	n.get("except").each(ipRange)
	if err != nil {
		return
	}
	outer, _ := block.Mask.Size()
	for except := range n.get("except").children() {
		if _, inner, err := netutils.ParseCIDRSloppy(except.text()); err == nil {
			if size, _ := inner.Mask.Size(); !block.Contains(inner.IP) || size <= outer {
				except.reject("must be a smaller range inside cidr")
			}
		}
	}
}
