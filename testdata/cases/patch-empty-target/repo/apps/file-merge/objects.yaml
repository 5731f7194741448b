apiVersion: v1
kind: ConfigMap
metadata:
  name: file-merge-a
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: file-merge-b
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: file-merge
  namespace: default
