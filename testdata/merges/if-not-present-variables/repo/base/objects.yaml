apiVersion: v1
kind: ConfigMap
metadata:
  name: vars
  namespace: flux-system
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
data:
  value: site
