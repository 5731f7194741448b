apiVersion: v1
kind: ConfigMap
metadata:
  name: dynamic
  namespace: default
