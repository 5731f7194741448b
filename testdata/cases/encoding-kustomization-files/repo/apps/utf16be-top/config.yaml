apiVersion: v1
kind: ConfigMap
metadata:
  name: utf16be-top
  namespace: default
data:
  k: v
