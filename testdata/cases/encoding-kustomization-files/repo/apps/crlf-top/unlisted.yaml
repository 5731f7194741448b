apiVersion: v1
kind: ConfigMap
metadata:
  name: crlf-top-unlisted
  namespace: default
data:
  k: v
