apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: base
  namespace: flux-system
spec:
  interval: 10m
  path: ./base
  prune: false
  sourceRef:
    kind: GitRepository
    name: flux-system
