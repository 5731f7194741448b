package apiserver

import (
	"slices"
	"strings"

	"github.com/preflux/preflux/object"
)

const rbacGroup = "rbac.authorization.k8s.io"

func clusterRules() rules {
	return rules{
		"rbac/v1.PolicyRule":         checkPolicyRule,
		"rbac/v1.RoleBinding":        func(n *node) { checkRoleRef(n.get("roleRef"), "Role", "ClusterRole") },
		"rbac/v1.ClusterRoleBinding": func(n *node) { checkRoleRef(n.get("roleRef"), "ClusterRole") },
		"rbac/v1.AggregationRule":    requires("clusterRoleSelectors"),
		"rbac/v1.Subject":            checkSubject,

		"admissionregistration/v1.ValidatingWebhook": checkWebhook,
		"admissionregistration/v1.MutatingWebhook":   checkWebhook,
		"admissionregistration/v1.WebhookClientConfig": func(n *node) {
			n.exactlyOne("url", "service")
			if url := n.get("url"); url.set() && !strings.HasPrefix(strings.ToLower(url.text()), "https://") {
				url.refuse("must begin with https://")
			}
		},
		"admissionregistration/v1.ServiceReference": func(n *node) {
			n.require("name", "namespace")
			n.get("path").is(absolutePath)
			n.get("port").port()
		},
		"admissionregistration/v1.RuleWithOperations": requires("operations", "apiGroups", "apiVersions",
			"resources"),
		"admissionregistration/v1.NamedRuleWithOperations": requires("operations", "apiGroups", "apiVersions",
			"resources"),
		"admissionregistration/v1.Validation": requires("expression"),
		"admissionregistration/v1.ValidatingAdmissionPolicy": func(n *node) {
			n.get("spec", "matchConstraints", "resourceRules").required()
		},
		"admissionregistration/v1.ValidatingAdmissionPolicyBinding": func(n *node) {
			n.get("spec").required().require("policyName", "validationActions")
		},

		"scheduling/v1.PriorityClass": func(n *node) {
			const highest = 1_000_000_000
			if name := n.get("metadata", "name"); name.value != "system-node-critical" &&
				name.value != "system-cluster-critical" && !name.unknown() {
				if strings.HasPrefix(name.text(), "system-") {
					name.reject("must not begin with system-")
				}
				if value, _ := n.get("value").integer(); value > highest {
					n.get("value").reject("must be at most %d", highest)
				}
			}
		},
		"node/v1.RuntimeClass":                      func(n *node) { n.get("handler").required().is(dnsLabel) },
		"core/v1.LimitRangeSpec":                    func(n *node) { n.get("limits").distinctAt("type") },
		"core/v1.LimitRangeItem":                    checkLimits,
		"core/v1.ResourceQuotaSpec":                 checkQuota,
		"apiextensions/v1.CustomResourceDefinition": checkDefinition,
	}
}

func checkLimits(n *node) {
	if kind := n.get("type").required(); !strings.Contains(kind.text(), "/") {
		kind.among("Container", "Pod", "PersistentVolumeClaim")
	}
	ascending := []string{"min", "defaultRequest", "default", "max"}
	for i, bound := range ascending {
		for amount := range n.get(bound).children() {
			if !isContainerResource(amount.step) && amount.step != "storage" {
				amount.refuse("is not a resource that can be limited")
			}
			low, known := amount.quantity()
			for _, above := range ascending[i+1:] {
				if high, set := n.get(above, amount.step).quantity(); known && set && low.Cmp(high) > 0 {
					amount.reject("must not exceed %s", above)
					break
				}
			}
		}
	}
}

func checkQuota(n *node) {
	counted := []string{"pods", "services", "services.nodeports", "services.loadbalancers", "secrets", "configmaps",
		"persistentvolumeclaims", "replicationcontrollers", "resourcequotas", "storage"}
	for amount := range n.get("hard").children() {
		name := strings.TrimPrefix(strings.TrimPrefix(amount.step, "requests."), "limits.")
		if !isContainerResource(name) && !slices.Contains(counted, name) {
			amount.refuse("is not a resource that a quota can limit").Hint = "count other objects as in " +
				"count/deployments.apps"
		} else if quantity, _ := amount.quantity(); quantity.Sign() < 0 {
			amount.reject("must not be negative")
		}
	}
}

func checkPolicyRule(n *node) {
	n.require("verbs")
	urls := n.get("nonResourceURLs")
	switch {
	case !urls.set():
		if groups := n.get("apiGroups"); !groups.set() {
			groups.refuse("is required").Hint = `the core group is written [""]`
		}
		n.require("resources")
	case object.String(n.root().value, "kind") == "Role":
		urls.forbidden("in a Role")
	case n.get("apiGroups").set() || n.get("resources").set() || n.get("resourceNames").set():
		urls.forbidden("in a rule about resources")
	}
}

func checkRoleRef(n *node, kinds ...string) {
	n.required().get("kind").required().among(kinds...)
	n.get("name").required().is(pathSegment)
	n.get("apiGroup").among(rbacGroup)
}

func checkSubject(n *node) {
	name, kind := n.get("name").required(), n.get("kind").required()
	kind.among("ServiceAccount", "User", "Group")
	switch kind.value {
	case "ServiceAccount":
		name.is(dnsSubdomain)
		n.get("apiGroup").forbidden("for a ServiceAccount")
		if object.String(n.root().value, "kind") == "ClusterRoleBinding" {
			n.require("namespace")
		}
	case "User", "Group":
		n.get("apiGroup").among(rbacGroup)
	}
}

func checkWebhook(n *node) {
	n.require("clientConfig", "sideEffects", "admissionReviewVersions")
	if name := n.get("name").required().is(dnsSubdomain); name.set() && strings.Count(name.text(), ".") < 2 {
		name.reject("must have at least three parts, as in hook.example.com")
	}
	if effects := n.get("sideEffects"); effects.value == "Unknown" || effects.value == "Some" {
		effects.among("None", "NoneOnDryRun")
	}
	n.get("admissionReviewVersions").each(dns1035Label)
	n.get("timeoutSeconds").between(1, 30)
}

// checkDefinition looks at a CustomResourceDefinition but not into its schemas,
// which are seldom written by hand and would take long to parse.
func checkDefinition(n *node) {
	spec := n.get("spec").required()
	group := spec.get("group").required().is(dnsSubdomain)
	plural := spec.get("names", "plural").required().is(dns1035Label)
	if kind := spec.get("names", "kind").required(); kind.set() &&
		len(dns1035Label.faults(strings.ToLower(kind.text()))) > 0 {
		kind.reject("must have only letters, digits and '-', and begin with a letter")
	}
	spec.get("names", "singular").is(dns1035Label)
	spec.get("names", "shortNames").each(dns1035Label)
	spec.get("scope").required().among("Namespaced", "Cluster")
	if group.set() && !strings.Contains(group.text(), ".") {
		group.reject("must be a domain with at least one dot")
	}
	if name := n.get("metadata", "name"); group.set() && plural.set() && !group.unknown() && !plural.unknown() &&
		name.text() != plural.text()+"."+group.text() {
		name.reject("must be %s.%s, its plural and group", plural.text(), group.text())
	}
	versions, names, stored := spec.get("versions").required(), map[string]bool{}, 0
	for version := range versions.children() {
		version.get("name").required().is(dns1035Label).distinct(names)
		version.require("schema")
		if storage := version.get("storage"); storage.unknown() {
			return
		} else if storage.value == true {
			stored++
		}
	}
	if versions.set() && stored != 1 {
		versions.refuse("has %d versions with storage: true, but must have one", stored)
	}
}
