apiVersion: v1
kind: ConfigMap
metadata:
  name: crlf-scanned
  namespace: default
data:
  word: café
  text: |
    one
    two
