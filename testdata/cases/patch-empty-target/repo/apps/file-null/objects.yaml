apiVersion: v1
kind: ConfigMap
metadata:
  name: file-null-a
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: file-null-b
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: file-null
  namespace: default
