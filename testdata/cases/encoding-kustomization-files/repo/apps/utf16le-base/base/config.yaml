apiVersion: v1
kind: ConfigMap
metadata:
  name: utf16le-base
  namespace: default
data:
  k: v
