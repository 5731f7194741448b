# Every key of version 1. Later releases must keep reading this file as it is.
version: 1
kubeVersion: 1.30
apiVersions: [monitoring.coreos.com/v1]
featureGates:
  StrictPostBuildSubstitutions: false
external:
  - kind: Secret
    namespace: flux-system
    name: cluster-secrets
    keys: [DOMAIN]
  - {kind: Namespace, name: monitoring}
supply: [./ci/settings.yaml]
path: clusters/
failOn: warning
closedWorld: true
substitution: typed
skipKinds: [CustomResourceDefinition]
stripAttrs: [example.com/build]
stripFields: [spec.replicas]
sources:
  GitRepository/flux-system/shared: vendor/shared
ignore:
  - rule: values-unused
    paths: ["apps/legacy/**"]
    units: [HelmRelease/legacy/*]
    reason: The chart reads these through tpl.
clusters:
  - name: production
    path: kubernetes/clusters/prod
    sourceRoot: kubernetes
    source: OCIRepository/flux-system/fleet
    kubeVersion: v1.34.3
    apiVersions: [cert-manager.io/v1/Certificate]
    featureGates: {ExternalArtifact: true}
    external:
      - {kind: ConfigMap, namespace: flux-system, name: terraform}
    supply: [ci/prod.yaml]
