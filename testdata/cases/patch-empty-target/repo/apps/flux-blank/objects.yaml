apiVersion: v1
kind: ConfigMap
metadata:
  name: flux-blank-a
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: flux-blank-b
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flux-blank
  namespace: default
