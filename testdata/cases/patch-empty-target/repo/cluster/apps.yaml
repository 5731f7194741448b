apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: flux-merge
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/flux-merge
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  patches:
    - patch: |
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: flux-merge-a
          namespace: default
          labels:
            patched: "yes"
      target: {}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: flux-json
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/flux-json
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  patches:
    - patch: |
        - op: add
          path: /metadata/labels
          value: {patched: "yes"}
      target: {}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: parent-of-null
  namespace: flux-system
spec:
  interval: 10m
  path: ./parent
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: flux-blank
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/flux-blank
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  patches:
    - patch: |
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: flux-blank-a
          namespace: default
          labels:
            patched: "yes"
      target:
        name: ""
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: file-merge
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/file-merge
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: file-json
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/file-json
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: file-null
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/file-null
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: file-blank
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/file-blank
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
