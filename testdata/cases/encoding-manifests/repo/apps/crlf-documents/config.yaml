apiVersion: v1
kind: ConfigMap
metadata:
  name: crlf-documents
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
  name: crlf-documents-second
  namespace: default
data:
  k: v
