apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  namespace: default
data:
  version: "${TAG}"
