apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: pinned
  namespace: flux-system
spec:
  interval: 10m
  url: http://127.0.0.1:8080/git/repo.git
  ref:
    tag: v1.0.0
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: pinned
  namespace: flux-system
spec:
  interval: 10m
  path: ./app
  prune: true
  sourceRef:
    kind: GitRepository
    name: pinned
  namePrefix: pinned-
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: ranged
  namespace: flux-system
spec:
  interval: 10m
  url: http://127.0.0.1:8080/git/repo.git
  ref:
    semver: 1.x
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: ranged
  namespace: flux-system
spec:
  interval: 10m
  path: ./app
  prune: true
  sourceRef:
    kind: GitRepository
    name: ranged
  namePrefix: ranged-
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: named
  namespace: flux-system
spec:
  interval: 10m
  url: http://127.0.0.1:8080/git/repo.git
  ref:
    name: refs/tags/v1.0.0
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: named
  namespace: flux-system
spec:
  interval: 10m
  path: ./app
  prune: true
  sourceRef:
    kind: GitRepository
    name: named
  namePrefix: named-
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: tag-and-range
  namespace: flux-system
spec:
  interval: 10m
  url: http://127.0.0.1:8080/git/repo.git
  ref:
    tag: v1.0.0
    semver: 1.x
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: tag-and-range
  namespace: flux-system
spec:
  interval: 10m
  path: ./app
  prune: true
  sourceRef:
    kind: GitRepository
    name: tag-and-range
  namePrefix: tag-and-range-
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: tag-and-branch
  namespace: flux-system
spec:
  interval: 10m
  url: http://127.0.0.1:8080/git/repo.git
  ref:
    tag: v1.0.0
    branch: main
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: tag-and-branch
  namespace: flux-system
spec:
  interval: 10m
  path: ./app
  prune: true
  sourceRef:
    kind: GitRepository
    name: tag-and-branch
  namePrefix: tag-and-branch-
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: same
  namespace: flux-system
spec:
  interval: 10m
  url: http://127.0.0.1:8080/git/repo.git
  ref:
    branch: main
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: same
  namespace: flux-system
spec:
  interval: 10m
  path: ./app
  prune: true
  sourceRef:
    kind: GitRepository
    name: same
  namePrefix: same-
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: no-ref
  namespace: flux-system
spec:
  interval: 10m
  url: http://127.0.0.1:8080/git/repo.git
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: no-ref
  namespace: flux-system
spec:
  interval: 10m
  path: ./app
  prune: true
  sourceRef:
    kind: GitRepository
    name: no-ref
  namePrefix: no-ref-
