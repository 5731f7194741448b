apiVersion: v1
kind: ConfigMap
metadata:
  name: utf16be-patch
  namespace: default
data:
  k: v
