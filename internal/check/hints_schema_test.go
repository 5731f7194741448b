package check_test

import (
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/object"
)

// poolCRD defines the kind Pool, whose spec has a number size.
const poolCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}
`

func TestHintsAboutFields(t *testing.T) {
	// fixing is a guide for an app whose hint is followed by one replacement.
	fixing := func(manifests, hint, old, with string) guide {
		return guided(app(manifests, ""), hint, replacing(old, with))
	}
	cron := func(schedule string) string {
		return manifest("batch/v1", "CronJob", "tidy", "spec: {schedule: "+schedule+", jobTemplate: {spec: "+
			"{template: {spec: {restartPolicy: Never, containers: [{name: main, image: web}]}}}}}")
	}
	mounting := func(name string) string {
		return server("volumeMounts: [{name: "+name+", mountPath: /a}]", "volumes: [{name: cache, emptyDir: {}}]")
	}
	pool := func(spec string) string { return poolCRD + manifest("example.com/v1", "Pool", "a", "spec: {"+spec+"}") }
	half := strings.Repeat("x", 600_000)
	followEach(t, map[string]guide{
		"a number for a string": fixing(web("a: 1"), "put the value in quotes", "a: 1", "a: '1'"),
		"a string for a number": fixing(pool("size: '1'"), "write the value without quotes", "'1'", "1"),
		"a port in quotes": fixing(server("readinessProbe: {tcpSocket: {port: '80'}}", ""),
			"write the value without quotes", "'80'", "80"),
		"a string for a list": fixing(server("args: serve", ""), "begin each item", "serve", "[serve]"),
		"a misspelt field":    fixing(pool("szie: 1"), "did you mean size?", "szie", "size"),
		"an unknown field":    fixing(pool("colour: red"), "remove it", "colour: red", ""),
		"a dropped field":     fixing(server("imagee: a", ""), "did you mean image?", "web, imagee: a", "a"),
		"a field out of place": fixing(server("limits: {cpu: 1}", ""), "indent it under",
			"limits: {cpu: 1}", "resources: {limits: {cpu: 1}}"),
		"a label that is a number": fixing(strings.Replace(web(""), "{name", "{labels: {tier: 2}, name", 1),
			"put quotes around its value", "tier: 2", "tier: '2'"),
		"a misspelt value": fixing(server("imagePullPolicy: Alwyas", ""), "did you mean Always?", "Alwyas", "Always"),
		"not base64": guided(app(manifest("v1", "Secret", "login", "data: {a: '!'}"), ""), "encode the value",
			replacing("'!'", "IQ=="), replacing("\ndata", "\nstringData")),
		"an empty item": guided(released(server("env: [null]", ""), ""), "remove the empty item", replacing("null",
			"")),
		"one key twice": fixing(server("env: [{name: A}, {name: A}]", ""), "remove or change one", "A}]", "B}]"),
		"one item twice": fixing(strings.Replace(web(""), "{name", "{finalizers: [a.io/b, a.io/b], name", 1),
			"remove one of them", ", a.io/b", ""),
		"a uid": fixing(strings.Replace(web(""), "{name", "{uid: abc, name", 1), "remove the field",
			"uid: abc,", ""),
		"a misspelt volume": fixing(mounting("cahce"), "did you mean cache?", "cahce", "cache"),
		"no such volume":    fixing(mounting("scratch"), "use one that it has: cache", "scratch", "cache"),
		"no volumes": fixing(server("volumeMounts: [{name: a, mountPath: /a}]", "volumes: []"),
			"declare it in the Pod's spec", "[]", "[{name: a, emptyDir: {}}]"),
		"a request above its limit": fixing(server("resources: {requests: {cpu: 2}, limits: {cpu: 1}}", ""),
			"lower the request", "cpu: 2", "cpu: 1"),
		"a time zone": fixing(cron("'TZ=UTC 0 1 * * *'"), "set spec.timeZone", "TZ=UTC 0 1 * * *'",
			"0 1 * * *', timeZone: UTC"),
		"a schedule": fixing(cron("'0 25 * * *'"), "such as @daily", "0 25 * * *", "@daily"),
		"too much data": fixing(web("a: "+half+", b: "+half), "split it", ", b: ",
			strings.TrimSuffix("}\n"+settings("b: "), "}\n")),
		"a decimal mode": fixing(server("", "volumes: [{name: a, downwardAPI: {defaultMode: 644}}]"),
			"as in 0644", "644", "0644"),
		"a selector": fixing(strings.Replace(server("", ""), "{labels: {app: storefront}}", "{labels: {a: b}}", 1),
			"add the labels to the pod template", "{a: b}", "{a: b, app: storefront}"),
		"two kinds of volume": fixing(server("", "volumes: [{name: a, emptyDir: {}, hostPath: {path: /a}}]"),
			"keep only one of them", "emptyDir: {}, ", ""),
		"no API group": fixing(
			manifest("rbac.authorization.k8s.io/v1", "Role", "a", "rules: [{resources: [pods], verbs: [get]}]"),
			`write apiGroups: [""]`, "[{resources", `[{apiGroups: [""], resources`),
		"a duration": guided(app(web(""), "timeout: 1d"), "such as 30s, 10m or 24h", replacing("1d", "24h")),
	})
}

func TestHintsAboutAPIsAndNamespaces(t *testing.T) {
	pool := manifest("example.com/v1", "Pool", "a", "")
	namespace := unscoped("v1", "Namespace", "legacy", "")
	oldFlux := replaced(app(web(""), ""), "fluxcd.io/v1", "fluxcd.io/v1beta2")
	followEach(t, map[string]guide{
		"an old version": guided(app(manifest("policy/v1beta1", "PodDisruptionBudget", "a", ""), ""),
			"use apiVersion: policy/v1", replacing("v1beta1", "v1")),
		"an old Flux API": guided(oldFlux, "pass --api-versions kustomize.toolkit.fluxcd.io/v1beta2/Kustomization",
			replacing("v1beta2", "v1"), apiVersions("kustomize.toolkit.fluxcd.io/v1beta2/Kustomization"),
			passing(func(job *engine.Job) { job.FluxVersion = "2.6.0" })),
		"a misspelt kind": guided(app(manifest("v1", "ConfigMpa", "a", ""), ""), "did you mean ConfigMap?",
			replacing("Mpa", "Map")),
		"an unknown kind": guided(app(manifest("apps/v1", "Fleet", "a", ""), ""), "pass --api-versions apps/v1/Fleet",
			apiVersions("apps/v1/Fleet")),
		"a misspelt group": guided(
			app(manifest("netwroking.k8s.io/v1", "NetworkPolicy", "a", "spec: {podSelector: {}}"), ""),
			"did you mean networking.k8s.io?", replacing("netwroking", "networking"),
			apiVersions("netwroking.k8s.io/v1")),
		"an unknown group": guided(app(pool, ""), "with --api-versions example.com/v1",
			adding("app/all.yaml", poolCRD), supplying(poolCRD), apiVersions("example.com/v1")),
		"no namespace": guided(app(unscoped("v1", "ConfigMap", "web", ""), "# more"), "set metadata.namespace",
			replacing("name: web", "name: web, namespace: default"), replacing("# more", "targetNamespace: default"),
			writing("app/kustomization.yaml", "namespace: default\nresources: [all.yaml]")),
		"an unknown namespace": guided(app(fixture.ConfigMap("legacy", "web", ""), ""), "add a Namespace object",
			adding("app/all.yaml", namespace), supplying(namespace),
			external(object.ID{Kind: "Namespace", Name: "legacy"})),
		"a misspelt namespace": guided(app(namespace+fixture.ConfigMap("legcay", "web", ""), ""),
			"did you mean legacy?", replacing("legcay", "legacy")),
		"no decryption": guided(app(manifest("v1", "Secret", "login",
			"stringData: {a: 'ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]'}\n"+
				"sops: {mac: 'ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]', version: 3.13.1}"), "# more"),
			"add spec.decryption", replacing("# more", "decryption: {provider: sops, secretRef: {name: keys}}")).
			with(external(object.ID{Kind: "Secret", Namespace: "flux-system", Name: "keys"})),
	})
}

func TestHintsAboutAdmission(t *testing.T) {
	const baseline = "{labels: {pod-security.kubernetes.io/enforce: baseline}, name"
	guarded := strings.Replace(unscoped("v1", "Namespace", "default", ""), "{name", baseline, 1)
	limits := manifest("v1", "LimitRange", "small", "spec: {limits: [{type: Container, max: {cpu: 1}}]}")
	binding := strings.Replace(tenant("", "", "edit")["cluster/binding.yaml"], "team", "deployer", 2)
	followEach(t, map[string]guide{
		"a policy": guided(app(web("size: large"), "").With(fixture.Files{"cluster/policy.yaml": smallMaps}),
			"so that object.data.size == 'small' is true", replacing("large", "small"),
			replacing("[Deny]", "[Deny], matchResources: {objectSelector: {matchLabels: {checked: 'yes'}}}")),
		"Pod Security": guided(app(server("", "hostNetwork: true"), "").With(fixture.Files{"cluster/a.yaml": guarded}),
			"set a less strict level", replacing("hostNetwork: true", ""), replacing("baseline", "privileged")),
		"no such level": guided(app(strings.Replace(guarded, "baseline", "strict", 1), ""),
			"write privileged, baseline or restricted", replacing("strict", "restricted")),
		"a LimitRange": guided(app(server("resources: {limits: {cpu: 2}}", ""), "").
			With(fixture.Files{"cluster/limits.yaml": limits}), "or widen the range",
			replacing("cpu: 2", "cpu: 1"), replacing("cpu: 1", "cpu: 2")),
		"a node port twice": guided(app(nodePort("a", "30001")+nodePort("b", "30001"), ""), "choose another",
			replacing(", nodePort: 30001", "")),
		"a node port out of range": guided(app(nodePort("a", "8080"), ""), "# preflux: ignore admission",
			replacing("8080", "30080"), replacing("8080}]}", "8080}]} # preflux: ignore admission")),
		"a role that only reads": guided(tenant(web("a: b"), "team", "view"), "that allows this",
			replacing("view", "edit")),
		"a misspelt account": guided(tenant(web("a: b"), "taem", "edit"), "did you mean team?",
			replacing("taem", "team")),
		"an account without a binding": guided(tenant(web("a: b"), "deployer", "edit"), "add a RoleBinding",
			writing("cluster/deployer.yaml", binding), supplying(binding)).with(closedWorld),
		"an account that is bound outside Git": guided(tenant(web("a: b"), "deployer", "edit"),
			"clusterroles,clusterrolebindings", supplying(binding)),
	})
}

func TestHintsAboutMutatingPolicies(t *testing.T) {
	const policy = `apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: sized}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]
  mutations:
  - patchType: JSONPatch
    jsonPatch: {expression: '[JSONPatch{op: "add", path: "/data/copy", value: object.data.size}]'}
  # more
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: sized}
spec: {policyName: sized}
`
	followEach(t, map[string]guide{
		"it fails": guided(app(web("a: b"), "").With(fixture.Files{"cluster/policy.yaml": policy}),
			"add an entry to matchConditions",
			replacing("# more", "matchConditions: [{name: sized, expression: 'has(object.data.size)'}]"),
			replacing("policyName: sized",
				"policyName: sized, matchResources: {objectSelector: {matchLabels: {a: b}}}")).
			with(passing(func(job *engine.Job) { job.KubeVersion = "1.36.0" })),
	})
}
