apiVersion: v1
kind: ConfigMap
metadata:
  name: utf16be-base
  namespace: default
data:
  k: v
