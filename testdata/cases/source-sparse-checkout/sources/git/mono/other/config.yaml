apiVersion: v1
kind: ConfigMap
metadata:
  name: other-config
  namespace: default
data:
  k: v
