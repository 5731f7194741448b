apiVersion: v1
kind: ConfigMap
metadata:
  name: app-ignored
  namespace: default
data:
  k: v
