apiVersion: v1
kind: ConfigMap
metadata:
  name: db
data:
  value: one
