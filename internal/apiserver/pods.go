package apiserver

import (
	"maps"
	"math"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/object"
)

func podRules() rules {
	weighted := func(n *node) { n.get("weight").required().between(1, 100) }
	return rules{
		"core/v1.Pod":     requires("spec"),
		"core/v1.PodSpec": checkPod,
		"core/v1.PodTemplateSpec": func(n *node) {
			checkLabelsAndAnnotations(n.get("metadata"))
			n.require("spec")
		},
		"core/v1.PodSecurityContext": func(n *node) {
			for _, name := range []string{"runAsUser", "runAsGroup", "fsGroup"} {
				n.get(name).between(0, math.MaxInt32)
			}
			n.get("sysctls").distinctAt("name")
			for group := range n.get("supplementalGroups").children() {
				group.between(0, math.MaxInt32)
			}
		},
		"core/v1.Sysctl": func(n *node) { n.get("name").required().is(sysctlName) },
		"core/v1.HostAlias": func(n *node) {
			n.get("ip").required().is(ipAddress)
			n.get("hostnames").each(dnsSubdomain)
		},
		"core/v1.PodDNSConfig": func(n *node) {
			for domain := range n.get("searches").children() {
				domain.required()
			}
			const most = 3
			n.get("nameservers").each(ipAddress)
			if n.get("nameservers").length() > most {
				n.get("nameservers").refuse("may have at most %d items", most)
			}
		},
		"core/v1.PodDNSConfigOption": requires("name"),
		"core/v1.Toleration":         checkToleration,
		"core/v1.NodeSelector":       requires("nodeSelectorTerms"),
		"core/v1.NodeSelectorTerm": func(n *node) {
			for requirement := range n.get("matchExpressions").children() {
				checkRequirement(requirement)
				// What a pod only prefers may name values that no label can have.
				if n.step != "preference" && n.minor >= 33 {
					for value := range requirement.get("values").children() {
						value.is(labelValue)
					}
				}
			}
		},
		"core/v1.PreferredSchedulingTerm": weighted,
		"core/v1.WeightedPodAffinityTerm": func(n *node) { weighted(n); n.require("podAffinityTerm") },
		"core/v1.PodAffinityTerm": func(n *node) {
			n.get("topologyKey").required().is(labelKey)
			n.get("namespaces").each(dnsLabel)
		},
		"core/v1.TopologySpreadConstraint": func(n *node) {
			n.require("topologyKey", "whenUnsatisfiable")
			n.get("maxSkew").required().atLeast(1)
			n.get("minDomains").atLeast(1)
		},
		"core/v1.PodResourceClaim": func(n *node) {
			n.get("name").required().is(dnsLabel)
			n.get("resourceClaimName").is(dnsSubdomain)
			n.get("resourceClaimTemplateName").is(dnsSubdomain)
			if n.minor >= 31 {
				n.exactlyOne("resourceClaimName", "resourceClaimTemplateName")
			}
		},

		"core/v1.Volume": func(n *node) {
			n.get("name").required().is(dnsLabel)
			n.atMostOne(fieldsOf[corev1.VolumeSource]()...)
		},
		"core/v1.ConfigMapVolumeSource":             withMode("name"),
		"core/v1.SecretVolumeSource":                withMode("secretName"),
		"core/v1.ProjectedVolumeSource":             withMode(),
		"core/v1.DownwardAPIVolumeSource":           withMode(),
		"core/v1.ConfigMapProjection":               requires("name"),
		"core/v1.SecretProjection":                  requires("name"),
		"core/v1.PersistentVolumeClaimVolumeSource": requires("claimName"),
		"core/v1.CSIVolumeSource":                   func(n *node) { n.get("driver").required().is(driverName) },
		"core/v1.EphemeralVolumeSource":             requires("volumeClaimTemplate"),
		"core/v1.PersistentVolumeClaimTemplate":     requires("spec"),
		"core/v1.HostPathVolumeSource":              func(n *node) { n.get("path").required().is(noBacksteps) },
		"core/v1.NFSVolumeSource": func(n *node) {
			n.require("server")
			n.get("path").required().is(absolutePath)
		},
		"core/v1.VolumeProjection": func(n *node) {
			n.atMostOne(fieldsOf[corev1.VolumeProjection]()...)
		},
		"core/v1.ServiceAccountTokenProjection": func(n *node) {
			n.get("path").required().is(relativePath)
			n.get("expirationSeconds").between(600, 1<<32)
		},
		"core/v1.KeyToPath": func(n *node) {
			n.require("key")
			n.get("path").required().is(relativePath)
			n.get("mode").fileMode()
		},
		"core/v1.DownwardAPIVolumeFile": func(n *node) {
			n.get("path").required().is(relativePath)
			n.get("mode").fileMode()
			n.exactlyOne("fieldRef", "resourceFieldRef")
			checkFieldPath(n.get("fieldRef", "fieldPath"), "metadata.name", "metadata.namespace", "metadata.uid",
				"metadata.labels", "metadata.annotations")
		},
	}
}

