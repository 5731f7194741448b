apiVersion: v1
kind: ConfigMap
metadata:
  name: app-sub-config
  namespace: default
data:
  k: v
