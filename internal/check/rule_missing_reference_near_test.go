package check_test

import (
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// custom returns a custom resource in the namespace default, with its CRD.
func custom(apiVersion, kind, name, body string) string {
	group, version, _ := strings.Cut(apiVersion, "/")
	plural, scope := strings.ToLower(kind)+"s", "Namespaced"
	if strings.HasPrefix(kind, "Cluster") {
		scope = "Cluster"
	}
	return manifest(apiVersion, kind, name, body) + "---\n{apiVersion: apiextensions.k8s.io/v1, " +
		"kind: CustomResourceDefinition, metadata: {name: " + plural + "." + group +
		", annotations: {api-approved.kubernetes.io: unapproved}}, spec: {group: " + group + ", scope: " + scope +
		", names: {kind: " + kind + ", plural: " + plural + "}, versions: [{name: " + version + ", served: true, " +
		"storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}\n"
}

// elsewhere moves the first of some manifests to the namespace kube-public.
func elsewhere(manifests string) string {
	return strings.Replace(manifests, "namespace: default", "namespace: kube-public", 1)
}

func secret(name string) string { return manifest("v1", "Secret", name, "stringData: {user: admin}") }

func usingSecret(name string) string { return server("envFrom: [{secretRef: {name: "+name+"}}]", "") }

func usingClaim(name string) string {
	return server("", "volumes: [{name: data, persistentVolumeClaim: {claimName: "+name+"}}]")
}

func route(parent string) string {
	return custom("gateway.networking.k8s.io/v1", "HTTPRoute", "site",
		"spec: {parentRefs: [{"+parent+"}], rules: [{backendRefs: [{port: 80, name: web}]}]}")
}

func gateway(listeners string) string {
	return custom("gateway.networking.k8s.io/v1", "Gateway", "edge", "spec: {listeners: ["+listeners+"]}")
}

func statefulSet(volumes string) string {
	return manifest("apps/v1", "StatefulSet", "db", "spec: {selector: {matchLabels: {app: db}}, template: "+
		"{metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: db}], volumes: ["+volumes+"]}}, "+
		"volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], "+
		"resources: {requests: {storage: 1Gi}}}}]}")
}

func storageClass(name string) string {
	return manifest("storage.k8s.io/v1", "StorageClass", name, "provisioner: example.com/disk")
}

func secured(metadata, name string) string {
	return manifest("networking.k8s.io/v1", "Ingress", "site"+metadata,
		"spec: {tls: [{secretName: "+name+"}], defaultBackend: {service: {name: web, port: {number: 80}}}}")
}

func TestReferencesThatWork(t *testing.T) {
	const gatewayThere = "name: edge, namespace: kube-public"
	const listeners = "{name: own}, {name: all, allowedRoutes: {namespaces: {from: All}}}"
	repositories := map[string]string{
		"a volume that a StatefulSet's claim replaces": elsewhere(claim("fast", "1Gi")) +
			statefulSet("{name: data, persistentVolumeClaim: {claimName: data}}"),
		"a StatefulSet's claim": usingClaim("data-db-0") + statefulSet("") +
			elsewhere(strings.Replace(claim("fast", "1Gi"), "name: data", "name: data-db-0", 1)),
		"a short word with another letter": usingSecret("shop-api") + secret("shop-app"),
		"an operator's namesake": usingSecret("login") + secret("logins") +
			custom("example.com/v1", "Password", "login", ""),
		"a key beside those that are merged in": server(
			"env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: user}}}]", "") +
			custom("external-secrets.io/v1", "ExternalSecret", "login",
				"spec: {target: {creationPolicy: Merge}, data: [{secretKey: token}]}"),
		"a Secret that goes with a ConfigMap": settings("a: b") +
			server("envFrom: [{secretRef: {name: settings}}, {configMapRef: {name: settings}}]", ""),
		"a sidecar's port": service("web", "storefront", "http-envoy-prom") + strings.Replace(server("", ""),
			"{metadata: {", "{metadata: {annotations: {sidecar.istio.io/inject: 'true'}, ", 1),
		"an operator's Pods beside the only workload": service("db", "storefront-db", "80") + server("", "") +
			custom("example.com/v1", "Database", "db", ""),
		"a provider's StorageClass":     claim("standard-rwo", "1Gi") + storageClass("standard-rwx"),
		"a variant of such a class":     claim("longhorn", "1Gi") + storageClass("longhorn-static"),
		"a listener for all namespaces": route(gatewayThere) + elsewhere(gateway(listeners)),
		"a Gateway in the same one":     route("name: edge") + gateway("{name: own}"),
		"a certificate that is asked for": elsewhere(secret("site-tls")) +
			secured(", annotations: {cert-manager.io/cluster-issuer: acme}", "site-tls"),
	}
	examples := map[string]example{}
	for name, manifests := range repositories {
		examples[name] = example{files: app(manifests, "wait: true")}
	}
	expect(t, examples)
}

func TestFollowingAReferenceHint(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io/v1"
	binding := func(subject string) string {
		return manifest(rbac, "RoleBinding", "staff", "roleRef: {apiGroup: rbac.authorization.k8s.io, "+
			"kind: ClusterRole, name: view}\nsubjects: [{kind: ServiceAccount, "+subject+"}]")
	}
	certificate := func(issuer string) string {
		return custom("cert-manager.io/v1", "Certificate", "site", "spec: {secretName: tls, issuerRef: {"+issuer+"}}")
	}
	acme := custom("cert-manager.io/v1", "ClusterIssuer", "letsencrypt", "")
	const listeners = "{name: own}, {name: all, allowedRoutes: {namespaces: {from: All}}}"
	const asInThePods = ", as in the Pods of Deployment/default/web?"
	applying := func(manifests ...string) fixture.Files { return app(strings.Join(manifests, ""), "") }
	follow(t, map[string]advice{
		"a Secret in another namespace": {
			applying(usingSecret("login"), elsewhere(secret("login"))),
			"it is in the namespace kube-public: move or copy it to default", "kube-public", "default",
		},
		"a ConfigMap for a Secret": {
			applying(usingSecret("settings"), settings("a: b")),
			"did you mean the ConfigMap of that name?", "secretRef", "configMapRef",
		},
		"a hash": {
			applying(reading("settings", "a")).With(fixture.Files{
				"cluster/shared.yaml":       fixture.Kustomization("shared", "./shared", "targetNamespace: default"),
				"shared/kustomization.yaml": "configMapGenerator: [{name: settings, literals: [a=b], options: {}}]",
			}),
			"the generator names it settings-4h2mbtbbt6, and kustomize does not add that hash to this reference: " +
				"set disableNameSuffixHash: true in the generator's options",
			"options: {}", "options: {disableNameSuffixHash: true}",
		},
		"a subject in another namespace": {
			applying(binding("name: robot"), elsewhere(manifest("v1", "ServiceAccount", "robot", ""))),
			"set namespace: kube-public in the reference", "name: robot}", "name: robot, namespace: kube-public}",
		},
		"an issuer's kind": {
			applying(certificate("name: letsencrypt"), acme),
			"did you mean kind: ClusterIssuer?", "issuerRef: {", "issuerRef: {kind: ClusterIssuer, ",
		},
		"an issuer to which kustomize gave a namespace": {
			applying(certificate("kind: ClusterIssuer, name: letsencrpyt"), acme),
			"did you mean letsencrypt?", "letsencrpyt", "letsencrypt",
		},
		"a store's kind": {
			applying(custom("external-secrets.io/v1", "ExternalSecret", "db", "spec: {secretStoreRef: {name: vault}}"),
				custom("external-secrets.io/v1", "ClusterSecretStore", "vault", "")),
			"did you mean kind: ClusterSecretStore?", "{name: vault}",
			"{kind: ClusterSecretStore, name: vault}",
		},
		"a scale target's kind": {
			applying(statefulSet(""), manifest("autoscaling/v2", "HorizontalPodAutoscaler", "db",
				"spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: db}}")),
			"did you mean kind: StatefulSet?", "Deployment", "StatefulSet",
		},
		"a StorageClass": {
			applying(claim("ceph-blokc", "1Gi"), storageClass("ceph-block")),
			"did you mean ceph-block?", "blokc", "block",
		},
		"a TLS Secret": {
			applying(secured("", "wildcard-tsl"), secret("wildcard-tls")), "did you mean wildcard-tls?", "tsl", "tls",
		},
		"an Alert's Provider": {
			applying(manifest("notification.toolkit.fluxcd.io/v1beta3", "Provider", "slack", "spec: {type: slack}"),
				manifest("notification.toolkit.fluxcd.io/v1beta3", "Alert", "all",
					"spec: {providerRef: {name: slakc}, eventSources: [{kind: HelmRelease, name: '*'}]}")),
			"did you mean slack?", "slakc", "slack",
		},
		"a Gateway in another namespace": {
			applying(route("name: edge"), elsewhere(gateway(listeners))),
			"set namespace: kube-public in the reference", "edge}", "edge, namespace: kube-public}",
		},
		"a backend in another namespace": {
			applying(route("name: edge"), elsewhere(service("web", "db", "80"))),
			"set namespace: kube-public in the reference, and allow it with a ReferenceGrant in that namespace",
			"name: web}", "name: web, namespace: kube-public}",
		},
		"a listener for its own namespace": {
			applying(route("name: edge, namespace: kube-public, sectionName: own"),
				elsewhere(gateway(listeners))),
			"set allowedRoutes.namespaces.from to All or Selector on the Gateway's listener",
			"{name: own}", "{name: own, allowedRoutes: {namespaces: {from: All}}}",
		},
		"a selector with a suffix": {
			applying(service("web", "storefront-web", "80"), server("", "")),
			"did you mean app: storefront" + asInThePods, "storefront-web", "storefront",
		},
		"a selector with another key": {
			applying(strings.Replace(service("web", "storefront", "80"), "{app:", "{app.kubernetes.io/name:", 1),
				server("", "")),
			"did you mean app: storefront" + asInThePods, "app.kubernetes.io/name", "app",
		},
		"a Service in another namespace": {
			applying(elsewhere(service("web", "storefront", "80")), server("", "")),
			"it matches the Pods of Deployment/default/web: put both in the same namespace", "kube-public", "default",
		},
		"a target port": {
			applying(service("web", "storefront", "htpt"), server(servingHTTP, "")),
			"did you mean http?", "htpt", "http",
		},
		"a hook that runs too early": {
			released(migration("pre-install")+manifest("v1", "Secret", "login, annotations: {}", ""), ""),
			"create the Secret before the release, or make it a pre-install hook with a lower helm.sh/hook-weight",
			"annotations: {}", "annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: '-1'}",
		},
	})
}

// migration returns a hook that needs the Secret login.
func migration(events string) string {
	return manifest("batch/v1", "Job", "migrate, annotations: {helm.sh/hook: '"+events+"'}", "spec: {template: {spec: "+
		"{restartPolicy: Never, containers: [{name: main, image: web, envFrom: [{secretRef: {name: login}}]}]}}}")
}

func TestAHookRunsBeforeItsTargetExists(t *testing.T) {
	early := func(line, event string) []string {
		return []string{
			"cluster/web.yaml:" + line + ": error: the " + event + " hook Job/default/migrate refers to " +
				"Secret/default/login, which Helm creates only after that hook has finished [missing-reference]",
		}
	}
	expect(t, map[string]example{
		"afterwards": {files: released(migration("post-install,pre-upgrade")+secret("login"), "")},
		"a first install": {
			files: released(migration("pre-install")+secret("login"), ""), closedWorld: true,
			want: early("4", "pre-install"),
		},
	})
	const gate = "{{ if .Values.migrate }}\n"
	hook, off, on := migration("pre-install,pre-upgrade"), "values: {migrate: false}", "values: {migrate: true}"
	both, hookAlone := gate+hook+secret("login")+"{{ end }}", gate+hook+"{{ end }}\n"+secret("login")
	expectOfMerge(t, map[string]change{
		"a new target": {released(both, off), released(both, on), early("9", "pre-upgrade")},
		"one it had":   {released(hookAlone, off), released(hookAlone, on), nil},
	})
}

func TestOnlyACertainCauseIsAnError(t *testing.T) {
	lacking := reading("settings", "size") + settings("colour: blue")
	warned := []string{"app/all.yaml:5: warning: " + lacksSize}
	expect(t, map[string]example{
		"a Role to write the key": {want: warned, files: app(lacking+manifest("rbac.authorization.k8s.io/v1", "Role",
			"setup", "rules: [{apiGroups: [''], resources: [configmaps], resourceNames: [settings], verbs: [patch]}]"),
			"wait: true")},
		"scaled to zero": {want: warned, files: app(lacking+
			custom("keda.sh/v1alpha1", "ScaledObject", "web", "spec: {scaleTargetRef: {name: web}}"), "wait: true")},
	})

	// Each change also starts new Pods.
	removing := func(before, after, severity string) change {
		user := usingSecret("login")
		newer := strings.Replace(user, "image: web", "image: new", 1)
		return change{
			app(user+before, "wait: true"), app(newer+after, "wait: true"),
			[]string{
				"app/all.yaml:5: " + severity + ": Deployment/default/web refers to Secret/default/login, which this " +
					"change removes [missing-reference]",
			},
		}
	}
	dropping := func(manifests, severity string) change {
		_, crd, _ := strings.Cut(manifests[len("---"):], "---")
		return removing(manifests, "---"+crd, severity)
	}
	expectOfMerge(t, map[string]change{
		"a Secret":          removing(secret("login"), "", "error"),
		"for an operator":   removing(secret("login"), custom("example.com/v1", "Password", "login", ""), "warning"),
		"an ExternalSecret": dropping(custom("external-secrets.io/v1", "ExternalSecret", "login", ""), "error"),
		"a Certificate": dropping(custom("cert-manager.io/v1", "Certificate", "a", "spec: {secretName: login}"),
			"warning"),
	})
}
