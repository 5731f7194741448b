package apiserver

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/preflux/preflux/object"
)

func TestNew(t *testing.T) {
	for version, valid := range map[string]bool{
		"1.34": true, "v1.34.3": true, "v1.31.2-eks-1+k3s1": true, DefaultVersion: true, "1": false, "2.0": false,
		"latest": false,
	} {
		if _, err := New(version); (err == nil) != valid {
			t.Errorf("%s: %v", version, err)
		}
	}
}

func TestServedVersions(t *testing.T) {
	for _, c := range []struct {
		version, apiVersion, kind string
		served                    bool
		replacement               string
	}{
		{"1.24", "batch/v1beta1", "CronJob", true, ""},
		{"1.25", "batch/v1beta1", "CronJob", false, "batch/v1"},
		{"1.34", "extensions/v1beta1", "Ingress", false, "networking.k8s.io/v1"},
		{"1.34", "v1", "Deployment", false, "apps/v1"},
		{"1.34", "autoscaling/v2beta2", "HorizontalPodAutoscaler", false, "autoscaling/v2"},
		{"1.34", "policy/v1beta1", "PodSecurityPolicy", false, ""},
		{"1.33", "resource.k8s.io/v1beta1", "ResourceClaim", false, ""},
		{"1.34", "resource.k8s.io/v1", "ResourceClaim", true, ""},
		{"1.31", "flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", true, ""},
		{"1.34", "helm.toolkit.fluxcd.io/v2beta1", "HelmRelease", false, "helm.toolkit.fluxcd.io/v2"},
		{"1.34", "source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", true, ""},
		{"1.34", "serving.knative.dev/v1", "Service", false, ""},
	} {
		s := server(t, c.version)
		served := slices.ContainsFunc(s.APIs(), func(api API) bool {
			return api.APIVersion == c.apiVersion && api.Kind == c.kind
		})
		if got, found := s.Replacement(c.apiVersion, c.kind); served != c.served || got != c.replacement ||
			found != (got != "") {
			t.Errorf("%+v: got %t, %q, %t", c, served, got, found)
		}
	}
}

func TestScopes(t *testing.T) {
	if !ClusterScoped("", "Namespace") || !ClusterScoped("apiregistration.k8s.io", "APIService") ||
		ClusterScoped("", "Pod") || ClusterScoped("example.com", "Node") {
		t.Error("a built-in kind has the wrong scope")
	}
	crd := build(t, decode(t, "spec: {group: a.b, scope: Cluster, names: {kind: C}, versions: [{name: v1, served: "+
		"false}, {name: v2, served: true}]}"))
	if got := Defines(crd); !slices.Equal(got, []API{{"a.b/v2", "C", false}}) {
		t.Errorf("got %v", got)
	}
}

func TestWants(t *testing.T) {
	s, crd := server(t, ""), loadSamples(t)["CustomResourceDefinition/pools.example.com"]
	for field, want := range map[string]Type{
		"apps/v1 Deployment spec.replicas":                                        Number,
		"apps/v1 Deployment spec.paused":                                          Boolean,
		"apps/v1 Deployment spec.template.spec.containers.0.env":                  Structure,
		"apps/v1 Deployment spec.template.spec.containers.0.resources.limits.cpu": IntOrString,
		"apps/v1 Deployment spec.nothing.here":                                    Any,
		"v1 Secret data.key":                                                      String,
		"helm.toolkit.fluxcd.io/v2 HelmRelease spec.chart.spec.version":           String,
		"helm.toolkit.fluxcd.io/v2 HelmRelease spec.values.image.tag":             Any,
		"example.com/v1 Pool spec.port":                                           IntOrString,
		"example.com/v1 Pool spec.limits.any":                                     Number,
		"example.org/v1 Thing metadata.labels.a":                                  String,
		"example.org/v1 Thing spec":                                               Any,
	} {
		words := strings.Fields(field)
		if got := s.Wants(words[0], words[1], map[string]*object.Object{"Pool": crd}[words[1]],
			strings.Split(words[2], ".")); got != want {
			t.Errorf("%s: got %v, want %v", field, got, want)
		}
	}
}

func TestNormalize(t *testing.T) {
	for _, c := range []struct {
		name, in, want string
		dropped        []Dropped
	}{
		{
			"through its Go type",
			"{apiVersion: v1, kind: Service, metadata: {name: a}, sops: 1, spec: {selecter: {}, ports: [{port: 80, " +
				"TargetPort: 1}]}, status: {other: 1}}",
			"{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80, protocol: TCP, " +
				"targetPort: 0}]}}",
			[]Dropped{
				{object.Path{"sops"}, "", false}, {object.Path{"spec", "ports", "0", "TargetPort"}, "targetPort", true},
				{object.Path{"spec", "selecter"}, "selector", true},
			},
		},
		{"does not convert", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: 1}, other: 1}", "", nil},
		{"role", "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}, other: 1}", "", nil},
		{
			"definition", "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: " +
				"a}, other: 1, status: {}}", "", nil,
		},
	} {
		want := c.want
		if want == "" {
			want = c.in
		}
		got, dropped := Normalize(object.Map(decode(t, c.in)))
		if !reflect.DeepEqual(got, decode(t, want)) || !reflect.DeepEqual(dropped, c.dropped) {
			t.Errorf("%s: got %v, %v", c.name, got, dropped)
		}
	}
}
