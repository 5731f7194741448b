apiVersion: v1
kind: ConfigMap
metadata:
  name: flux-json-a
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: flux-json-b
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flux-json
  namespace: default
