package apiserver

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/preflux/preflux/object"
)

// immutableFields returns the fields of a built-in kind that no update may
// change, each with the default that the server gives it after an equals sign.
// A default of ? means that the server picks a value, which stays when the
// field is left out.
func immutableFields(group, kind string) []string {
	switch group + "/" + kind {
	case "apps/Deployment", "apps/DaemonSet", "apps/ReplicaSet":
		return []string{"spec.selector"}
	case "apps/StatefulSet":
		return []string{
			"spec.selector", "spec.serviceName", "spec.podManagementPolicy=OrderedReady", "spec.volumeClaimTemplates",
		}
	case "batch/Job":
		return []string{"spec.selector=?", "spec.template", "spec.completionMode=NonIndexed", "spec.podFailurePolicy",
			"spec.backoffLimitPerIndex", "spec.successPolicy", "spec.managedBy"}
	case "/PersistentVolumeClaim":
		return []string{"spec.accessModes", "spec.selector", "spec.storageClassName=?", "spec.volumeName=?",
			"spec.volumeMode=Filesystem", "spec.dataSource=?", "spec.dataSourceRef=?"}
	case "/PersistentVolume":
		return []string{
			"spec.csi", "spec.nfs", "spec.local", "spec.hostPath", "spec.iscsi", "spec.volumeMode=Filesystem",
			"spec.nodeAffinity=?",
		}
	case "/Service":
		return []string{"spec.clusterIP=?"}
	case "/Secret":
		return []string{"type=Opaque"}
	case rbacGroup + "/RoleBinding", rbacGroup + "/ClusterRoleBinding":
		return []string{"roleRef.kind", "roleRef.name"}
	case "storage.k8s.io/StorageClass":
		return []string{"provisioner", "parameters", "reclaimPolicy=Delete", "volumeBindingMode=Immediate"}
	case "storage.k8s.io/CSIDriver":
		return []string{"spec.attachRequired=true", "spec.volumeLifecycleModes=?"}
	case "storage.k8s.io/VolumeAttributesClass":
		return []string{"driverName", "parameters"}
	case "scheduling.k8s.io/PriorityClass":
		return []string{"value", "preemptionPolicy=PreemptLowerPriority"}
	case "node.k8s.io/RuntimeClass":
		return []string{"handler"}
	case "networking.k8s.io/IngressClass":
		return []string{"spec.controller"}
	case "discovery.k8s.io/EndpointSlice":
		return []string{"addressType"}
	case "resource.k8s.io/ResourceClaim", "resource.k8s.io/ResourceClaimTemplate":
		return []string{"spec"}
	case "apiextensions.k8s.io/CustomResourceDefinition":
		return []string{"spec.scope", "spec.names.kind"}
	}
	return nil
}

// Immutable returns the fields that differ between two versions of an object
// and whose update the server refuses. crd is as for [Server.Validate].
func Immutable(old, updated, crd *object.Object) []object.Path {
	both := &report{placeholders: old.Placeholders.With(updated.Placeholders...)}
	before := &node{report: both, value: old.Outline()}
	after := &node{report: both, value: updated.Outline()}
	described := rootShape(updated.APIVersion, updated.Kind, crd)
	if described.custom != nil {
		if old.APIVersion != updated.APIVersion {
			return nil // only the CRD's webhook could convert one to the other
		}
		admit(object.Map(before.value), described)
		admit(object.Map(after.value), described)
		return slices.CompactFunc(brokenTransitions(before.value, after, described), slices.Equal)
	}
	// Helm's objects are not normalised, and stringData has to meet data.
	before.value, _ = Normalize(object.Map(before.value))
	after.value, _ = Normalize(object.Map(after.value))

	var changed []object.Path
	for _, field := range slices.Concat(immutableFields(updated.Group(), updated.Kind),
		immutableByState(before, after, updated)) {
		name, fallback, _ := strings.Cut(field, "=")
		at := object.Path(strings.Split(name, "."))
		was, is := before.get(at...), after.get(at...)
		// A placeholder has the same text on both sides, unless the variable is another.
		if !slices.Equal(was.heldPlaceholders(), is.heldPlaceholders()) ||
			fallback == "?" && (!was.set() || !is.set()) {
			continue
		}
		if !reflect.DeepEqual(significant(was.value, described.at(at), fallback),
			significant(is.value, described.at(at), fallback)) {
			changed = append(changed, at)
		}
	}
	return changed
}

func (n *node) heldPlaceholders() object.Placeholders {
	text, _ := object.EncodeJSON(n.value) // It was decoded from JSON.
	return n.placeholders.Within(string(text))
}

