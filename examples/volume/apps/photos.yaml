apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: photos
  namespace: media
spec:
  interval: 30m
  chart:
    spec:
      chart: ./charts/photos
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
