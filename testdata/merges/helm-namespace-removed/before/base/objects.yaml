apiVersion: v1
kind: ConfigMap
metadata:
  name: base
  namespace: default
data:
  value: one
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
