apiVersion: v1
kind: ConfigMap
metadata:
  name: utf16le-patch
  namespace: default
data:
  k: v
