apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: retired
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/retired
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
