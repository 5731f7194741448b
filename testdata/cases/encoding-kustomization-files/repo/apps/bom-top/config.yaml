apiVersion: v1
kind: ConfigMap
metadata:
  name: bom-top
  namespace: default
data:
  k: v
