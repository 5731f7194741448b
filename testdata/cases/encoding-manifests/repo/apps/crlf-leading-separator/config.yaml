---
apiVersion: v1
kind: ConfigMap
metadata:
  name: crlf-leading-separator
  namespace: default
data:
  word: café
  text: |
    one
    two
