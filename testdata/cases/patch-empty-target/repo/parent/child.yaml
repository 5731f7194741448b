apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: flux-null
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/flux-null
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  patches:
    - patch: |
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: flux-null-a
          namespace: default
          labels:
            patched: "yes"
      target:
