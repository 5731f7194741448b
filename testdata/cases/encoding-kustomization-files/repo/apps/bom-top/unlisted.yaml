apiVersion: v1
kind: ConfigMap
metadata:
  name: bom-top-unlisted
  namespace: default
data:
  k: v
