apiVersion: v1
kind: ConfigMap
metadata:
  name: utf16le-top-unlisted
  namespace: default
data:
  k: v
