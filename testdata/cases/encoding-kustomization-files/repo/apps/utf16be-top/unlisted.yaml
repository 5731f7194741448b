apiVersion: v1
kind: ConfigMap
metadata:
  name: utf16be-top-unlisted
  namespace: default
data:
  k: v
