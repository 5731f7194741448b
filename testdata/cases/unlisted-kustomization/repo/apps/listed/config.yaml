apiVersion: v1
kind: ConfigMap
metadata:
  name: listed
  namespace: default
data:
  k: v
