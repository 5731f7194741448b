apiVersion: v1
kind: ConfigMap
metadata:
  name: file-blank-a
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: file-blank-b
  namespace: default
data:
  k: v
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: file-blank
  namespace: default