// fieldsOf returns the names of a Go type's fields.
func fieldsOf[T any]() []string {
	return slices.Sorted(maps.Keys(shapeOf(reflect.TypeFor[T]()).fields))
}

func withMode(required ...string) func(*node) {
	return func(n *node) {
		n.require(required...)
		n.get("defaultMode").fileMode()
	}
}

func (n *node) fileMode() {
	if mode, _ := n.integer(); mode < 0 || mode > 0o777 {
		n.reject("must be between 0 and 0777 (511)").Hint = "write an octal mode with a leading zero, as in 0644"
	}
}

func checkPod(n *node) {
	n.require("containers")
	n.get("ephemeralContainers").forbidden("when a pod is created")
	checkLabels(n.get("nodeSelector"))
	for _, name := range []string{"serviceAccountName", "nodeName", "priorityClassName"} {
		n.get(name).is(dnsSubdomain)
	}
	n.get("runtimeClassName").notEmpty().is(dnsSubdomain)
	n.get("hostname").is(dnsLabel)
	n.get("subdomain").is(dnsLabel)
	n.get("activeDeadlineSeconds").between(1, math.MaxInt32)
	if n.get("dnsPolicy").value == "None" {
		n.get("dnsConfig", "nameservers").required()
	}
	if n.get("hostPID").value == true && n.get("shareProcessNamespace").value == true {
		n.get("shareProcessNamespace").reject("must not be when hostPID is true")
	}
	volumes := declaredNames{what: "volume", complete: true}
	volumes.add(n.get("volumes"), "name")
	if root := n.root(); object.String(root.value, "kind") == "StatefulSet" {
		volumes.add(root.get("spec", "volumeClaimTemplates"), "metadata", "name")
	}
	claims := declaredNames{what: "resource claim", complete: true}
	claims.add(n.get("resourceClaims"), "name")
	names := map[string]bool{}
	for _, list := range []string{"containers", "initContainers"} {
		// A duplicate within one list is reported by checkDuplicates.
		earlier := maps.Clone(names)
		for container := range n.get(list).children() {
			if name := container.get("name"); name.set() && earlier[name.text()] {
				name.reject("must differ from the names of the other containers")
			}
			names[container.get("name").text()] = true
			volumes.check(container.get("volumeMounts"))
			volumes.check(container.get("volumeDevices"))
			claims.check(container.get("resources", "claims"))
			checkAgainstPod(container, n)
		}
	}
}

func checkAgainstPod(container, pod *node) {
	for port := range container.get("ports").children() {
		host, _ := port.get("hostPort").integer()
		if inner, known := port.get("containerPort").integer(); known && host != 0 && host != inner &&
			pod.get("hostNetwork").value == true {
			port.get("hostPort").reject("must equal containerPort when hostNetwork is true")
		}
	}
	grace := pod.get("terminationGracePeriodSeconds")
	seconds, set := grace.integer()
	if !set {
		seconds = 30
	}
	for hook := range container.get("lifecycle").children() {
		sleep := hook.get("sleep", "seconds")
		if length, _ := sleep.integer(); length > max(seconds, 0) && !grace.unknown() {
			sleep.reject("must not exceed the pod's terminationGracePeriodSeconds, %d", seconds)
		}
	}
}

// declaredNames are the things of one sort that a pod's containers may refer to.
type declaredNames struct {
	what     string
	names    map[string]bool
	complete bool // none of them is unknown
}

func (d *declaredNames) add(list *node, steps ...string) {
	if d.names == nil {
		d.names = map[string]bool{}
	}
	d.complete = d.complete && !list.unknown()
	for item := range list.children() {
		name := item.get(steps...)
		d.names[name.text()], d.complete = true, d.complete && !name.unknown()
	}
}

func (d *declaredNames) check(uses *node) {
	for use := range uses.children() {
		if name := use.get("name"); d.complete && name.set() && !d.names[name.text()] {
			problem := name.reject("the pod has no %s of that name", d.what)
			problem.Hint = "add the " + d.what + " to the pod, or remove this item"
			if meant := near.Typo(name.text(), slices.Sorted(maps.Keys(d.names))); meant != "" {
				problem.Hint = "did you mean " + meant + "?"
			}
		}
	}
}

func checkToleration(n *node) {
	operator, effect := n.get("operator"), n.get("effect")
	n.get("key").is(labelKey)
	switch {
	case operator.value == "Exists":
		n.get("value").forbidden("with the operator Exists")
	case operator.unknown():
	case !n.get("key").set():
		operator.reject("must be Exists when there is no key")
	default:
		n.get("value").is(labelValue)
	}
	if effect.value != "NoExecute" && !effect.unknown() {
		n.get("tolerationSeconds").forbidden("unless the effect is NoExecute")
	}
}
