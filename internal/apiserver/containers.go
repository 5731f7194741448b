package apiserver

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/preflux/preflux/object"
)

func containerRules() rules {
	keyOf := func(n *node) {
		n.get("name").required().is(dnsSubdomain)
		n.get("key").required().is(dataKey)
	}
	return rules{
		"core/v1.Container": checkContainer,
		"core/v1.ContainerPort": func(n *node) {
			n.get("containerPort").required().port()
			n.get("hostPort").optionalPort()
			n.get("name").is(portName)
		},
		"core/v1.EnvVar": func(n *node) {
			n.get("name").required().is(envSyntax(n))
			n.atMostOne("value", "valueFrom")
		},
		"core/v1.EnvVarSource": func(n *node) {
			n.exactlyOne("fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef")
			checkFieldPath(n.get("fieldRef", "fieldPath"), "metadata.name", "metadata.namespace", "metadata.uid",
				"spec.nodeName",
				"spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs")
		},
		"core/v1.EnvFromSource": func(n *node) {
			n.get("prefix").is(envSyntax(n))
			n.exactlyOne("configMapRef", "secretRef")
		},
		"core/v1.ConfigMapKeySelector": keyOf,
		"core/v1.SecretKeySelector":    keyOf,
		"core/v1.ConfigMapEnvSource":   checkEnvSource,
		"core/v1.SecretEnvSource":      checkEnvSource,
		"core/v1.ObjectFieldSelector": func(n *node) {
			n.require("fieldPath")
			n.get("apiVersion").among("v1")
		},
		"core/v1.ResourceFieldSelector": func(n *node) {
			if name := n.get("resource").required(); !strings.Contains(name.text(), ".hugepages-") {
				name.among("limits.cpu", "limits.memory", "limits.ephemeral-storage", "requests.cpu", "requests.memory",
					"requests.ephemeral-storage")
			}
		},
		"core/v1.VolumeMount": func(n *node) {
			n.require("name", "mountPath")
			n.get("subPath").is(relativePath)
			n.get("subPathExpr").is(relativePath)
			n.atMostOne("subPath", "subPathExpr")
		},
		"core/v1.VolumeDevice": requires("name", "devicePath"),
		"core/v1.Probe": func(n *node) {
			n.exactlyOne("exec", "httpGet", "tcpSocket", "grpc")
			n.notNegative("initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold",
				"failureThreshold")
			n.get("terminationGracePeriodSeconds").atLeast(1)
			if n.step == "readinessProbe" {
				n.get("terminationGracePeriodSeconds").forbidden("on a readiness probe")
			} else if threshold, _ := n.get("successThreshold").integer(); threshold > 1 {
				n.get("successThreshold").reject("must be 1")
			}
		},
		"core/v1.LifecycleHandler":     func(n *node) { n.exactlyOne("exec", "httpGet", "tcpSocket", "sleep") },
		"core/v1.SleepAction":          func(n *node) { n.notNegative("seconds") },
		"core/v1.ResourceClaim":        requires("name"),
		"core/v1.ExecAction":           requires("command"),
		"core/v1.HTTPGetAction":        requiresPort,
		"core/v1.TCPSocketAction":      requiresPort,
		"core/v1.GRPCAction":           requiresPort,
		"core/v1.HTTPHeader":           func(n *node) { n.get("name").required().is(headerName) },
		"core/v1.ResourceRequirements": checkResources,
		"core/v1.SecurityContext":      checkSecurityContext,
		"core/v1.SeccompProfile":       checkProfile,
		"core/v1.AppArmorProfile":      checkProfile,
	}
}

func requiresPort(n *node) { n.get("port").required().port() }

func envSyntax(n *node) syntax {
	if n.minor < 32 { // RelaxedEnvironmentVariableValidation
		return strictEnv
	}
	return relaxedEnv
}

func checkEnvSource(n *node) {
	// The server checks this name as a prefix, which may end in a dash.
	if name := n.get("name").required(); !strings.HasSuffix(name.text(), "-") {
		name.is(dnsSubdomain)
	}
}

func checkFieldPath(n *node, supported ...string) {
	path := n.text()
	subscripted := strings.HasSuffix(path, "']") &&
		(strings.HasPrefix(path, "metadata.labels['") || strings.HasPrefix(path, "metadata.annotations['"))
	if !subscripted && path != "spec.host" { // the old name of spec.nodeName
		n.among(supported...)
	}
}

