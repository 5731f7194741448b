apiVersion: v1
kind: ConfigMap
metadata:
  name: base
  namespace: default
