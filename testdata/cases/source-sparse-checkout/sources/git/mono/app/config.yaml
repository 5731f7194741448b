apiVersion: v1
kind: ConfigMap
metadata:
  name: app-config
  namespace: default
data:
  k: v
