apiVersion: v1
kind: ConfigMap
metadata:
  name: crlf-top
  namespace: default
data:
  k: v
