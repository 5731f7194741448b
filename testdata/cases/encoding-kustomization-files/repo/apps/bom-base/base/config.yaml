apiVersion: v1
kind: ConfigMap
metadata:
  name: bom-base
  namespace: default
data:
  k: v
