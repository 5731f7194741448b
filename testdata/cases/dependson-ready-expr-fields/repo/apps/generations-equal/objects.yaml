apiVersion: v1
kind: ConfigMap
metadata:
  name: generations-equal
  namespace: default
