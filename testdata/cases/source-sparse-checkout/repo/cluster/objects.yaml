apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: prefix
  namespace: flux-system
spec:
  interval: 10m
  url: http://127.0.0.1:8080/git/mono.git
  ref:
    branch: main
  sparseCheckout: [app]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: prefix
  namespace: flux-system
spec:
  interval: 10m
  path: ./
  prune: true
  sourceRef:
    kind: GitRepository
    name: prefix
  namePrefix: prefix-
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: dotted
  namespace: flux-system
spec:
  interval: 10m
  url: http://127.0.0.1:8080/git/mono.git
  ref:
    branch: main
  sparseCheckout: [./app/]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: dotted
  namespace: flux-system
spec:
  interval: 10m
  path: ./
  prune: true
  sourceRef:
    kind: GitRepository
    name: dotted
  namePrefix: dotted-
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: missing
  namespace: flux-system
spec:
  interval: 10m
  url: http://127.0.0.1:8080/git/mono.git
  ref:
    branch: main
  sparseCheckout: [app, nothing]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: missing
  namespace: flux-system
spec:
  interval: 10m
  path: ./
  prune: true
  sourceRef:
    kind: GitRepository
    name: missing
  namePrefix: missing-
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: file
  namespace: flux-system
spec:
  interval: 10m
  url: http://127.0.0.1:8080/git/mono.git
  ref:
    branch: main
  sparseCheckout: [app/config.yaml]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: file
  namespace: flux-system
spec:
  interval: 10m
  path: ./
  prune: true
  sourceRef:
    kind: GitRepository
    name: file
  namePrefix: file-
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: nested
  namespace: flux-system
spec:
  interval: 10m
  url: http://127.0.0.1:8080/git/mono.git
  ref:
    branch: main
  sparseCheckout: [app/sub]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: nested
  namespace: flux-system
spec:
  interval: 10m
  path: ./
  prune: true
  sourceRef:
    kind: GitRepository
    name: nested
  namePrefix: nested-
