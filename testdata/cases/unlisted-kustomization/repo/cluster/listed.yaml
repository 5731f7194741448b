apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: listed
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/listed
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
