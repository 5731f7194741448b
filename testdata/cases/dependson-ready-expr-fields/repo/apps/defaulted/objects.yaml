apiVersion: v1
kind: ConfigMap
metadata:
  name: defaulted
  namespace: default
