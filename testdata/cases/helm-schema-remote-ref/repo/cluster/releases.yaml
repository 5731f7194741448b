apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: valid
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/remote
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  values:
    port: 80
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: invalid
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/remote
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  values:
    port: 70000
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: gone
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/gone
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  values:
    port: 80
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: gone-unused
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/gone
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: gone-unchecked
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/gone
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  install:
    disableSchemaValidation: true
  values:
    port: 80
