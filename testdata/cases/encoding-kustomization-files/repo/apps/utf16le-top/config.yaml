apiVersion: v1
kind: ConfigMap
metadata:
  name: utf16le-top
  namespace: default
data:
  k: v
