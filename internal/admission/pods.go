package admission

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
	psaapi "k8s.io/pod-security-admission/api"
	psapolicy "k8s.io/pod-security-admission/policy"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/object"
)

// podOf returns a Pod that a workload makes, and where its template is.
func podOf(workload *object.Object) (*object.Object, object.Path) {
	at := apiserver.PodTemplate(workload)
	if len(at) == 0 {
		return nil, nil
	}
	template := object.Map(workload.Fields(), at...)
	if template == nil {
		return nil, nil
	}
	metadata := object.Map(template, "metadata")
	if metadata == nil {
		metadata = map[string]any{}
	}
	metadata["name"], metadata["namespace"] = workload.Name, workload.Namespace
	// They were decoded from JSON.
	pod, _ := object.New(map[string]any{
		"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"],
	})
	return pod.Holding(workload.Placeholders), at
}

// namespaceLabels refuses a Namespace whose Pod Security labels make no sense.
func (r *review) namespaceLabels() []Objection {
	if !r.Object.Is("", "Namespace") || !r.Object.Contains("pod-security.kubernetes.io/") ||
		r.server.Minor() < podSecuritySince {
		return nil
	}
	namespace := typed[corev1.Namespace](r.fields())
	if namespace == nil {
		return nil
	}
	var objections []Objection
	_, errs := psaapi.PolicyToEvaluate(namespace.Labels, psaapi.Policy{})
	for _, err := range errs {
		at, _ := object.Locate(r.fields(), err.Field)
		if value := fmt.Sprint(err.BadValue); !r.Object.Placeholders.In(value) {
			objections = append(objections, Objection{
				Path: at, Message: fmt.Sprintf("%s is %q, but %s", at, value, err.Detail),
				Hint: "write privileged, baseline or restricted for a level, and latest or a version such as v1.34 " +
					"for a version",
			})
		}
	}
	return objections
}

// podSecuritySince is the minor version from which Pod Security is on by default.
const podSecuritySince = 23

var podSecurityChecks = sync.OnceValue(func() psapolicy.Evaluator {
	evaluator, _ := psapolicy.NewEvaluator(psapolicy.DefaultChecks(), nil) // The default checks are valid.
	return evaluator
})

// podSecurity holds a Pod to the level that its namespace enforces.
func (r *review) podSecurity() []Objection {
	namespace := r.namespaces[r.Object.Namespace]
	if !r.Object.Is("", "Pod") || namespace == nil || !namespace.Contains(psaapi.EnforceLevelLabel) ||
		r.server.Minor() < podSecuritySince {
		return nil
	}
	levels, errs := psaapi.PolicyToEvaluate(r.namespace(namespace.Name).Labels, psaapi.Policy{
		Enforce: psaapi.LevelVersion{Level: psaapi.LevelPrivileged, Version: psaapi.LatestVersion()},
	})
	if len(errs) > 0 || levels.Enforce.Level == psaapi.LevelPrivileged {
		return nil
	}
	pod := typed[corev1.Pod](r.fields())
	if pod == nil {
		return nil
	}
	level := levels.Enforce
	if own := psaapi.MajorMinorVersion(1, r.server.Minor()); own.Older(level.Version) {
		level.Version = own
	}
	verdict := psapolicy.AggregateCheckResults(podSecurityChecks().EvaluatePod(level, &pod.ObjectMeta, &pod.Spec))
	if verdict.Allowed {
		return nil
	}
	detail := verdict.ForbiddenDetail()
	return []Objection{{
		By: []object.ID{namespace.ID()},
		Message: fmt.Sprintf("Pod Security enforces the level %s in the namespace %s: %s", level.Level, namespace.Name,
			detail),
		Path:  namedField(r.Object, detail),
		Hint:  "change those fields, or set a less strict level in the Namespace's label " + psaapi.EnforceLevelLabel,
		Doubt: doubtAbout(detail, r.Object),
	}}
}

// limits holds a Pod or a claim to the LimitRanges of its namespace.
func (r *review) limits() []Objection {
	ranges := r.limitRanges[r.Object.Namespace]
	isNewPod := r.Object.Is("", "Pod") && r.Old == nil
	if len(ranges) == 0 || !isNewPod && !r.Object.Is("", "PersistentVolumeClaim") {
		return nil
	}
	var check func(*corev1.LimitRange) error
	limits := map[*object.Object]*corev1.LimitRange{}
	for _, o := range ranges {
		limits[o] = cmp.Or(typed[corev1.LimitRange](r.server.Defaulted(o, nil)), &corev1.LimitRange{})
	}
	if isNewPod {
		pod := internal[corev1.Pod, core.Pod](r.fields())
		for _, o := range ranges {
			_ = limitranger.PodMutateLimitFunc(limits[o], pod) // It never fails.
		}
		check = func(limit *corev1.LimitRange) error {
			return cmp.Or(limitranger.PodValidateLimitFunc(limit, pod), checkDefaultLimits(pod))
		}
	} else {
		claim := internal[corev1.PersistentVolumeClaim, core.PersistentVolumeClaim](r.fields())
		check = func(limit *corev1.LimitRange) error {
			return limitranger.PersistentVolumeClaimValidateLimitFunc(limit, claim)
		}
	}

	var objections []Objection
	for _, o := range ranges {
		var err error
		r.server.WithGates(func() { err = check(limits[o]) })
		if err == nil || r.fields() == nil {
			continue
		}
		// The errors come in the order of a map.
		causes := strings.Split(strings.Trim(err.Error(), "[]"), ", m")
		for i := range causes[1:] {
			causes[i+1] = "m" + causes[i+1]
		}
		slices.Sort(causes)
		detail := strings.Join(causes, "; ")
		objections = append(objections, Objection{
			By:       []object.ID{o.ID()},
			Message:  fmt.Sprintf("the LimitRange %s refuses it: %s", o.Name, detail),
			Computed: detail,
			Path:     namedField(r.Object, detail),
			Hint:     "set requests and limits within that range, or widen the range in the LimitRange",
			Doubt:    doubtAbout(detail+" max min default defaultRequest", r.Object, o),
		})
	}
	return objections
}

// checkDefaultLimits refuses a request that is above the limit which a LimitRange has added.
func checkDefaultLimits(pod *core.Pod) error {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, name := range slices.Sorted(maps.Keys(container.Resources.Requests)) {
			wanted := container.Resources.Requests[name]
			if limit, found := container.Resources.Limits[name]; found && wanted.Cmp(limit) > 0 {
				return fmt.Errorf("container %s requests %s of %s, but gets a limit of %s", container.Name, &wanted,
					name, &limit)
			}
		}
	}
	return nil
}

// internal returns fields in the type that Kubernetes' plugins take. It is empty if they do not fit.
func internal[External, Internal any](fields map[string]any) *Internal {
	converted := new(Internal)
	if external := typed[External](fields); external != nil {
		_ = legacyscheme.Scheme.Convert(external, converted, nil) // The core types always convert.
	}
	return converted
}
