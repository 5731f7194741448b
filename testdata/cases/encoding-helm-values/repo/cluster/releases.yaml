apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: no-values-file
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/bare
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
      valuesFiles:
        - ./cluster/values/crlf.yaml
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: bom-chart
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/bom
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: bom-valuesfiles
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/plain
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
      valuesFiles:
        - ./cluster/values/bom.yaml
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: bom-configmap
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/plain
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  valuesFrom:
    - kind: ConfigMap
      name: bom
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: bom-secret
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/plain
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  valuesFrom:
    - kind: Secret
      name: bom
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: crlf-chart
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/crlf
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: crlf-valuesfiles
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/plain
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
      valuesFiles:
        - ./cluster/values/crlf.yaml
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: crlf-configmap
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/plain
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  valuesFrom:
    - kind: ConfigMap
      name: crlf
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: crlf-secret
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/plain
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  valuesFrom:
    - kind: Secret
      name: crlf
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: utf16le-chart
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/utf16le
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: utf16le-valuesfiles
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/plain
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
      valuesFiles:
        - ./cluster/values/utf16le.yaml
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: utf16le-configmap
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/plain
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  valuesFrom:
    - kind: ConfigMap
      name: utf16le
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: utf16le-secret
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/plain
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  valuesFrom:
    - kind: Secret
      name: utf16le
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: utf16be-chart
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/utf16be
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: utf16be-valuesfiles
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/plain
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
      valuesFiles:
        - ./cluster/values/utf16be.yaml
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: utf16be-configmap
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/plain
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  valuesFrom:
    - kind: ConfigMap
      name: utf16be
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: utf16be-secret
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/plain
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  valuesFrom:
    - kind: Secret
      name: utf16be
