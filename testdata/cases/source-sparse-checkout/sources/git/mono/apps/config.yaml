apiVersion: v1
kind: ConfigMap
metadata:
  name: apps-config
  namespace: default
data:
  k: v
