apiVersion: v1
kind: ConfigMap
metadata:
  name: not-boolean
  namespace: default
