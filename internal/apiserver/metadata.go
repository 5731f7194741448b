package apiserver

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/preflux/preflux/object"
)

func checkMetadata(n *node, o *object.Object, described *shape) {
	n.get("name").required().is(nameSyntax(o, n.minor))
	// The server ignores the namespace of an object that has none.
	if !ClusterScoped(o.Group(), o.Kind) && (described.custom == nil || !described.custom.whole.clusterScoped) {
		n.get("namespace").is(dnsLabel)
	}
	checkLabelsAndAnnotations(n)
	n.get("finalizers").each(labelKey)
	for finalizer := range n.get("finalizers").children() {
		if name := finalizer.text(); strictFinalizers(o) && name != "" && !strings.Contains(name, "/") &&
			name != "kubernetes" && name != "orphan" && name != "foregroundDeletion" {
			finalizer.reject("must have a prefix such as example.com/")
		}
	}
	for owner := range n.get("ownerReferences").children() {
		owner.require("apiVersion", "kind", "name", "uid")
	}
	n.get("uid").forbidden("on an object that does not exist yet")
	if fields := n.get("managedFields"); fields.set() {
		fields.refuse("must not be set in a server-side apply").Hint = "remove what was copied from a live object"
	}
}

func strictFinalizers(o *object.Object) bool {
	return o.Group() == "" || o.Group() == "apps" || o.Group() == "batch"
}

func nameSyntax(o *object.Object, minor int) syntax {
	switch o.Group() + "/" + o.Kind {
	case "/Namespace", "apps/StatefulSet":
		return dnsLabel
	case "/Service":
		return serviceName(minor)
	case "rbac.authorization.k8s.io/Role", "rbac.authorization.k8s.io/ClusterRole",
		"rbac.authorization.k8s.io/RoleBinding", "rbac.authorization.k8s.io/ClusterRoleBinding",
		"policy/PodDisruptionBudget", "apiregistration.k8s.io/APIService", "/Event", "storage.k8s.io/CSIDriver",
		"certificates.k8s.io/CertificateSigningRequest", "certificates.k8s.io/ClusterTrustBundle",
		"networking.k8s.io/IPAddress", "coordination.k8s.io/LeaseCandidate":
		return pathSegment
	}
	return dnsSubdomain
}

func checkLabelsAndAnnotations(metadata *node) {
	checkLabels(metadata.get("labels"))
	annotations, size := metadata.get("annotations"), 0
	for annotation := range annotations.children() {
		annotation.keyIs(annotationKey)
		size += len(annotation.step) + len(annotation.text())
	}
	if size > validation.TotalAnnotationSizeLimitB {
		annotations.refuse("hold %d bytes, but may hold at most %d", size, validation.TotalAnnotationSizeLimitB)
	}
}

func checkLabels(n *node) {
	for label := range n.children() {
		label.keyIs(labelKey)
		label.is(labelValue)
	}
}

func checkSelector(n *node) {
	checkLabels(n.get("matchLabels"))
	for requirement := range n.get("matchExpressions").children() {
		requirement.get("operator").among("In", "NotIn", "Exists", "DoesNotExist")
		checkRequirement(requirement)
		for value := range requirement.get("values").children() {
			value.is(labelValue)
		}
	}
}

// checkRequirement checks an expression of a label or node selector.
func checkRequirement(n *node) {
	n.get("key").required().is(labelKey)
	switch operator := n.get("operator").required().text(); operator {
	case "In", "NotIn", "Gt", "Lt":
		n.require("values")
	case "Exists", "DoesNotExist":
		n.get("values").forbidden("with the operator " + operator)
	}
}
