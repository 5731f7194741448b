apiVersion: v1
kind: ConfigMap
metadata:
  name: flux-null-a
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: flux-null-b
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flux-null
  namespace: default
