apiVersion: v1
kind: ConfigMap
metadata:
  name: status-or
  namespace: default
