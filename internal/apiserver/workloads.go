package apiserver

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // so that a time zone's verdict does not depend on the machine

	"github.com/robfig/cron/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/preflux/preflux/object"
)

func workloadRules() rules {
	return rules{
		"apps/v1.Deployment":  requires("spec"),
		"apps/v1.StatefulSet": requires("spec"),
		"apps/v1.DaemonSet":   requires("spec"),
		"apps/v1.ReplicaSet":  requires("spec"),
		"apps/v1.DeploymentSpec": func(n *node) {
			checkController(n)
			ready, _ := n.get("minReadySeconds").integer()
			if deadline, set := n.get("progressDeadlineSeconds").integer(); set && deadline <= ready {
				n.get("progressDeadlineSeconds").reject("must be greater than minReadySeconds")
			}
		},
		"apps/v1.StatefulSetSpec": func(n *node) {
			checkController(n)
			n.get("serviceName").is(dnsLabel)
		},
		"apps/v1.DaemonSetSpec":  checkController,
		"apps/v1.ReplicaSetSpec": checkController,
		"apps/v1.DeploymentStrategy": func(n *node) {
			if n.get("type").value == "Recreate" {
				n.get("rollingUpdate").forbidden("when the type is Recreate")
				return
			}
			unavailable := n.get("rollingUpdate", "maxUnavailable")
			surge := n.get("rollingUpdate", "maxSurge")
			unavailable.share()
			surge.countOrPercentage()
			if unavailable.zero() && surge.zero() {
				unavailable.refuse("must not be 0 when maxSurge is 0")
			}
		},
		"apps/v1.DaemonSetUpdateStrategy": checkDaemonSetStrategy,
		"apps/v1.StatefulSetUpdateStrategy": func(n *node) {
			if n.get("type").value == "OnDelete" {
				n.get("rollingUpdate").forbidden("when the type is OnDelete")
			}
			n.get("rollingUpdate", "partition").atLeast(0)
		},
		"apps/v1.StatefulSetPersistentVolumeClaimRetentionPolicy": func(n *node) {
			n.get("whenDeleted").among("Retain", "Delete")
			n.get("whenScaled").among("Retain", "Delete")
		},

		"batch/v1.Job": func(n *node) {
			if n.get("spec", "completionMode").value == "Indexed" {
				n.get("metadata", "name").is(dnsLabel) // It becomes the pods' host name.
			}
			// The name becomes a label of the pods.
			if manual := n.get("spec").required().get("manualSelector"); manual.value != true && !manual.unknown() {
				n.get("metadata", "name").noLongerThan(63)
			}
		},
		"batch/v1.JobSpec": checkJob,
		"batch/v1.CronJob": func(n *node) {
			n.require("spec")
			n.get("metadata", "name").noLongerThan(52)
		},
		"batch/v1.CronJobSpec": checkCronJob,

		"autoscaling/v1.HorizontalPodAutoscaler":     requires("spec"),
		"autoscaling/v2.HorizontalPodAutoscaler":     requires("spec"),
		"autoscaling/v1.HorizontalPodAutoscalerSpec": checkAutoscaler,
		"autoscaling/v2.HorizontalPodAutoscalerSpec": checkAutoscaler,
		"autoscaling/v2.MetricSpec": func(n *node) {
			kind := n.get("type").required()
			kind.among("Resource", "ContainerResource", "Pods", "Object", "External")
			n.exactlyOne("resource", "containerResource", "pods", "object", "external")
			if kind.set() && !kind.unknown() {
				for source := range n.children() {
					if source.step != "type" && !strings.EqualFold(source.step, kind.text()) {
						source.forbidden("for this type of metric")
					}
				}
			}
		},
		"autoscaling/v2.ResourceMetricSource":          requires("name", "target"),
		"autoscaling/v2.ContainerResourceMetricSource": requires("name", "container", "target"),
		"autoscaling/v2.PodsMetricSource":              requires("metric", "target"),
		"autoscaling/v2.ExternalMetricSource":          requires("metric", "target"),
		"autoscaling/v2.ObjectMetricSource":            requires("describedObject", "metric", "target"),
		"autoscaling/v2.MetricIdentifier":              func(n *node) { n.get("name").required().is(pathSegment) },
		"autoscaling/v2.MetricTarget": func(n *node) {
			n.get("type").required().among("Utilization", "Value", "AverageValue")
			n.get("averageUtilization").atLeast(1)
			for _, name := range []string{"value", "averageValue"} {
				if amount := n.get(name); amount.set() {
					amount.positive()
				}
			}
			if n.parent.step == "resource" || n.parent.step == "containerResource" {
				n.exactlyOne("averageUtilization", "averageValue")
			} else if !n.get("value").set() {
				n.require("averageValue")
			}
		},
		"autoscaling/v2.HPAScalingRules": func(n *node) {
			n.get("stabilizationWindowSeconds").between(0, 3600)
			n.get("selectPolicy").notEmpty().among("Max", "Min", "Disabled")
			if policies := n.get("policies"); policies.value != nil {
				policies.required()
			}
		},
		"autoscaling/v2.HPAScalingPolicy": func(n *node) {
			n.get("type").required().among("Pods", "Percent")
			n.get("value").required().atLeast(1)
			n.get("periodSeconds").required().between(1, 1800)
		},
		"policy/v1.PodDisruptionBudgetSpec": func(n *node) {
			n.atMostOne("minAvailable", "maxUnavailable")
			n.get("minAvailable").share()
			n.get("maxUnavailable").share()
		},
	}
}

