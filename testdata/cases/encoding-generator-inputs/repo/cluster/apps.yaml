apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: bom-envs
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/bom-envs
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: bom-files
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/bom-files
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: crlf-envs
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/crlf-envs
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: crlf-files
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/crlf-files
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16le-envs
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16le-envs
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16le-files
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16le-files
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16be-envs
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16be-envs
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16be-files
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16be-files
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