// immutableByState is like [immutableFields], for those that other fields freeze.
func immutableByState(before, after *node, o *object.Object) []string {
	stays := func(value any, steps ...string) bool {
		return before.get(steps...).value == value && after.get(steps...).value == value
	}
	switch {
	case (o.Is("", "ConfigMap") || o.Is("", "Secret")) && before.get("immutable").value == true:
		return []string{"immutable", "data", "binaryData"}
	case o.Is("", "Service") && stays("LoadBalancer", "spec", "type"):
		return []string{"spec.loadBalancerClass"}
	case o.Is("", "Service") && after.get("spec", "clusterIP").value == "None" &&
		!before.get("spec", "clusterIP").set() &&
		before.get("spec", "type").value != "ExternalName":
		return []string{"spec.clusterIP"}
	case o.Is("batch", "Job") && !stays("Indexed", "spec", "completionMode"):
		return []string{"spec.completions=1"}
	case o.Is("", "PersistentVolumeClaim"):
		was, wasKnown := before.get("spec", "resources", "requests", "storage").quantity()
		is, isKnown := after.get("spec", "resources", "requests", "storage").quantity()
		if wasKnown && isKnown && is.Cmp(was) < 0 {
			return []string{"spec.resources.requests.storage"}
		}
	}
	return nil
}

// serverDefault returns the default of a field inside one that is immutable.
func serverDefault(owner, field string) string {
	switch strings.TrimPrefix(owner, "core/v1.") + "." + field {
	case "PersistentVolumeClaimSpec.volumeMode":
		return "Filesystem"
	case "PodSpec.dnsPolicy":
		return "ClusterFirst"
	case "PodSpec.schedulerName":
		return "default-scheduler"
	case "PodSpec.terminationGracePeriodSeconds":
		return "30"
	case "Container.terminationMessagePath":
		return "/dev/termination-log"
	case "Container.terminationMessagePolicy":
		return "File"
	case "ContainerPort.protocol":
		return "TCP"
	case "ObjectFieldSelector.apiVersion", "PersistentVolumeClaim.apiVersion":
		return "v1"
	case "PersistentVolumeClaim.kind":
		return "PersistentVolumeClaim"
	case "ConfigMapVolumeSource.defaultMode", "SecretVolumeSource.defaultMode", "ProjectedVolumeSource.defaultMode":
		return "420"
	}
	return ""
}

// significant returns a value without what makes no difference to the server:
// empty fields, defaults and the spelling of quantities.
func significant(value any, s *shape, fallback string) any {
	n := &node{report: &report{}, value: value}
	if quantity, ok := n.quantity(); s.form == quantityForm && ok {
		return resource.NewMilliQuantity(quantity.MilliValue(), resource.DecimalSI).String()
	}
	switch value.(type) {
	case map[string]any, []any:
	default:
		if !n.set() || fallback != "" && fmt.Sprint(value) == fallback {
			return nil
		}
		return value
	}
	kept := map[string]any{}
	for child := range n.children() {
		fallback := serverDefault(s.name, child.step)
		if child.step == "imagePullPolicy" {
			fallback = defaultPullPolicy(n.get("image").text())
		}
		// An entry of a map or list counts even if it is empty.
		if inner := significant(child.value, s.at(object.Path{child.step}), fallback); inner != nil || s.fields == nil {
			kept[child.step] = inner
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return kept
}

func defaultPullPolicy(image string) string {
	name, _, pinned := strings.Cut(image[strings.LastIndexByte(image, '/')+1:], "@")
	if _, tag, _ := strings.Cut(name, ":"); tag == "latest" || tag == "" && !pinned {
		return "Always"
	}
	return "IfNotPresent"
}

// brokenTransitions returns the fields whose rules over oldSelf fail.
func brokenTransitions(old any, n *node, s *shape) (broken []object.Path) {
	if s == nil || s.custom == nil || !s.custom.ruled || !s.form.takes(old) && s.form != anyForm || old == nil ||
		n.value == nil || reflect.DeepEqual(old, n.value) {
		return nil
	}
	for _, err := range evaluate(n, old, s, comparesWithOld) {
		if !strings.Contains(err.Detail, " evaluating rule: ") {
			broken = append(broken, n.locate(err.Field).path())
		}
	}
	// The server pairs the items of a list only if they have keys.
	items := map[string]any{}
	for _, item := range object.List(old) {
		if len(s.keys) > 0 {
			identity, _ := s.identity(item)
			items[identity] = item
		}
	}
	for child := range n.children() {
		previous := object.Map(old)[child.step]
		if len(s.keys) > 0 {
			identity, _ := s.identity(child.value)
			previous = items[identity]
		}
		broken = append(broken, brokenTransitions(previous, child, s.child(child.step))...)
	}
	return broken
}

const rbacGroup = "rbac.authorization.k8s.io"

func (n *node) quantity() (resource.Quantity, bool) {
	quantity, err := resource.ParseQuantity(strings.TrimSpace(fmt.Sprint(n.value)))
	return quantity, err == nil
}