func checkContainer(n *node) {
	n.get("name").required().is(dnsLabel)
	image := n.get("image").required()
	if object.String(n.root().value, "kind") == "Pod" && strings.TrimSpace(image.text()) != image.text() {
		image.reject("must not begin or end with a space")
	}
	n.get("ports").distinctAt("name")
	if privileged := n.get("securityContext", "privileged"); privileged.value != true && !privileged.unknown() {
		for mount := range n.get("volumeMounts").children() {
			if propagation := mount.get("mountPropagation"); propagation.value == "Bidirectional" {
				propagation.reject("only a privileged container may use that")
			}
		}
	}
	policy := n.get("restartPolicy")
	if n.minor >= 35 { // ContainerRestartRules
		policy.among("Always", "OnFailure", "Never")
	} else if n.parent.step == "initContainers" {
		policy.among("Always")
	} else {
		policy.forbidden("on a container that is not an init container")
	}
	if n.parent.step == "initContainers" && policy.value != "Always" && !policy.unknown() {
		for _, name := range []string{"lifecycle", "livenessProbe", "readinessProbe", "startupProbe"} {
			n.get(name).forbidden("on an init container, unless its restartPolicy is Always")
		}
	}
}

func (n *node) quantity() (resource.Quantity, bool) {
	if n.value == nil && n.parent != nil && n.present() {
		return resource.Quantity{}, true // A null in a map is read as zero.
	}
	quantity, err := resource.ParseQuantity(strings.TrimSpace(fmt.Sprint(n.value)))
	return quantity, err == nil
}

func isContainerResource(name string) bool {
	return name == "cpu" || name == "memory" || name == "ephemeral-storage" || strings.HasPrefix(name, "hugepages-") ||
		strings.Contains(name, "/")
}

func checkResources(n *node) {
	for _, section := range []string{"limits", "requests"} {
		for amount := range n.get(section).children() {
			extended := strings.Contains(amount.step, "/") && !strings.Contains(amount.step, "kubernetes.io/")
			hugePages := strings.HasPrefix(amount.step, "hugepages-")
			if strings.Contains(amount.step, "/") {
				amount.keyIs(labelKey)
			} else if !isContainerResource(amount.step) && !n.placeholders.In(amount.step) {
				amount.insist("is not a resource: use cpu, memory, ephemeral-storage, hugepages-SIZE or a name such " +
					"as example.com/gpu")
			}
			quantity, known := amount.quantity()
			limit := n.get("limits", amount.step)
			most, limited := limit.quantity()
			// The server rounds both up to thousandths before it compares them.
			quantity.RoundUp(resource.Milli)
			most.RoundUp(resource.Milli)
			switch {
			case !known || limit.unknown():
			case quantity.Sign() < 0:
				amount.reject("must not be negative")
			case extended && quantity.MilliValue()%1000 != 0:
				amount.reject("must be a whole number")
			case (extended || hugePages) && !limited:
				limit.refuse("is required, since this resource cannot be overcommitted")
			case (extended || hugePages) && quantity.Cmp(most) != 0:
				amount.reject("must equal its limit, %s", cmp.Or(limit.shown(), "0"))
			case limited && quantity.Cmp(most) > 0:
				amount.reject("must not exceed its limit, %s",
					cmp.Or(limit.shown(), "0")).Hint = "lower the request or raise the limit"
			}
		}
	}
}

func checkSecurityContext(n *node) {
	n.get("runAsUser").between(0, math.MaxInt32)
	n.get("runAsGroup").between(0, math.MaxInt32)
	if escalation := n.get("allowPrivilegeEscalation"); escalation.value == false {
		if n.get("privileged").value == true {
			escalation.reject("must not be when privileged is true")
		} else if slices.Contains(object.List(n.value, "capabilities", "add"), any("CAP_SYS_ADMIN")) {
			escalation.reject("must not be when CAP_SYS_ADMIN is added")
		}
	}
}

func checkProfile(n *node) {
	switch kind := n.get("type").required(); {
	case kind.value == "Localhost":
		n.require("localhostProfile")
	case !kind.unknown():
		n.get("localhostProfile").forbidden("unless the type is Localhost")
	}
}
