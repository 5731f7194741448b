package preflux_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

func diffOnce(config option.Config, options option.Diff) *result.Difference {
	w := must(preflux.Open(context.Background(), config))
	defer w.Close()
	return must(w.Diff(context.Background(), options))
}

// diffBothWays returns a diff, and holds one without verdicts to it.
func diffBothWays(t rapid.TB, config option.Config, call option.Call) *result.Difference {
	t.Helper()
	want := diffOnce(config, option.Diff{Call: call})
	got := diffOnce(config, option.Diff{Call: call, NoVerdicts: true})
	verdicts := cmpopts.IgnoreFields(result.Unit{}, "Status", "BlockedBy")
	if diff := cmp.Diff(want, got, verdicts, cmp.Comparer((*object.Object).SameAs)); diff != "" {
		t.Fatalf("-with verdicts +without:\n%s", diff)
	}
	return want
}

func sizedWidgetCRD(sizeType string) string {
	return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {size: {type: ` + sizeType + `}}}}
`
}

// refusingWidgets returns a policy that refuses one operation on any Widget.
func refusingWidgets(operation string) string {
	return fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: none}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [%s], resources: [widgets]}]
  validations: [{expression: 'false'}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: none}
spec: {policyName: none, validationActions: [Deny]}
`, operation)
}

const webhookForKustomizations = `apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: variables}
webhooks:
- name: variables.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: 'https://variables.example.com'}
  rules: [{apiGroups: [kustomize.toolkit.fluxcd.io], apiVersions: [v1], operations: ['*'], resources: [kustomizations]}]
`

func sizedWidget(size string) string {
	return "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w, namespace: default}\nsize: " + size + "\n"
}

func widgetRepository() files {
	return files{
		"cluster/units.yaml": kustomization("server", "./server", "") + kustomization("widget", "./widget", ""),
		"cluster/app.yaml":   kustomization("app", "./app", "dependsOn: [{name: widget}]"),
		"server/crd.yaml":    sizedWidgetCRD("integer"),
		"widget/all.yaml":    sizedWidget("1"),
		"app/all.yaml":       configMap("default", "app", "step: one"),

		"charts/app/Chart.yaml":         "{apiVersion: v2, name: app, version: 1.0.0}",
		"charts/app/templates/all.yaml": configMap("default", "chart", "step: {{ .Values.step }} "),
	}
}

func TestADiffWithoutVerdictsIsOtherwiseTheSame(t *testing.T) {
	step := files{"app/all.yaml": configMap("default", "app", "step: two")}
	broken := files{"widget/all.yaml": sizedWidget("large")}
	policyUnit := func(more string) string { return kustomization("policy", "./policy", more) }
	refusedRelease := release("app", localChart, "step: 1")
	for name, test := range map[string]struct {
		has, change files
		fails       bool
	}{
		"a plain change":          {nil, step, false},
		"behind an old error":     {broken, step, false},
		"an old error is touched": {broken, files{"widget/all.yaml": sizedWidget("large") + "# note\n"}, false},
		"an old error is fixed":   {broken, files{"widget/all.yaml": sizedWidget("2")}, false},
		"a new error":             {nil, broken, true},
		"a CRD turns against it":  {nil, files{"server/crd.yaml": sizedWidgetCRD("string")}, true},
		"a new policy":            {nil, files{"server/policy.yaml": refusingWidgets("UPDATE")}, true},
		"an old policy":           {files{"server/policy.yaml": refusingWidgets("UPDATE")}, step, false},
		"an old policy on create": {files{"server/policy.yaml": refusingWidgets("CREATE")}, step, false},
		"a webhook that excused it is removed": {
			files{"server/webhook.yaml": webhookForKustomizations, "widget/all.yaml": sizedWidget("${SIZE}")},
			files{"server/webhook.yaml": ""}, true,
		},
		"the unit of a policy is resumed": {
			files{"policy/all.yaml": refusingWidgets("UPDATE"), "cluster/policy.yaml": policyUnit("suspend: true")},
			files{"cluster/policy.yaml": policyUnit("")}, true,
		},
		"a comment is removed": {
			files{"app/release.yaml": strings.Replace(refusedRelease, "1}", "1} # preflux: ignore schema", 1)},
			files{"app/release.yaml": refusedRelease}, true,
		},
		"a rule is turned on": {
			files{".preflux.yaml": "rules: {schema: 'off'}", "widget/all.yaml": sizedWidget("large")},
			files{".preflux.yaml": ""}, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repository := widgetRepository()
			maps.Copy(repository, test.has)
			call := option.Call{PathOrig: repository.write(t, t.TempDir()), FailOn: "warning"}
			maps.Copy(repository, test.change)
			got := diffBothWays(t, option.Config{Path: repository.write(t, t.TempDir()), NoCache: true}, call)
			if got.Failed != test.fails {
				t.Errorf("Failed is %t:\n%s", got.Failed, printed(&preflux.Report{Findings: got.Findings}))
			}
		})
	}
}

func TestADiffWithoutVerdictsValidatesLess(t *testing.T) {
	repository := widgetRepository()
	call := option.Call{PathOrig: repository.write(t, t.TempDir())}
	repository["app/all.yaml"] = configMap("default", "app", "step: two")
	head := repository.write(t, t.TempDir())
	verdictsKept := func(noVerdicts bool) int {
		config := option.Config{Path: head, CacheDir: t.TempDir()}
		diffOnce(config, option.Diff{Call: call, NoVerdicts: noVerdicts})
		return len(must(os.ReadDir(filepath.Join(config.CacheDir, "verdicts"))))
	}
	if without, with := verdictsKept(true), verdictsKept(false); without >= with {
		t.Errorf("the cache has %d verdicts, and %d if all are asked for", without, with)
	}
}