func (n *node) noLongerThan(most int) {
	if len(n.text()) > most {
		n.reject("must have at most %d characters", most)
	}
}

func (n *node) countOrPercentage() {
	n.notEmpty().is(percentage).atLeast(0)
}

// share is countOrPercentage, up to 100%.
func (n *node) share() {
	n.countOrPercentage()
	if digits, isPercentage := strings.CutSuffix(n.text(), "%"); isPercentage {
		if percent, _ := strconv.Atoi(digits); percent > 100 {
			n.reject("must be at most 100%%")
		}
	}
}

func (n *node) zero() bool { return n.value == int64(0) || n.value == "0%" }

// checkController checks the spec of something that keeps pods running.
func checkController(n *node) {
	n.notNegative("replicas", "minReadySeconds")
	if object.String(n.root().value, "kind") != "StatefulSet" {
		n.notNegative("revisionHistoryLimit")
	}
	selector, template := n.get("selector").required(), n.get("template").required()
	if policy := template.get("spec", "restartPolicy"); policy.value == "Never" || policy.value == "OnFailure" {
		policy.reject("must be Always").Hint = "use a Job for pods that run to completion"
	}
	template.get("spec", "activeDeadlineSeconds").forbidden("on pods that are kept running")
	if selector.set() && !selector.holdsUnknown() &&
		selector.get("matchLabels").length()+selector.get("matchExpressions").length() == 0 {
		selector.refuse("must select some labels")
	}
	if template.set() {
		checkSelected(selector, template.get("metadata", "labels"))
	}
}

// checkSelected refuses labels that a selector does not match.
func checkSelected(selector, podLabels *node) {
	const hint = "give the pod template every label that the selector asks for"
	have := labels.Set{}
	for label := range podLabels.children() {
		if label.placeholders.In(label.step) {
			return
		}
		have[label.step] = label.text()
	}
	for want := range selector.get("matchLabels").children() {
		label := podLabels.get(want.step)
		switch value, present := have[want.step]; {
		case want.unknown() || label.unknown():
		case !present:
			want.refuse("is not among the labels of the pod template, so the selector does not match it").Hint = hint
		case value != want.text():
			label.reject("the selector asks for %s", cmp.Or(want.shown(), "another value")).Hint = hint
		}
	}
	for expression := range selector.get("matchExpressions").children() {
		var requirement metav1.LabelSelectorRequirement
		if expression.holdsUnknown() || podLabels.get(expression.get("key").text()).unknown() ||
			runtime.DefaultUnstructuredConverter.FromUnstructured(object.Map(expression.value), &requirement) != nil {
			continue
		}
		matcher, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{
			MatchExpressions: []metav1.LabelSelectorRequirement{requirement},
		})
		if err == nil && !matcher.Matches(have) {
			expression.refuse("does not match the labels of the pod template").Hint = hint
		}
	}
}

