package admission_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preflux/preflux/internal/admission"
	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/object"
)

func parse(t *testing.T, text string) *object.Object {
	t.Helper()
	value, err := object.DecodeYAML([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	o, err := object.New(object.Map(value))
	if err != nil {
		t.Fatal(err)
	}
	return o.Holding(object.Placeholders{object.Placeholder("x")})
}

func chainOf(t *testing.T, manifests ...string) *admission.Chain {
	t.Helper()
	server, err := apiserver.New("1.36")
	if err != nil {
		t.Fatal(err)
	}
	return admission.New(server, func(group, kind string) (held []*object.Object) {
		for _, manifest := range manifests {
			if o := parse(t, manifest); o.Is(group, kind) {
				held = append(held, o)
			}
		}
		return held
	})
}

// policy returns a policy of one kind for Deployments, and its binding.
func policy(kind, spec, binding string) []string {
	header := "apiVersion: admissionregistration.k8s.io/v1\nmetadata: {name: rules}\nkind: " + kind + "AdmissionPolicy"
	return []string{
		header + "\nspec: {" + spec + ", matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], " +
			"operations: [CREATE, UPDATE], resources: [deployments]}]}}",
		header + "Binding\nspec: {policyName: rules, " + binding + "}",
	}
}

func deployment(replicas, pod string) string {
	return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {replicas: " +
		replicas + ", selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {" + pod +
		" containers: [{name: web, image: web}]}}}}"
}

func effects(objections []admission.Objection) (all []admission.Effect) {
	for _, objection := range objections {
		all = append(all, objection.Effect)
	}
	return all
}

func TestReview(t *testing.T) {
	const few = "validations: [{expression: 'object.spec.replicas <= 3'}]"
	const deny = "validationActions: [Deny]"
	const limited = "paramKind: {apiVersion: v1, kind: ConfigMap}, " +
		"validations: [{expression: 'object.spec.replicas <= int(params.data.most)'}]"
	const byLimits = deny + ", paramRef: {name: limits, parameterNotFoundAction: Deny}"
	const limits = "{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: shop}, data: {most: '4'}}"
	const baseline = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: " +
		"{pod-security.kubernetes.io/enforce: baseline}}}"
	const claimLimit = "{apiVersion: v1, kind: LimitRange, metadata: {name: a, namespace: shop}, spec: {limits: " +
		"[{type: PersistentVolumeClaim, max: {storage: 1Gi}}]}}"
	refuses := []admission.Effect{admission.Refuses}
	for name, c := range map[string]struct {
		held    []string
		request string
		want    []admission.Effect
	}{
		"satisfied":   {policy("Validating", few, deny), deployment("3", ""), nil},
		"by default":  {policy("Validating", few, deny), deployment("null", ""), nil},
		"denied":      {policy("Validating", few, deny), deployment("4", ""), refuses},
		"not audited": {policy("Validating", few, "validationActions: [Audit]"), deployment("4", ""), nil},
		"warned": {
			policy("Validating", few, "validationActions: [Warn]"), deployment("4", ""),
			[]admission.Effect{admission.Warns},
		},
		"another namespace": {
			policy("Validating", few, deny+", matchResources: {namespaceSelector: {matchLabels: {a: b}}}"),
			deployment("4", ""), nil,
		},
		"a condition that does not hold": {
			policy("Validating", few+", matchConditions: [{name: a, expression: 'false'}]", deny),
			deployment("4", ""), nil,
		},
		"within its parameters": {append(policy("Validating", limited, byLimits), limits), deployment("4", ""), nil},
		"beyond its parameters": {
			append(policy("Validating", limited, byLimits), limits), deployment("5", ""), refuses,
		},
		"unknown": {
			policy("Validating", few, deny), deployment(object.Placeholder("x"), ""),
			[]admission.Effect{admission.Admits},
		},
		"a secure template": {[]string{baseline}, deployment("1", ""), nil},
		"an insecure template": {
			[]string{baseline}, deployment("1", "hostNetwork: true,"), []admission.Effect{admission.RefusesPods},
		},
		"a large claim": {
			[]string{claimLimit},
			"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a, namespace: shop}, spec: {resources: " +
				"{requests: {storage: 2Gi}}}}",
			refuses,
		},
	} {
		got := chainOf(t, c.held...).Review(admission.Request{Object: parse(t, c.request)})
		if !slices.Equal(effects(got), c.want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAPolicySeesTheOldObject(t *testing.T) {
	chain := chainOf(t, policy("Validating",
		"validations: [{expression: 'oldObject == null || object.spec.replicas >= oldObject.spec.replicas'}]",
		"validationActions: [Deny]")...)
	request := admission.Request{Object: parse(t, deployment("2", ""))}
	if got := chain.Review(request); len(got) != 0 {
		t.Errorf("a new object: got %+v", got)
	}
	request.Old = parse(t, deployment("3", ""))
	if got := chain.Review(request); len(got) != 1 || got[0].Path.String() != "spec.replicas" {
		t.Errorf("an update: got %+v", got)
	}
}

func TestMutate(t *testing.T) {
	for _, mutation := range []string{
		"{patchType: ApplyConfiguration, applyConfiguration: {expression: 'Object{spec: Object.spec{replicas: 7}}'}}",
		`{patchType: JSONPatch, jsonPatch: {expression: '[JSONPatch{op: "replace", path: "/spec/replicas", value: 7}]'}}`,
	} {
		chain := chainOf(t, policy("Mutating", "reinvocationPolicy: Never, mutations: ["+mutation+"]", "")...)
		mutated, failures := chain.Mutate(admission.Request{Object: parse(t, deployment("1", ""))})
		if replicas, _ := object.Get(mutated.Fields(), "spec", "replicas"); replicas != int64(7) || failures != nil {
			t.Errorf("%s: got %v and %+v", mutation, replicas, failures)
		}
	}
}

func TestRights(t *testing.T) {
	const header = "apiVersion: rbac.authorization.k8s.io/v1\nkind: "
	rights := chainOf(t,
		header+"RoleBinding\nmetadata: {name: a, namespace: shop}\nroleRef: {kind: ClusterRole, name: admin}\n"+
			"subjects: [{kind: ServiceAccount, name: team}]",
		header+"ClusterRole\nmetadata: {name: pools, labels: {rbac.authorization.k8s.io/aggregate-to-edit: 'true'}}\n"+
			"rules: [{apiGroups: [example.com], resources: [pools], verbs: ['*']}]",
	).RBAC.RightsOf(admission.Account{Namespace: "shop", Name: "team"})

	for resource, want := range map[string]bool{
		"deployments.apps": true, "pools.example.com": true, "lakes.example.com": false, "resourcequotas": false,
	} {
		if got := rights.Allow("create", schema.ParseGroupResource(resource), "shop", "a"); got != want {
			t.Errorf("%s: got %t", resource, got)
		}
	}
	if rights.Allow("create", schema.ParseGroupResource("configmaps"), "other", "a") || rights.AllowAnything() {
		t.Error("a RoleBinding reaches beyond its namespace")
	}
	role := header + "Role\nmetadata: {name: b, namespace: shop}\nrules: [{apiGroups: [''], verbs: [create], " +
		"resources: "
	if got := rights.Escalation(parse(t, role+"[secrets]}]")); got != "" {
		t.Errorf("a right that it has: %s", got)
	}
	if got := rights.Escalation(parse(t, role+"[resourcequotas]}]")); !strings.Contains(got, "create resourcequotas") {
		t.Errorf("a right that it lacks: %q", got)
	}
}
