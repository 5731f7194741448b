package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// manifest returns a document of five lines, in the namespace default. Its body is the fifth.
func manifest(apiVersion, kind, name, body string) string {
	return "---\napiVersion: " + apiVersion + "\nkind: " + kind + "\nmetadata: {name: " + name +
		", namespace: default}\n" + body + "\n"
}

// server returns the Deployment default/web, with more fields in its container and its Pod.
func server(container, pod string) string {
	return manifest("apps/v1", "Deployment", "web", "spec: {selector: {matchLabels: {app: storefront}}, template: "+
		"{metadata: {labels: {app: storefront}}, spec: {containers: [{name: main, image: web, "+container+"}], "+
		pod+"}}}")
}

func reading(name, key string) string {
	return server("env: [{name: A, valueFrom: {configMapKeyRef: {name: "+name+", key: "+key+"}}}]", "")
}

func settings(data string) string { return manifest("v1", "ConfigMap", "settings", "data: {"+data+"}") }

func service(name, app, target string) string {
	return manifest("v1", "Service", name,
		"spec: {selector: {app: "+app+"}, ports: [{name: web, port: 80, targetPort: "+target+"}]}")
}

func ingress(name, port string) string {
	return manifest("networking.k8s.io/v1", "Ingress", "site",
		"spec: {defaultBackend: {service: {name: "+name+", port: {number: "+port+"}}}}")
}

const (
	lacksSize = "Deployment/default/web uses the key size, which ConfigMap/default/settings does not have " +
		"[missing-reference]"
	servingHTTP = "ports: [{name: http, containerPort: 8080}]"
)

func TestMissingReference(t *testing.T) {
	blue := settings("colour: blue")
	warned := func(message string) []string {
		return []string{"app/all.yaml:5: warning: " + message + " [missing-reference]"}
	}
	const volume = "volumes: [{name: files, configMap: {name: setings}}]"
	expect(t, map[string]example{
		"a key that is there": {files: app(reading("settings", "colour")+blue, "wait: true")},
		"a key that is not": {
			files: app(reading("settings", "size")+blue, ""), want: []string{"app/all.yaml:5: warning: " + lacksSize},
		},
		"the same, waited for": {
			files: app(reading("settings", "size")+blue, "wait: true"),
			want:  []string{"app/all.yaml:5: error: " + lacksSize},
		},
		"an optional key":        {files: app(reading("settings", "size, optional: true")+blue, "")},
		"an object to be filled": {files: app(reading("settings", "size")+settings(""), "")},
		"mere absence":           {files: app(reading("from-an-operator", "size")+blue, "wait: true")},
		"a typo, which an operator may still make": {
			files: app(server("volumeMounts: [{name: files, mountPath: /files}]", volume)+blue, "wait: true"),
			want:  warned("Deployment/default/web refers to ConfigMap/default/setings, which does not exist"),
		},
		"a volume that nothing mounts": {files: app(server("", volume)+blue, "")},
		"another namespace": {
			files: app(reading("settings", "a")+"---\n"+fixture.ConfigMap("kube-system", "settings", "a: b"), ""),
			want:  warned("Deployment/default/web refers to ConfigMap/default/settings, which does not exist"),
		},
		"another short word": {
			files: app(reading("settings-ca", "a")+manifest("v1", "ConfigMap", "settings-s3", "")+blue, ""),
		},
		"the default account": {
			files: app(server("", "serviceAccountName: default")+manifest("v1", "ServiceAccount", "defaults", ""), ""),
		},
		"a selector": {
			files: app(service("web", "storefrnot", "80")+server("", ""), ""),
			want:  warned("Service/default/web selects no Pod"),
		},
		"an operator's Pods": {files: app(service("web", "database", "sql")+server("", ""), "")},
		"a target port": {
			files: app(service("web", "storefront", "metrics")+server(servingHTTP, ""), ""),
			want: warned("Service/default/web has the targetPort metrics, which the Pods of " +
				"Deployment/default/web do not have"),
		},
		"a backend's port": {
			files: app(ingress("web", "8080")+service("web", "storefront", "8080"), ""),
			want:  warned("Ingress/default/site uses the port 8080, which Service/default/web does not have"),
		},
		"a release's key": {
			files: released(reading("settings", "{{ .Values.size }}")+blue, "values: {size: size}"),
			want:  []string{"cluster/web.yaml:9: error: " + lacksSize},
		},
		"a health check of the unit's own object": {
			files: app(blue, "healthChecks: [{apiVersion: v1, kind: ConfigMap, namespace: default, name: setings}]"),
			want: []string{
				"cluster/app.yaml:10: error: Kustomization/flux-system/app checks the health of " +
					"ConfigMap/default/setings, which does not exist [missing-reference]",
			},
		},
	})
}