func checkDaemonSetStrategy(n *node) {
	if kind := n.get("type"); kind.value == "OnDelete" || kind.unknown() {
		return
	}
	unavailable := n.get("rollingUpdate", "maxUnavailable")
	surge := n.get("rollingUpdate", "maxSurge")
	unavailable.share()
	surge.share()
	switch surges := surge.set() && !surge.zero(); {
	case surge.unknown() || unavailable.unknown():
	case surges && !unavailable.zero():
		surge.reject("must be 0 unless maxUnavailable is 0").Hint = "set maxUnavailable, whose default is 1, to 0"
	case !surges && unavailable.zero():
		unavailable.refuse("must not be 0 when maxSurge is 0")
	}
}

func checkJob(n *node) {
	n.notNegative("parallelism", "completions", "activeDeadlineSeconds", "backoffLimit", "ttlSecondsAfterFinished")
	pod := n.get("template").required().get("spec")
	switch policy := pod.get("restartPolicy"); {
	case pod.set() && (!policy.set() || policy.value == "Always"):
		policy.reject("must be OnFailure or Never in a Job")
	case policy.value == "OnFailure" && n.get("podFailurePolicy").set():
		policy.reject("must be Never when there is a podFailurePolicy")
	}
	if n.get("completionMode").value == "Indexed" && (n.get("parallelism").set() || n.parent.parent != nil) {
		n.require("completions")
	}
	switch manual := n.get("manualSelector"); {
	case n.parent.parent != nil:
		n.get("selector").forbidden("in a CronJob")
	case manual.value == true:
		checkSelected(n.get("selector").required(), n.get("template", "metadata", "labels"))
	}
}

func checkCronJob(n *node) {
	n.notNegative("startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit")
	n.get("jobTemplate").required().require("spec")
	switch schedule := n.get("schedule").required(); {
	case !schedule.set():
	case strings.Contains(schedule.text(), "TZ"):
		// The parser also panics on a zone that no schedule follows.
		if n.minor >= 29 {
			schedule.reject("must not name a time zone").Hint = "set timeZone instead"
		}
	default:
		if _, err := cron.ParseStandard(schedule.text()); err != nil {
			// The parser's message quotes parts of the value, which could not be masked.
			schedule.reject("must be a cron schedule").Hint = "write minute (0-59), hour (0-23), day (1-31), month " +
				"(1-12) and weekday (0-6), or a name such as @daily"
		}
	}
	if zone := n.get("timeZone"); zone.value != nil {
		if _, err := time.LoadLocation(zone.text()); err != nil || zone.value == "" ||
			strings.EqualFold(zone.text(), "Local") {
			zone.reject("must be a time zone such as Europe/Paris or Etc/UTC")
		}
	}
}

func checkAutoscaler(n *node) {
	target := n.get("scaleTargetRef").required()
	target.get("name").required().is(pathSegment)
	kind := target.get("kind").required().is(pathSegment)
	apiVersion := target.get("apiVersion")
	if n.minor >= 34 && kind.set() && !kind.unknown() && kind.value != "ReplicationController" &&
		object.GroupOf(apiVersion.text()) == "" {
		apiVersion.reject("must name an API group, as apps/v1 does")
	}
	most := n.get("maxReplicas").required()
	least, _ := n.get("minReplicas").integer()
	// Whoever scales to zero on such a metric is taken to have HPAScaleToZero on.
	n.get("minReplicas").atLeast(0)
	if metrics := n.get("metrics"); n.get("minReplicas").zero() && !metrics.holdsUnknown() &&
		!slices.ContainsFunc(object.List(metrics.value), func(metric any) bool {
			return object.String(metric, "type") == "Object" || object.String(metric, "type") == "External"
		}) {
		n.get("minReplicas").reject("must be at least 1 without an Object or External metric")
	}
	n.get("targetCPUUtilizationPercentage").atLeast(1)
	if number, known := most.integer(); known && number < least {
		most.reject("must be at least minReplicas")
	} else {
		most.atLeast(1)
	}
}
