apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: broken
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/missing
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
