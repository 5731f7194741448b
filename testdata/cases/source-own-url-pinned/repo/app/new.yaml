apiVersion: v1
kind: ConfigMap
metadata:
  name: new
  namespace: default
data:
  k: v
