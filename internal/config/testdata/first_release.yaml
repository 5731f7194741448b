# Settings for Preflux. Flags and PREFLUX_* variables override them.
# Paths are written from the top of the repository.
version: 1

# Under external, each cluster lists what exists only there: ConfigMaps,
# Secrets, Namespaces and sources. Without keys, any key is taken to exist.
# Under apiVersions, it lists what Kubernetes and the newest Flux do not serve
# by default.
clusters:
  - path: cluster
    external:
      - {kind: ConfigMap, namespace: flux-system, name: outputs}

# Facts about every cluster. A cluster's own entry takes these keys too.
# kubeVersion: "1.34"
# apiVersions: [monitoring.coreos.com/v1]
# featureGates: {StrictPostBuildSubstitutions: false}
# supply: [ci/cluster-settings.yaml]
# external:
#   - {kind: Secret, namespace: flux-system, name: cluster-secrets, keys: [DOMAIN]}

# Read a source from a directory of this repository.
# sources:
#   GitRepository/flux-system/shared: vendor/shared

# Silence a rule, everywhere or in some paths or units.
# ignore:
#   - rule: values-unused
#     paths: [apps/legacy]
#     units: [HelmRelease/legacy/*]
#     reason: The chart reads these through tpl.

# Defaults for flags.
# path: clusters
# failOn: warning
# closedWorld: true
# substitution: flux
# skipKinds: [CustomResourceDefinition]
# stripAttrs: [example.com/build]
# stripFields: [spec.replicas]
