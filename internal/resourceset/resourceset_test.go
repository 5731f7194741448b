package resourceset

import (
	"errors"
	"fmt"
	"hash/adler32"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

func parse(t *testing.T, kind, metadata, rest string) *object.Object {
	t.Helper()
	fields, err := object.DecodeYAML(fmt.Appendf(nil,
		"apiVersion: fluxcd.controlplane.io/v1\nkind: %s\nmetadata: {namespace: ns, %s}\n%s", kind, metadata, rest))
	if err != nil {
		t.Fatal(err)
	}
	o, err := object.New(object.Map(fields))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func lookup(id object.ID) (Data, bool) {
	data, found := map[string]map[string][]byte{
		"Secret/ns/login": {"password": []byte("p")},
		"ConfigMap/ns/cm": {"region": []byte("eu")},
		"Secret/ns/kube": {
			"value": []byte("clusters: [{cluster: {server: 'https://k', certificate-authority-data: Y2E=}}]"),
		},
	}[id.String()]
	return Data{Values: data}, found
}

func render(t *testing.T, spec string) (*Result, error) {
	t.Helper()
	const provider = "ResourceSetInputProvider"
	providers := []*object.Object{
		parse(t, provider, "name: z-static, labels: {env: dev}", "spec: {type: Static, defaultValues: {v: z}}"),
		parse(t, provider, "name: supplied, labels: {env: dev}", "spec: {type: GitHubTag, defaultValues: {v: "+
			"s2}}\nstatus: {exportedInputs: [{id: '1', v: s1}, {id: '2'}]}"),
		parse(t, provider, "name: empty", "spec: {type: GitHubTag}\nstatus: {exportedInputs: []}"),
		parse(t, provider, "name: pulls", "spec: {type: GitHubPullRequest}"),
	}
	return Render(t.Context(), parse(t, "ResourceSet", "name: my-set", "spec:\n"+spec), providers,
		Cluster{Lookup: lookup},
		limit.Limits{RenderMemory: 16 << 20})
}

// named is a list of resources with one ConfigMap.
func named(name string) string {
	return "\n  resources:\n  - apiVersion: v1\n    kind: ConfigMap\n    metadata:\n      namespace: ns\n      name: " +
		name
}

func TestInputs(t *testing.T) {
	permutation := fmt.Sprint(adler32.Checksum([]byte("my_set=0/z_static=0")))
	for name, test := range map[string]struct{ spec, want string }{
		"none":       {named("once"), "once"},
		"inline":     {"  inputs: [{v: a}, {v: b}]" + named("<< inputs.v >>"), "a b"},
		"duplicates": {"  inputs: [{v: a}, {v: b}]" + named("same"), "same"},
		"provider": {
			"  inputs: [{provider: mine}]" + named("<< inputs.provider.kind | lower >>-<< inputs.provider.name >>"),
			"resourceset-my-set",
		},
		"order": {
			"  inputs: [{v: a}]\n  inputsFrom: [{name: z-static}, {selector: {matchLabels: {env: dev}}}]" +
				named("<< inputs.v >>"), "a s1 s2 z",
		},
		"empty provider": {"  inputsFrom: [{name: empty}]" + named("once"), ""},
		"unknown": {
			"  inputs: [{v: a}]\n  inputsFrom: [{name: pulls}]" + named("<< inputs.v >>"), "a assumed:pulls",
		},
		"missing": {
			"  inputsFrom: [{name: empty}, {name: nope}]" + named("x"), "missing:nope@spec.inputsFrom[1].name",
		},
		"static id": {"  inputsFrom: [{name: z-static}]" + named("<< trunc 12 inputs.id >>"), "unknown--id-"},
		"permute": {"  inputStrategy: {name: Permute}\n  inputs: [{v: a}, {v: b}]\n  inputsFrom: [{name: supplied}, " +
			"{name: empty}]" +
			named("<< inputs.my_set.v >>-<< inputs.supplied.v >>"), "a-s1 a-s2 b-s1 b-s2"},
		"permute id": {
			"  inputStrategy: {name: Permute}\n  inputs: [{v: a}]\n  inputsFrom: [{name: z-static}]" +
				named("n<< inputs.id >>"), "n" + permutation,
		},
		"permute with empty": {"  inputStrategy: {name: Permute, includeEmptyProviders: true}\n  inputs: [{v: a}]\n " +
			" inputsFrom: [{name: empty}]" +
			named("x"), ""},
		"permute unknown": {
			"  inputStrategy: {name: Permute}\n  inputs: [{v: a}]\n  inputsFrom: [{name: pulls}]" +
				named("<< inputs.pulls.sha >>"), "assumed:pulls",
		},
		"disabled": {"  inputs: [{v: enabled}, {v: disabled}]" + named("<< inputs.v >>") +
			"\n      annotations:\n        fluxcd.controlplane.io/reconcile: << inputs.v >>", "enabled"},
		"disabled without inputs": {
			named("kept") + "\n      annotations: {fluxcd.controlplane.io/reconcile: disabled}", "kept",
		},
		"disabled in a template": {
			"  resourcesTemplate: '{apiVersion: v1, kind: Namespace, metadata: {name: a, annotations: " +
				"{fluxcd.controlplane.io/reconcile: disabled}}}'", "",
		},
		"two versions": {
			"  resources: [{apiVersion: a.io/v1, kind: A, metadata: {name: a}}, {apiVersion: a.io/v2, kind: A, " +
				"metadata: {name: a}}]", "a",
		},
		"toYaml ends its line": {named("n<< toYaml 1 | len >>"), "n2"},
		"slugify": {
			"  inputs: [{v: 'Fix/Crème " + strings.Repeat("word ", 20) + "'}]" + named("<< slugify inputs.v >>"),
			"fix-creme" + strings.Repeat("-word", 10),
		},
		"keys": {
			"  inputs: [{m: {c: 1, a: 2, b: 3}}]" + named(`<< keys inputs.m | join "" >>`), "abc",
		},
	} {
		result, err := render(t, test.spec)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		var got []string
		for _, o := range result.Objects {
			got = append(got, o.Name)
		}
		for _, provider := range result.Assumed {
			got = append(got, "assumed:"+provider)
		}
		for _, missing := range result.Missing {
			got = append(got, fmt.Sprintf("missing:%s@%s", missing.Name, missing.Field))
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestObjects(t *testing.T) {
	result, err := render(t, `
  commonMetadata: {labels: {team: a}}
  inputs: [{values: {a: [1]}, count: "2"}]
  resources:
  - {apiVersion: v1, kind: Namespace, metadata: {name: web, namespace: stray}}
  - {apiVersion: v1, kind: Secret, metadata: {name: own, namespace: web}, stringData: {k: v}}
  - apiVersion: example.com/v1
    kind: App
    metadata: {name: app, namespace: web}
    spec:
      count: << inputs.count | int >>
      values: << inputs.values | toYaml | nindent 4 >>
      template: {metadata: {annotations: {fluxcd.controlplane.io/checksumFrom: Secret/web/own}}}
  resourcesTemplate: |
    ---
    {apiVersion: example.com/v1, kind: App, metadata: {name: app, namespace: web}, spec: loses}
    <<- range list "ns/login" "web/own" >>
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: copy-<< base . >>, namespace: web, annotations: {fluxcd.controlplane.io/copyFrom: << . >>}}
    <<- end >>
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: cm, namespace: web, annotations: {fluxcd.controlplane.io/copyFrom: ns/cm}}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: kube, namespace: web, annotations: {fluxcd.controlplane.io/convertKubeConfigFrom: ns/kube}}
    data: {provider: generic}
`)
	if err != nil {
		t.Fatal(err)
	}
	labels := map[string]any{
		"team": "a", "resourceset.fluxcd.controlplane.io/name": "my-set",
		"resourceset.fluxcd.controlplane.io/namespace": "ns",
	}
	var got []string
	for i, o := range result.Objects {
		fields := o.Fields()
		if diff := cmp.Diff(labels, object.Map(fields, "metadata", "labels")); diff != "" {
			t.Errorf("labels of %s: %s", o.ID(), diff)
		}
		content, _ := object.EncodeJSON([]any{fields["data"], fields["spec"]})
		got = append(got, fmt.Sprintf("%s %s %s", result.Origins[i], o.ID(), content))
	}
	want := []string{
		`spec.resources[0] Namespace/web [null,{}]`,
		`spec.resources[1] Secret/web/own [{"k":"dg=="},null]`,
		`spec.resources[2] App/web/app [null,{"count":2,"template":{"metadata":{"annotations":{"fluxcd.controlplane.io/checksum":"` +
			sumOf("Secret/web/own", "k", "v") + `",` +
			`"fluxcd.controlplane.io/checksumFrom":"Secret/web/own"}}},"values":{"a":[1]}}]`,
		`spec.resourcesTemplate Secret/web/copy-login [{"password":"cA=="},null]`,
		`spec.resourcesTemplate Secret/web/copy-own [{"k":"dg=="},null]`,
		`spec.resourcesTemplate ConfigMap/web/cm [{"region":"eu"},null]`,
		`spec.resourcesTemplate ConfigMap/web/kube [{"address":"https://k","ca.crt":"ca","provider":"generic"},null]`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestErrors(t *testing.T) {
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: a}}"
	checksumOf := func(references string) string {
		return named("a") + "\n      annotations: {fluxcd.controlplane.io/checksumFrom: '" + references + "'}"
	}
	many := "  inputs: [" + strings.Repeat("{},", 5001) + "]"
	for spec, want := range map[string]string{
		"  inputs: [{a: 1}]" + named("<< inputs.b >>"):                                 `spec.resources[0]: at <inputs>: map has no entry for key "b"`,
		"  resourcesTemplate: \"a: 1\\nb: << nope >>\"":                                `spec.resourcesTemplate, line 2: function "nope" not defined`,
		"  resourcesTemplate: '<< env \"HOME\" >>'":                                    `spec.resourcesTemplate, line 1: function "env" not defined`,
		"  resourcesTemplate: 'a: b: c'":                                               `spec.resourcesTemplate: the template's output is not valid: mapping values are not allowed in this context`,
		"  resources: [{apiVersion: v1, metadata: {name: a}, data: {k: hunter2}}]":     `spec.resources[0]: the template's output is not valid: Object 'Kind' is missing`,
		"  resources: [{apiVersion: v1, kind: Secret}]":                                `spec.resources[0]: a resource needs an apiVersion, a kind and a name`,
		"  inputsFrom: [{}]" + named("a"):                                              `spec.inputsFrom[0]: a reference needs a name or a selector`,
		named("a") + "\n      annotations: {fluxcd.controlplane.io/copyFrom: ns/nope}": `spec.resources[0]: ConfigMap a: copyFrom: ConfigMap ns/nope does not exist`,
		named("a") + "\n      annotations: {fluxcd.controlplane.io/copyFrom: cm}":      `spec.resources[0]: ConfigMap a: copyFrom: "cm" is not of the form NAMESPACE/NAME`,

		"  steps: [{name: a, resources: [" + namespace + "]}, {name: b, resources: [" + namespace +
			"]}]": `spec.steps[1].resources[0]: an earlier step makes Namespace a too`,

		"  inputs: [{a: 1}]" + named("<< inputs.id >>"): `spec.resources[0]: at <inputs>: map has no entry for key "id"`,
		"  inputs: [{a: 1}]":                            `spec: a ResourceSet needs resources, a resourcesTemplate or steps`,
		"  steps: []":                                   `spec.steps: there must be from 1 to 20 steps`,
		"  steps: [{name: a, resources: []}]":           `spec.steps[0]: step a has neither resources nor a resourcesTemplate`,
		"  steps: [{name: a}]" + named("a"):             `spec.steps: a ResourceSet with steps cannot also have resources or a resourcesTemplate`,
		"  inputStrategy: {name: permute}" +
			named("a"): `spec.inputStrategy: the name must be Flatten or Permute, not "permute"`,

		checksumOf("ns/cm"):                              `spec.resources[0]: ConfigMap a: checksumFrom: "ns/cm" is not of the form KIND/NAMESPACE/NAME`,
		checksumOf("secret/ns/login"):                    `spec.resources[0]: ConfigMap a: checksumFrom: the kind in "secret/ns/login" must be ConfigMap or Secret`,
		checksumOf("Secret/ns/login, ConfigMap/ns/nope"): `spec.resources[0]: ConfigMap a: checksumFrom: ConfigMap ns/nope does not exist`,

		many + "\n  inputStrategy: {name: Permute}\n  inputsFrom: [{name: supplied}]" +
			named("a"): `spec.inputStrategy.name: the inputs have more than 10000 permutations, which Flux Operator refuses`,
	} {
		_, err := render(t, spec)
		if _, typed := errors.AsType[*Error](err); !typed || err.Error() != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	for _, text := range []string{
		`<< repeat 1000000000 "a" >>`, `<< define "a" >><< template "a" >><< end >><< template "a" >>`,
	} {
		_, err := render(t, "  resourcesTemplate: '"+text+"'")
		if _, refused := errors.AsType[*limit.Error](err); !refused {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestSync(t *testing.T) {
	for spec, want := range map[string]string{
		"kind: GitRepository, url: u, ref: refs/heads/main, pullSecret: s": `GitRepository/ns/ns {"interval":"1m","ref":{"name":"refs/heads/main"},"secretRef":{"name":"s"},"url":"u"}`,
		"kind: OCIRepository, url: u, ref: v1, name: root, provider: aws":  `OCIRepository/ns/root {"interval":"1m","provider":"aws","ref":{"tag":"v1"},"url":"u"}`,
		"kind: Bucket, url: u, ref: b, interval: 5m":                       `Bucket/ns/ns {"bucketName":"b","endpoint":"u","interval":"5m"}`,
	} {
		instance, err := Sync(limit.Default(),
			parse(t, "FluxInstance", "name: flux", "spec: {distribution: {version: 2.x}, sync: {path: ./c, "+spec+"}}"))
		if err != nil {
			t.Fatal(err)
		}
		source, root := instance.Objects[0], instance.Objects[1].Fields()
		if got, _ := object.EncodeJSON(source.Fields()["spec"]); fmt.Sprintf("%s %s", source.ID(), got) != want {
			t.Errorf("got %s %s, want %s", source.ID(), got, want)
		}
		wantRoot := map[string]any{
			"interval": "10m0s", "path": "./c", "prune": true,
			"sourceRef": map[string]any{"kind": source.Kind, "name": source.Name},
		}
		if !cmp.Equal(wantRoot, root["spec"]) || instance.Version != "2.x" || len(instance.Components) != 4 {
			t.Errorf("instance is %+v, with the root %v", instance, root)
		}
	}
}

func TestSyncPatches(t *testing.T) {
	const spec = `spec:
  cluster: {multitenant: true}
  sync: {kind: GitRepository, url: u, ref: r, path: p}
  kustomize:
    patches:
    - target: {kind: Deployment, name: (kustomize|source)-controller}
      patch: |
        - {op: add, path: /spec/template/spec/containers/0/args/-, value: --feature-gates=A=false}
        - {op: replace, path: /spec/template/spec/volumes/0, value: {name: temp}}
    - target: {kind: Deployment, name: source-controller}
      patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--other"}]'
    - target: {kind: Deployment}
      patch: '[{"op": "remove", "path": "/spec/template/spec/containers/0/livenessProbe"}]'
    - patch: '{apiVersion: v1, kind: ServiceAccount, metadata: {name: source-controller, labels: {a: b}}}'
    - target: {kind: Kustomization}
      patch: '[{"op": "add", "path": "/spec/decryption", "value": {"provider": "sops"}}]'
`
	instance, err := Sync(limit.Default(), parse(t, "FluxInstance", "name: flux", spec))
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"--no-cross-namespace-refs=true", "--no-remote-bases=true", "--default-service-account=default",
		"--feature-gates=A=false",
	}
	if diff := cmp.Diff(want, instance.Args["kustomize-controller"][len(usualArgs()):]); diff != "" {
		t.Error(diff)
	}
	if len(instance.Objects) != 2 ||
		object.String(instance.Objects[1].Fields(), "spec", "decryption", "provider") != "sops" {
		t.Errorf("the root is not patched: %v", instance.Objects)
	}

	_, err = Sync(limit.Default(), parse(t, "FluxInstance", "name: flux",
		spec+`    - {target: {kind: GitRepository}, patch: '[{"op": "remove", "path": "/spec/nope"}]'}`))
	if failure, ok := errors.AsType[*Error](err); !ok || failure.Field.String() != "spec.kustomize.patches[5]" {
		t.Errorf("a patch that does not fit the source gives %v", err)
	}
}

func TestSyncTellsWhichPatchesCannotFit(t *testing.T) {
	const containers, all = "/spec/template/spec/containers", "kind: Deployment"
	add := func(path string) string { return "- {op: add, path: " + path + ", value: {}}\n" }
	for name, one := range map[string]struct{ target, patch, want string }{
		"a fit":             {all, add(containers + "/0/env/-"), "fits"},
		"no controller":     {all + ", name: other", add("/spec/tempalte/spec"), "fits"},
		"a misspelt field":  {all, add("/spec/tempalte/spec"), "needs /spec/tempalte, which no Deployment has"},
		"another case":      {all, add("/spec/Template/spec"), "needs /spec/Template,"},
		"no index":          {all, add(containers + "/args/-"), "needs " + containers + "/args,"},
		"no leading slash":  {all, add("spec/template/spec/priority"), "needs spec/template/spec,"},
		"a removal":         {all, "- {op: remove, path: /spec/replica}", "needs /spec/replica,"},
		"a later operation": {all, add(containers+"/0/ports/-") + add("/spek/a"), "needs /spek,"},
		"all of Flux": {
			all + ", labelSelector: app.kubernetes.io/part-of=flux", add("/spek/a"), "needs /spek,",
		},
		"no patch at all":        {all, "- [", "unable to parse"},
		"a field of Deployments": {all, add(containers + "/0/ports/-"), "untested"},
		"another container":      {all, add(containers + "/1/args/-"), "untested"},
		"a label":                {all, "- {op: remove, path: /metadata/labels/a~1b}", "untested"},
		"a path that it adds":    {all, add("/a") + add("/a/b") + add(containers+"/0/ports/-"), "untested"},
		"a label of the outline": {all + ", labelSelector: app", add("/spek/a"), "untested"},
	} {
		instance, err := Sync(limit.Default(), parse(t, "FluxInstance", "name: flux",
			fmt.Sprintf("spec: {kustomize: {patches: [{target: {%s}, patch: %q}]}}", one.target, one.patch)))
		got := "fits"
		if err != nil {
			got = err.Error()
		} else if slices.Equal(instance.Untested, []int{0}) {
			got = "untested"
		}
		if !strings.Contains(got, one.want) {
			t.Errorf("%s: got %q, want %q", name, got, one.want)
		}
	}
}

func TestSyncArgs(t *testing.T) {
	instance, err := Sync(limit.Default(), parse(t, "FluxInstance", "name: flux", `spec:
  components: [source-controller, helm-controller, notification-controller, source-watcher]
  sharding: {key: shard, shards: [a]}
  kustomize:
    patches:
    - target: {kind: Deployment, name: helm-controller}
      patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--all"}]'
    - target: {kind: Deployment, name: helm-controller-a}
      patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--one"}]'
`))
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for name, args := range instance.Args {
		got[name] = strings.Join(args[len(usualArgs()):], " ")
	}
	want := map[string]string{
		"source-controller":       "--watch-label-selector=!shard",
		"source-controller-a":     "--watch-label-selector=shard=a",
		"helm-controller":         "--watch-label-selector=!shard --feature-gates=ExternalArtifact=true --all",
		"helm-controller-a":       "--watch-label-selector=shard=a --feature-gates=ExternalArtifact=true --all --one",
		"notification-controller": "",
		"source-watcher":          "--watch-label-selector=!shard",
		"source-watcher-a":        "--watch-label-selector=shard=a",
	}
	if diff := cmp.Diff(want, got); diff != "" || !cmp.Equal(instance.Shards, []string{"a"}) {
		t.Errorf("shards %q: %s", instance.Shards, diff)
	}
}

func TestSyncRefuses(t *testing.T) {
	const patches = `spec: {kustomize: {patches: [{patch: "{kind: Service, metadata: {name: a}}"}, {patch: "&a {a: *a}"}]}}`
	for want, instance := range map[string]*object.Object{
		"metadata.name: a FluxInstance must be named flux": parse(t, "FluxInstance", "name: main", "spec: {}"),
		"spec.kustomize.patches[1]: a patch in the build that applies the patches expands to more than 1000000 nodes " +
			"(raise the limit with --max-nodes)": parse(t, "FluxInstance", "name: flux", patches),
	} {
		if _, err := Sync(limit.Default(), instance); fmt.Sprint(err) != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestOutputIsBoundedInAll(t *testing.T) {
	inputs := "  inputs: [" + strings.Repeat("{},", 200) + "]\n"
	text := strings.Repeat("x", 100_000)
	for name, spec := range map[string]string{
		"aliases": inputs + "  resourcesTemplate: '{apiVersion: v1, kind: A, metadata: {name: a}, a: &a " +
			text[:1000] + ", b: [" + strings.Repeat("*a,", 500) + "]}'",
		"copyFrom": `  resourcesTemplate: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: ns}, data: {a: ` + text + `}}
    <<- range 200 >>
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: a<< . >>, annotations: {fluxcd.controlplane.io/copyFrom: ns/a}}}
    <<- end >>`,
	} {
		_, err := render(t, strings.Replace(spec, "|\n", "|\n    ---\n", 1))
		if breach, ok := errors.AsType[*limit.Error](err); !ok || breach.Flag != "max-render-memory" {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
}

func TestDiscover(t *testing.T) {
	all := []Artifact{
		{Namespace: "ns", Name: "web", Labels: map[string]string{"env": "dev"}},
		{Namespace: "ns", Name: "db", Labels: map[string]string{"env": "prod"}},
		{Namespace: "other", Name: "api", Labels: map[string]string{"env": "dev"}},
	}
	find := func(accepts func(Artifact) bool) ([]Artifact, bool) {
		return slices.DeleteFunc(slices.Clone(all), func(a Artifact) bool { return !accepts(a) }), true
	}
	id := func(name string) string { return fmt.Sprint(adler32.Checksum([]byte(name))) }
	set := parse(t, "ResourceSet", "name: set",
		"spec:\n  inputsFrom: [{name: p}]"+named("<< inputs.name >>-<< inputs.env >>-<< inputs.id >>"))
	web := "web-dev-" + id("ns/web")
	db := "db-prod-" + id("ns/db")
	api := "api-dev-" + id("other/api")
	for spec, want := range map[string][]string{
		"selectors: [{}]":                                          {db, web},
		"selectors: [{}], filter: {limit: 1}":                      {db},
		"selectors: [{matchLabels: {env: dev}, namespace: '*'}]":   {web, api},
		"selectors: [{name: api, namespace: other}, {name: nope}]": {api},
	} {
		provider := parse(t, "ResourceSetInputProvider", "name: p", "spec: {type: ExternalArtifact, "+spec+"}")
		providers, err := Discover(set, []*object.Object{provider}, find)
		if err != nil {
			t.Fatal(err)
		}
		result, err := Render(t.Context(), set, providers, Cluster{Lookup: lookup}, limit.Default())
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, o := range result.Objects {
			got = append(got, o.Name)
		}
		if !slices.Equal(got, want) || len(result.Assumed) > 0 {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}
