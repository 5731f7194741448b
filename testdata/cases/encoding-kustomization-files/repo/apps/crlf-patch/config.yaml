apiVersion: v1
kind: ConfigMap
metadata:
  name: crlf-patch
  namespace: default
data:
  k: v
