apiVersion: v1
kind: ConfigMap
metadata:
  name: missing-label
  namespace: default
