apiVersion: v1
kind: ConfigMap
metadata:
  name: crlf-base
  namespace: default
data:
  k: v
