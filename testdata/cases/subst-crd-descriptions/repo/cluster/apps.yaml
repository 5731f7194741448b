apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: undefined
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/undefined
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  postBuild:
    substitute:
      REGION: eu
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: defined
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/defined
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  postBuild:
    substitute:
      REGION: eu
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: syntax
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/syntax
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  postBuild:
    substitute:
      REGION: eu
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: opted-out
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/opted-out
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  postBuild:
    substitute:
      REGION: eu
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: no-variables
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/no-variables
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
