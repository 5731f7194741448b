apiVersion: v1
kind: ConfigMap
metadata:
  name: generation
  namespace: default