func TestAClusterScopedTargetMayStateANamespace(t *testing.T) {
	crd := `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: issuers.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Issuer, plural: issuers}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`
	files := app(crd+manifest("example.com/v1", "Issuer", "main", ""),
		"healthChecks: [{apiVersion: example.com/v1, kind: Issuer, name: main}]")
	expect(t, map[string]example{"a health check": {files: files, closedWorld: true}})
}

func TestAChangeTakesATargetAway(t *testing.T) {
	user, other := reading("settings", "size"), manifest("v1", "ServiceAccount", "other", "")
	before := app(user+settings("size: large"), "wait: true")
	exposed := service("web", "storefront", "80")
	expectOfMerge(t, map[string]change{
		"an object": {before, app(user+other, "wait: true"), []string{
			"app/all.yaml:5: warning: Deployment/default/web refers to ConfigMap/default/settings, which this " +
				"change removes [missing-reference]",
		}},
		"a key, from Pods that go on running": {
			before, app(user+settings("a: b"), "wait: true"), []string{"app/all.yaml:5: warning: " + lacksSize},
		},
		"a key, from new Pods": {
			app(server("", "")+settings("size: large"), "wait: true"), app(user+settings("a: b"), "wait: true"),
			[]string{"app/all.yaml:5: error: " + lacksSize},
		},
		"a Service's Pods": {app(exposed+server("", ""), ""), app(exposed, ""), []string{
			"app/all.yaml:5: warning: Service/default/web selects no Pod, because this change removes its Pods " +
				"or changes their labels [missing-reference]",
		}},
	})
}

func TestAChangePointsAReferenceAtNothing(t *testing.T) {
	mounting := func(name string) fixture.Files {
		return app(server("", "volumes: [{name: files, persistentVolumeClaim: {claimName: "+name+"}}]")+
			claim("slow", "1Gi"), "")
	}
	selecting := func(label, more string) fixture.Files {
		return app(service("web", label, "80")+server("", "")+more, "")
	}
	expectOfMerge(t, map[string]change{
		"a claim": {mounting("data"), mounting("photos"), []string{
			"app/all.yaml:5: warning: Deployment/default/web refers to PersistentVolumeClaim/default/photos, which " +
				"does not exist [missing-reference]",
		}},
		"a claim that was never in Git": {mounting("films"), mounting("photos"), nil},
		"a selector": {selecting("storefront", ""), selecting("shop", ""), []string{
			"app/all.yaml:5: warning: Service/default/web selects no Pod [missing-reference]",
		}},
		"a selector for an operator's Pods": {
			selecting("storefront", ""), selecting("shop", custom("example.com/v1", "Shop", "shop", "")), nil,
		},
	})
}

func TestAPushedSecretMayBeInAnyNamespace(t *testing.T) {
	const others = `---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: kube-system}}
---
apiVersion: external-secrets.io/v1alpha1
kind: PushSecret
metadata: {name: push, namespace: kube-system}
spec: {selector: {secret: {name: login}}}
`
	files := app(server("envFrom: [{secretRef: {name: login}}]", "")+others, "")
	for _, f := range judge(t, files).Findings {
		if f.Rule != "assumed" {
			t.Errorf("got %s", f.Message)
		}
	}
}
