apiVersion: v1
kind: ConfigMap
metadata:
  name: missing-field
  namespace: default
