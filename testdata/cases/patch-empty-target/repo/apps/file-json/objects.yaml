apiVersion: v1
kind: ConfigMap
metadata:
  name: file-json-a
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: file-json-b
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: file-json
  namespace: default
