apiVersion: v1
kind: ConfigMap
metadata:
  name: bom-documents
  namespace: default
data:
  word: café
  text: |
    one
    two
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: bom-documents-second
  namespace: default
data:
  k: v
