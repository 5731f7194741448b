---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: base
  namespace: flux-system
spec:
  interval: 1h
  path: ./apps/base
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: generation
  namespace: flux-system
spec:
  interval: 1h
  path: ./apps/generation
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  dependsOn:
    - name: base
      readyExpr: has(dep.metadata.generation)
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: missing-label
  namespace: flux-system
spec:
  interval: 1h
  path: ./apps/missing-label
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  dependsOn:
    - name: base
      readyExpr: dep.metadata.labels['version'] == 'v1'
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: missing-field
  namespace: flux-system
spec:
  interval: 1h
  path: ./apps/missing-field
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  dependsOn:
    - name: base
      readyExpr: dep.spec.targetNamespace == 'shop'
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: not-boolean
  namespace: flux-system
spec:
  interval: 1h
  path: ./apps/not-boolean
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  dependsOn:
    - name: base
      readyExpr: dep.metadata.name
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: dynamic
  namespace: flux-system
spec:
  interval: 1h
  path: ./apps/dynamic
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  dependsOn:
    - name: base
      readyExpr: dep.spec.prune
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: defaulted
  namespace: flux-system
spec:
  interval: 1h
  path: ./apps/defaulted
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  dependsOn:
    - name: base
      readyExpr: dep.spec.force == false
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: status-or
  namespace: flux-system
spec:
  interval: 1h
  path: ./apps/status-or
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  dependsOn:
    - name: base
      readyExpr: dep.spec.path == './apps/base' || dep.status.observedGeneration > 0
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: generations-equal
  namespace: flux-system
spec:
  interval: 1h
  path: ./apps/generations-equal
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  dependsOn:
    - name: base
      readyExpr: dep.metadata.generation == dep.status.observedGeneration
