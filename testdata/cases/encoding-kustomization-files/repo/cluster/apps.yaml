apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: bom-top
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/bom-top
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: bom-base
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/bom-base
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: bom-patch
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/bom-patch
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: crlf-top
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/crlf-top
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: crlf-base
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/crlf-base
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: crlf-patch
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/crlf-patch
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16le-top
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16le-top
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16le-base
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16le-base
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16le-patch
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16le-patch
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16be-top
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16be-top
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16be-base
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16be-base
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16be-patch
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16be-patch
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
