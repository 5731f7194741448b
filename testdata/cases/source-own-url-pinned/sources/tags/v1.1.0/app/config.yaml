apiVersion: v1
kind: ConfigMap
metadata:
  name: app
  namespace: default
data:
  read: v1.1.0
