apiVersion: v1
kind: ConfigMap
metadata:
  name: flux-merge-a
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: flux-merge-b
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flux-merge
  namespace: default
