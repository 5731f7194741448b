apiVersion: v1
kind: ConfigMap
metadata:
  name: top
  namespace: default
data:
  k: v
