apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: bom-listed
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/bom-listed
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: bom-scanned
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/bom-scanned
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: bom-documents
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/bom-documents
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: bom-leading-separator
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/bom-leading-separator
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: crlf-listed
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/crlf-listed
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: crlf-scanned
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/crlf-scanned
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: crlf-documents
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/crlf-documents
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: crlf-leading-separator
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/crlf-leading-separator
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16le-listed
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16le-listed
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16le-scanned
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16le-scanned
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16le-documents
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16le-documents
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16le-leading-separator
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16le-leading-separator
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16be-listed
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16be-listed
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16be-scanned
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16be-scanned
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16be-documents
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16be-documents
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: utf16be-leading-separator
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/utf16be-leading-separator
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
