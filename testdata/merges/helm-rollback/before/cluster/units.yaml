apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: default
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/web
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  install:
    disableWait: true
  upgrade:
    disableWait: true
    remediation:
      retries: 1
  rollback:
    disableWait: true
